"""Runs pip on the bundle's files."""

import os
import subprocess
import tempfile
import zipfile
from pathlib import Path
from typing import List

from .common import (
    Record,
    bundled_tool,
    clean_environment,
    in_bundle,
    is_source,
    run,
)
from .mending import mend_wheel


class Pip:
    """pip for one environment, which can see only the bundle and what has been made from it."""

    def __init__(self, data: Record, python: Record, scratch: str, compiles: bool) -> None:
        own = bundled_tool(data, "pip")
        home = in_bundle(own) if own else None
        # From a zip, pip is compiled anew at each start, and an old one cannot start a build.
        if home and any(is_source(entry) for entry in data["files"]):
            with zipfile.ZipFile(home) as wheel:
                home = tempfile.mkdtemp(dir=scratch)
                wheel.extractall(home)
        # On Windows, pip will not install pip if its name is `pip`. The final slash hides that.
        program = [os.path.join(home, "pip", "")] if home else ["-m", "pip"]
        self.command = [python["executable"], "-E", "-s"] + program
        self.python, self.compiles = python, compiles
        # The folder that holds each list of build tools. Many builds have the same list.
        self.tools = dict.fromkeys([""], tempfile.mkdtemp(dir=scratch))
        self.scratch = scratch
        self.made = tempfile.mkdtemp(dir=scratch)
        self.links = ["--find-links", self.made]
        for folder in ("wheels", "build"):
            if os.path.isdir(in_bundle(folder)):
                self.links += ["--find-links", folder]

    def line(self, action: str, arguments: List[str]) -> List[str]:
        return self.command + [action, "--no-index", "--no-cache-dir"] + arguments

    def listed(self, lines: List[str]) -> List[str]:
        """A command line is too short for a large bundle, so lists go through a file."""
        listing = os.path.join(self.scratch, "list.txt")
        with open(listing, "w", encoding="ascii") as text:
            text.writelines(line + "\n" for line in lines)
        return ["-r", listing]

    def by_path(self, paths: List[str]) -> List[str]:
        """Names files so that nothing else can be picked in their place."""
        return self.listed(
            [Path(own).as_uri() if os.path.isabs(own) else "./" + own for own in paths]
        )

    def install(self, arguments: List[str]) -> None:
        flags = ["--quiet", "--no-deps", "--force-reinstall"] + ["--no-compile"] * (
            not self.compiles
        )
        run(self.line("install", flags + arguments), "pip")

    def prepare(self, wheel: Record) -> str:
        """The file to install for a wheel, which may have to be mended first."""
        return mend_wheel(wheel, self.made) if wheel["step"] else str(wheel["path"])

    def has_option(self, option: str) -> bool:
        text = subprocess.check_output(self.line("install", ["--help"]), env=clean_environment())
        return option.encode() in text
