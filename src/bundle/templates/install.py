"""Installs the bundle in the folder above, with no network. Runs on Python 3.5 and later."""

import argparse
import json
import os
import shutil
import subprocess
import sys
import tempfile
from typing import List

# Isolated mode keeps this folder off the path, and the bundle must stay as it was written.
sys.path.insert(0, os.path.dirname(os.path.abspath(__file__)))
sys.dont_write_bytecode = True
try:
    from installer.builds import build_sources
    from installer.common import (
        BUNDLE,
        Failure,
        Record,
        bundled_tool,
        clean_environment,
        in_bundle,
        run,
        say,
    )
    from installer.conda import mend_conda_records
    from installer.digests import verify_files
    from installer.interpreter import (
        choose_python,
        long_paths_enabled,
        make_environment,
        python_in,
        warn_of_long_paths,
    )
    from installer.pip import Pip
except Exception as damage:
    sys.exit("error: The bundle is not whole: {}\nhint: Copy it again".format(damage))


def missing_tools(data: Record, python: Record) -> List[str]:
    """What a stock environment has and this one lacks, where the bundle carries it."""
    runtime = [entry["name"] for entry in data["files"] if entry["role"] == "runtime"]
    missing = []
    for name in ("pip", "setuptools"):
        path = bundled_tool(data, name)
        probe = [python["executable"], "-I", "-c", "import " + name]
        if path and name not in runtime and subprocess.call(probe, stderr=subprocess.DEVNULL) != 0:
            missing.append(path)
    return missing


def install(data: Record, python: Record) -> List[str]:
    """Returns the names of the packages that failed to build."""
    runtime = [entry for entry in data["files"] if entry["role"] == "runtime"]
    wheels = {entry["path"]: entry for entry in runtime if entry["kind"] == "wheel"}
    if not long_paths_enabled():
        warn_of_long_paths(list(wheels), python["packages"])
    scratch = tempfile.mkdtemp()
    try:
        pip = Pip(data, python, scratch)
        first = [
            pip.prepare(wheels[path]) for path in sorted(set(wheels) - set(data["install_last"]))
        ]
        pip.install(first + missing_tools(data, python))
        # These write over another package's files, and theirs are the ones to keep.
        for path in data["install_last"]:
            pip.install([pip.prepare(wheels[path])])
        for entry in data["files"]:
            if (entry["role"], entry["kind"]) == ("build", "wheel"):
                pip.prepare(entry)
        return build_sources(data, pip)
    finally:
        shutil.rmtree(scratch, ignore_errors=True)


def main() -> None:
    parser = argparse.ArgumentParser(prog="install", description="Install this bundle offline.")
    parser.add_argument("--into", metavar="ENV", help="environment to create or use")
    parser.add_argument("--python", metavar="EXE", help="interpreter to use")
    parser.add_argument("--no-check", action="store_true", help="do not run check.py")
    parser.add_argument("--verified", action="store_true", help=argparse.SUPPRESS)
    options = parser.parse_args()
    if not options.verified:
        verify_files()
    with open(in_bundle("tools/bundle.json"), encoding="utf-8") as text:
        data = json.load(text)
    into = os.path.abspath(os.path.expanduser(options.into)) if options.into else None
    if into and os.path.isdir(os.path.join(into, "conda-meta")):
        mend_conda_records(into)
    python = choose_python(data, into, options.python)
    if any(entry["kind"] == "wheel" and entry["role"] == "runtime" for entry in data["files"]):
        subprocess.call([python["executable"], "-I", in_bundle("tools/machine.py")])
    if into and not python_in(into):
        python = make_environment(data, python, into)
    failed = install(data, python)
    check = [python["executable"], "-I", in_bundle("check.py")]
    if failed:
        if not options.no_check:
            subprocess.call(check, cwd=BUNDLE, env=clean_environment())
        raise Failure(
            "Everything is installed but {}, which failed to build".format(", ".join(failed)),
            "Supply what its log asks for, and run this again. check.py tests the rest",
        )
    if not options.no_check:
        run(check, "The packages are in, but check.py")
    say("Installed for {}".format(python["executable"]))


if __name__ == "__main__":
    try:
        main()
    except Failure as failure:
        say("error: {}\nhint: {}".format(*failure.args))
        sys.exit(1)
    except OSError as trouble:
        say("error: {}\nhint: Check that the whole bundle was copied".format(trouble))
        sys.exit(1)
    except KeyboardInterrupt:
        sys.exit(130)
