"""Checks the bundle's files against SHA256SUMS."""

import os
from concurrent.futures import ThreadPoolExecutor
from typing import Dict, Iterable, List, Optional

from .common import Failure, in_bundle, sha256_of
from .progress import showing

# More readers than these would only make a stick seek.
AT_ONCE = 2
PACKAGE_FOLDERS = ("wheels/", "build/", "channel/", "projects/", "installers/", "models/")
REPAIR = (
    "Copy it again, or repair it on a connected machine with "
    "`torchferry fetch --lock torchferry.lock -o .`"
)


def sums() -> Dict[str, str]:
    with open(in_bundle("SHA256SUMS"), encoding="utf-8", errors="replace") as text:
        entries = [line.strip().partition("  ") for line in text if line.strip()]
    if not entries:
        raise Failure("The bundle is not whole: SHA256SUMS is empty", REPAIR)
    return {entry[-1]: entry[0] for entry in entries}


def verify_own_files() -> None:
    """The script, its data and its tools. A package is checked only if it is to be installed."""
    if os.path.exists(in_bundle(".torchferry/journal")):
        raise Failure(
            "The bundle is unfinished: torchferry was stopped while it was replacing the files",
            "Run that `torchferry fetch` again, which finishes it with no network",
        )
    expected = sums()
    own = [path for path in expected if not path.startswith(PACKAGE_FOLDERS)]
    refuse([fault_of(path, expected[path]) for path in own])


def verify(paths: Iterable[str]) -> None:
    expected = sums()
    sizes = {path: size_of(path) for path in paths}
    checked = [0]

    def check(path: str) -> Optional[str]:
        fault = fault_of(path, expected.get(path, ""))
        checked.append(sizes[path])
        return fault

    if sizes:
        with showing("Checking the files", sum(sizes.values()), lambda: sum(checked)):
            with ThreadPoolExecutor(AT_ONCE) as pool:
                faults = list(pool.map(check, sorted(sizes, key=lambda path: -sizes[path])))
        refuse(faults)


def size_of(path: str) -> int:
    return os.path.getsize(in_bundle(path)) if os.path.isfile(in_bundle(path)) else 0


def fault_of(path: str, digest: str) -> Optional[str]:
    try:
        is_whole = sha256_of(in_bundle(path)).hex() == digest
    except OSError as error:
        return "{} is missing or unreadable: {}".format(path, error.strerror)
    return None if is_whole else "{} is damaged".format(path)


def refuse(faults: List[Optional[str]]) -> None:
    lines = sorted("\n  " + fault for fault in faults if fault)
    if lines:
        raise Failure("The bundle is not whole:" + "".join(lines), REPAIR)
