"""Builds the sdists and projects."""

import collections
import os
import shutil
import subprocess
import tempfile
from pathlib import Path
from typing import List, Tuple

from .common import (
    BUNDLE,
    Record,
    clean_environment,
    in_bundle,
    is_source,
    run,
    say,
)
from .pip import Pip

LOG_LINES_SHOWN = 25


class BuildFailed(Exception):
    """A command of one build has failed, and its log says why."""


class Build:
    """Builds one sdist or project. Its output goes to a log, which stays if it fails."""

    def __init__(self, pip: Pip, entry: Record) -> None:
        self.pip, self.entry = pip, entry
        self.step = entry["step"] or {}
        self.log = os.path.join(tempfile.mkdtemp(prefix="torchferry-"), entry["name"] + ".log")
        # setuptools runs a pip of its own for whatever it finds missing.
        self.variables = {"PIP_NO_INDEX": "1"}

    def succeeds(self) -> bool:
        say("Building {name} {version}; its log is {log}".format(log=self.log, **self.entry))
        try:
            self.carry_out()
        except BuildFailed:
            with open(self.log, encoding="utf-8", errors="replace") as text:
                end = "    ".join(collections.deque(text, LOG_LINES_SHOWN))
            say("error: {} failed to build. Its log ends:\n    {}".format(self.entry["name"], end))
            return False
        shutil.rmtree(os.path.dirname(self.log), ignore_errors=True)
        return True

    def call(self, action: str, arguments: List[str]) -> None:
        command = self.pip.line(action, arguments)
        environment = dict(clean_environment(), **self.variables)
        with open(self.log, "ab") as log:
            if subprocess.call(command, cwd=BUNDLE, env=environment, stdout=log, stderr=log) != 0:
                raise BuildFailed()

    def carry_out(self) -> None:
        source = self.unpack() if self.entry["kind"] == "project" else "./" + self.entry["path"]
        flags = ["--no-deps"] + self.pip.links
        # pip's own isolation would hide torch, and leave out what the source does not declare.
        if self.step:
            self.set_variables()
            flags += ["--no-build-isolation", "--use-pep517"]
        if self.entry.get("editable"):
            if self.step.get("is_legacy") and self.pip.has_option("--config-settings"):
                flags += ["--config-settings", "editable_mode=compat"]
            self.call("install", flags + ["--force-reinstall", "--editable", source])
            return
        output = tempfile.mkdtemp(dir=self.pip.scratch)
        self.call("wheel", flags + ["--wheel-dir", output, source])
        filename = os.listdir(output)[0]
        wheel = os.path.join(self.pip.made, filename)
        os.replace(os.path.join(output, filename), wheel)
        if self.entry["role"] == "runtime":
            self.call("install", ["--no-deps", "--force-reinstall", wheel])

    def unpack(self) -> str:
        """Returns the folder that has the project's pyproject.toml or setup.py."""
        entry, python = self.entry, self.pip.python
        parent = os.path.join(python["prefix"], "src") if entry["editable"] else self.pip.scratch
        top = os.path.join(parent, entry["name"])
        unpacker = [python["executable"], "-I", in_bundle("tools/unpack.py")]
        run(unpacker + [in_bundle(entry["path"]), top], "Unpacking " + entry["name"])
        folder = os.path.normpath(os.path.join(top, entry["subdirectory"]))
        if self.step.get("has_version_from_git") and not entry["editable"]:
            list_every_file(folder)
        return str(folder)

    def install_tools(self, lines: List[str]) -> str:
        key = "\n".join(lines)
        if key not in self.pip.tools:
            folder = tempfile.mkdtemp(dir=self.pip.scratch)
            flags = ["--target", folder, "--no-compile", "--no-warn-conflicts"] + self.pip.links
            self.call("install", flags + self.pip.listed(lines))
            self.pip.tools[key] = folder
        return self.pip.tools[key]

    def set_variables(self) -> None:
        tools = self.install_tools(sorted(set(self.step["build_with"])))
        wanted = dict(self.step.get("variables", {}))
        if "architectures" in self.step and not sees_gpu():
            wanted["TORCH_CUDA_ARCH_LIST"] = self.step["architectures"]
        for name, value in wanted.items():
            self.variables[name] = os.environ.get(name, value)
        # The environment is not activated, and may hold the compiler, nvcc or ninja.
        programs = [os.path.join(tools, name) for name in ("bin", "Scripts")]
        programs.append(os.path.dirname(self.pip.python["executable"]))
        search = os.pathsep.join(programs + [os.environ.get("PATH", os.defpath)])
        self.variables.update(PYTHONPATH=tools, PATH=search)


def list_every_file(folder: str) -> None:
    """setuptools-scm would ask git which files are data. A snapshot holds just those."""
    manifest = Path(folder, "MANIFEST.in")
    own = manifest.read_bytes() if manifest.is_file() else b""
    manifest.write_bytes(b"global-include *\n" + own)


def sees_gpu() -> bool:
    program = shutil.which("nvidia-smi")
    return program is not None and subprocess.call([program, "-L"], stdout=subprocess.DEVNULL) == 0


def build_sources(data: Record, wanted: List[Record], pip: Pip) -> List[str]:
    """Returns the names of those that failed. One failure does not stop the others."""
    if not wanted:
        return []
    sources = list(wanted)
    for entry in data["files"]:
        # pip itself builds a plain sdist that another build needs.
        if entry["role"] == "build" and entry["step"] and is_source(entry):
            sources.append(entry)
        # A build looks among the mended wheels first.
        elif entry["kind"] == "wheel" and entry["role"] != "tool":
            pip.prepare(entry)
    awaited = [name for entry in sources for name in (entry["step"] or {}).get("after", [])]

    def turn(entry: Record) -> Tuple[bool, ...]:
        uses_torch = (entry["step"] or {}).get("uses_torch", False)
        is_project = entry["kind"] == "project"
        return entry["role"] == "runtime", entry["name"] not in awaited, uses_torch, is_project

    return [own["name"] for own in sorted(sources, key=turn) if not Build(pip, own).succeeds()]
