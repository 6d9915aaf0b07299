"""Runs the bundle's uv, which unpacks wheels several times faster than pip."""

import functools
import os
import re
import shutil
import subprocess
import zipfile
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path
from typing import List, Optional, Set, Tuple

from .common import Record, bundled_tool, clean_environment, in_bundle
from .files import discard, entries_below
from .messages import note, say, text
from .processes import call
from .transaction import Transaction


class Uv:
    def __init__(self, data: Record, python: Record, transaction: Transaction) -> None:
        self.python, self.transaction = python, transaction
        self.wheel, self.scratch = bundled_tool(data, "uv"), transaction.new_folder()
        self.cache = ["--cache-dir", os.path.join(self.scratch, "cache")]
        self.cleaning = None  # type: Optional[subprocess.Popen[bytes]]

    def __enter__(self) -> "Uv":
        return self

    def __exit__(self, *_: object) -> None:
        if self.cleaning:
            self.cleaning.wait()

    def finish(self, stages: List[str]) -> None:
        """uv removes its cache while the files are moved in."""
        if self.wheel:
            command = [take_program(self.wheel, self.scratch), "cache", "clean", "--no-config"]
            quiet = subprocess.DEVNULL
            self.cleaning = subprocess.Popen(
                command + self.cache,
                env=clean_environment(),
                stdin=quiet,
                stdout=quiet,
                stderr=quiet,
                close_fds=False,
            )
        inodes = set()  # type: Set[int]
        for stage in stages:
            copy_shared_files(stage, inodes, self.scratch)

    def stage(self, arguments: List[str], compiles: bool) -> Optional[str]:
        """Returns the prefix, or None if pip must do it: uv cannot run here, or refuses a wheel."""
        if not self.wheel:
            return None
        stage = self.transaction.new_folder()
        # The cache is on the environment's disk and is then removed, which leaves each file once.
        flags = ["--python", self.python["executable"], "--prefix", stage]
        flags += self.cache + ["--link-mode", "hardlink"]
        flags += ["--quiet", "--no-config", "--offline", "--no-index", "--no-deps"]
        flags += ["--compile-bytecode"] * compiles + arguments
        # The version in the name of some of torch's wheels lacks its label.
        variables = dict(clean_environment(), UV_SKIP_WHEEL_FILENAME_CHECK="1")
        try:
            program = take_program(self.wheel, self.scratch)
            done = call([program, "pip", "install"] + flags, subprocess.PIPE, variables)
            if done.returncode == 0:
                return stage
            words = " ".join(done.stdout.decode("utf-8", "replace").split())
            trouble = words[:300] or str(done.returncode)
        except OSError as error:
            trouble = str(error.strerror or error)
        say(note("uv-failed", error=trouble))
        self.wheel = None
        discard(stage)
        for name in os.listdir(self.scratch):
            discard(os.path.join(self.scratch, name))
        return None


def copy_shared_files(stage: str, inodes_seen: Set[int], scratch: str) -> None:
    """From 0.14, uv links equal files to one inode. An edit to one would change them all."""
    copy = os.path.join(scratch, "copy")
    for entry in entries_below(stage):
        if entry.inode() in inodes_seen and is_linked_file(entry.path):
            # Bytecode is valid only while its source keeps its time.
            shutil.copy2(entry.path, copy)
            os.replace(copy, entry.path)
        inodes_seen.add(entry.inode())


def is_linked_file(path: str) -> bool:
    """Some file systems give all their files one number."""
    return os.path.isfile(path) and os.lstat(path).st_nlink > 1


def start_inflating(data: Record) -> None:
    """Inflating uv is half of a small install's work, so it goes on while that is planned."""
    wheel = bundled_tool(data, "uv")
    if wheel:
        inflating(wheel)


@functools.lru_cache(maxsize=None)
def inflating(wheel: str) -> "Future[Tuple[str, bytes]]":
    return ThreadPoolExecutor(1).submit(program_in, wheel)


def program_in(wheel: str) -> Tuple[str, bytes]:
    """Its name and its content. A read in pieces would wait for the interpreter's lock after each."""
    with zipfile.ZipFile(in_bundle(wheel)) as archive:
        for name in archive.namelist():
            if re.match(r"[^/]+\.data/scripts/uv(\.exe)?$", name):
                return name.rpartition("/")[2], archive.read(name)
    raise FileNotFoundError(text("no-uv-program"))


def take_program(wheel: str, folder: str) -> str:
    """The stick may allow no program to run, so it is copied out."""
    name, content = inflating(wheel).result()
    path = Path(folder, name)
    if not path.exists():
        path.write_bytes(content)
        path.chmod(0o755)
    return str(path)
