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
    run,
    sources_in,
)
from .mending import mend_wheel


class Pip:
    """pip for one environment, which can see only the bundle and what has been made from it."""

    def __init__(self, data: Record, python: Record, scratch: str) -> None:
        own = bundled_tool(data, "pip")
        home = in_bundle(own) if own else None
        # From a zip, pip is compiled anew at each start, and an old one cannot start a build.
        if home and sources_in(data):
            with zipfile.ZipFile(home) as wheel:
                home = tempfile.mkdtemp(dir=scratch)
                wheel.extractall(home)
        # On Windows, pip will not install pip if its name is `pip`. The final slash hides that.
        program = [os.path.join(home, "pip", "")] if home else ["-m", "pip"]
        self.command = [python["executable"], "-E", "-s"] + program
        self.python = python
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

    def install(self, paths: List[str]) -> None:
        """Installs files by path, so that nothing else can be picked in their place."""
        lines = [Path(path).as_uri() if os.path.isabs(path) else "./" + path for path in paths]
        if paths:
            run(
                self.line("install", ["--no-deps", "--force-reinstall"] + self.listed(lines)), "pip"
            )

    def prepare(self, wheel: Record) -> str:
        """The file to install for a wheel, which may have to be mended first."""
        return mend_wheel(wheel, self.made) if wheel["step"] else str(wheel["path"])

    def has_option(self, option: str) -> bool:
        text = subprocess.check_output(self.line("install", ["--help"]), env=clean_environment())
        return option.encode() in text
