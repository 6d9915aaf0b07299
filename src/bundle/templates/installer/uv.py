"""Runs the bundle's uv, which unpacks wheels several times faster than pip."""

import os
import re
import shutil
import subprocess
import zipfile
from typing import List, Optional

from .common import BUNDLE, Record, bundled_tool, clean_environment, in_bundle, say


class Uv:
    def __init__(self, data: Record, python: Record, scratch: str) -> None:
        self.python, self.scratch = python, scratch
        wheel = bundled_tool(data, "uv")
        self.program = take_program(wheel, scratch) if wheel else None

    def installs(self, arguments: List[str], compiles: bool) -> bool:
        """False if pip must do it: this machine cannot run uv, or uv refuses a wheel."""
        if not self.program:
            return False
        # The cache is on the environment's disk and is then removed, which leaves each file once.
        command = [self.program, "pip", "install", "--python", self.python["executable"]]
        command += ["--cache-dir", os.path.join(self.scratch, "cache"), "--link-mode", "hardlink"]
        command += ["--quiet", "--no-config", "--offline", "--no-index", "--no-deps", "--reinstall"]
        command += ["--compile-bytecode"] * compiles + arguments
        # The version in the name of some of torch's wheels lacks its label.
        variables = dict(clean_environment(), UV_SKIP_WHEEL_FILENAME_CHECK="1")
        try:
            done = subprocess.run(command, cwd=BUNDLE, env=variables, stderr=subprocess.PIPE)
            if done.returncode == 0:
                return True
            words = " ".join(done.stderr.decode("utf-8", "replace").split())
            trouble = words[:300] or "status {}".format(done.returncode)
        except OSError as error:
            trouble = str(error.strerror)
        say("note: Going on with pip, since uv failed: " + trouble)
        shutil.rmtree(os.path.join(self.scratch, "cache"), ignore_errors=True)
        self.program = None
        return False


def take_program(wheel: str, folder: str) -> Optional[str]:
    """The stick may allow no program to run, so it is copied out."""
    with zipfile.ZipFile(in_bundle(wheel)) as archive:
        for name in archive.namelist():
            if re.match(r"[^/]+\.data/scripts/uv(\.exe)?$", name):
                path = os.path.join(folder, name.rpartition("/")[2])
                with archive.open(name) as content, open(path, "wb") as copy:
                    shutil.copyfileobj(content, copy, 1 << 20)
                os.chmod(path, 0o755)
                return path
    return None
