"""What every part of the installer uses."""

import os
import subprocess
import sys
from typing import Any, Dict, List, Optional

Record = Dict[str, Any]

BUNDLE = os.path.dirname(os.path.dirname(os.path.dirname(os.path.abspath(__file__))))


class Failure(Exception):
    """What went wrong, and what to do next."""


def say(text: str) -> None:
    encoding = sys.stderr.encoding or "ascii"
    print(text.encode(encoding, "replace").decode(encoding), file=sys.stderr, flush=True)


def in_bundle(path: str) -> str:
    return os.path.join(BUNDLE, *path.split("/"))


def clean_environment() -> Dict[str, str]:
    """The process environment without the settings that would send pip elsewhere."""
    dropped = ("PIP_", "PYTHONPATH", "PYTHONHOME")
    kept = {name: value for name, value in os.environ.items() if not name.startswith(dropped)}
    kept.update(
        PIP_CONFIG_FILE=os.devnull,
        PIP_DISABLE_PIP_VERSION_CHECK="1",
        PIP_ROOT_USER_ACTION="ignore",
        SYSTEM_VERSION_COMPAT="0",
    )
    return kept


def bundled_tool(data: Record, name: str) -> Optional[str]:
    tools = (entry for entry in data["files"] if entry["role"] == "tool")
    return next((entry["path"] for entry in tools if entry["name"] == name), None)


def sources_in(data: Record) -> List[Record]:
    return [entry for entry in data["files"] if entry["kind"] in ("sdist", "project")]


def run(command: List[str], what: str) -> None:
    if subprocess.call(command, cwd=BUNDLE, env=clean_environment()) != 0:
        raise Failure(what + " failed", "Its own messages, above, say why")
