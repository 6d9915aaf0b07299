"""Installs the bundle in the folder above, with no network. Runs on Python 3.5 and later."""

import argparse
import collections
import hashlib
import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
import zipfile
from pathlib import Path
from typing import Any, Dict, List, Optional, Tuple

Record = Dict[str, Any]

BUNDLE = os.path.dirname(os.path.dirname(os.path.abspath(__file__)))
WINDOWS_PATH_LIMIT = 259
LOG_LINES_SHOWN = 25
OLD_MANYLINUX = {"manylinux1": (2, 5), "manylinux2010": (2, 12), "manylinux2014": (2, 17)}
DESCRIBE = """
import json, os, platform, struct, sys, sysconfig
glibc = ""
try:
    glibc = os.confstr("CS_GNU_LIBC_VERSION") or ""
except (AttributeError, ValueError, OSError):
    pass
print(json.dumps({
    "executable": sys.executable,
    "version": list(sys.version_info[:3]),
    "implementation": platform.python_implementation(),
    "free_threaded": bool(sysconfig.get_config_var("Py_GIL_DISABLED")),
    "system": sys.platform,
    "machine": sysconfig.get_platform()[4:] if os.name == "nt" else platform.machine(),
    "bits": struct.calcsize("P") * 8,
    "floor": glibc or platform.mac_ver()[0],
    "prefix": sys.prefix,
    "packages": sysconfig.get_path("purelib"),
}))
"""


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


def describe(command: List[str]) -> Optional[Record]:
    try:
        output = subprocess.check_output(
            command + ["-I", "-c", DESCRIBE], stderr=subprocess.DEVNULL, env=clean_environment()
        )
        python = json.loads(output.decode())
    except (OSError, ValueError, subprocess.CalledProcessError):
        return None
    return dict(python)


def oldest_system(data: Record) -> Tuple[int, ...]:
    """The oldest glibc or macOS that every wheel's tags and libraries allow."""
    needed = tuple(int(part) for part in (data["needs"]["glibc"] or "0.0").split("."))
    for entry in data["files"]:
        tags = entry["path"].rsplit("-", 1)[-1]
        found = [(int(a), int(b)) for a, b in re.findall(r"(?:linux|macosx)_(\d+)_(\d+)_", tags)]
        found += [OLD_MANYLINUX[tag] for tag in re.findall(r"manylinux(?:1|2010|2014)", tags)]
        if found:
            needed = max(needed, min(found))
    return needed


def mismatch(data: Record, python: Record) -> Optional[str]:
    """Why an interpreter cannot run the bundle, if it cannot."""
    wanted, version = data["python"], python["version"]
    machine = (python["system"], python["machine"].lower(), python["bits"])
    if machine != (data["system"], data["machine"].lower(), 64):
        return "the bundle is for 64-bit {} {}, and this is {}-bit {} {}".format(
            data["system"], data["machine"], python["bits"], python["system"], python["machine"]
        )
    have = "{} {}.{}.{}".format(python["implementation"], *version)
    have += "t" * python["free_threaded"]
    kind = (python["implementation"], version[:2], python["free_threaded"])
    if kind != ("CPython", [3, wanted["minor"]], wanted["free_threaded"]):
        return "the bundle is for Python {}, and this is {}".format(series(data), have)
    if version[2] in wanted["unfit_patches"]:
        return "the bundle needs Python {}, and this is {}".format(wanted["requires"], have)
    floor = tuple(int(part) for part in (re.findall(r"\d+", python["floor"]) + ["0", "0"])[:2])
    if floor < oldest_system(data):
        name = "macOS" if data["system"] == "darwin" else "glibc"
        return "the bundle needs {} {}.{} or later, and this machine has {}".format(
            name, oldest_system(data)[0], oldest_system(data)[1], python["floor"] or "none"
        )
    return None


def series(data: Record) -> str:
    return "3.{}{}".format(data["python"]["minor"], "t" * data["python"]["free_threaded"])


def python_in(folder: str) -> Optional[str]:
    places = (("bin", "python"), ("Scripts", "python.exe"), ("python.exe",))
    paths = (os.path.join(folder, *place) for place in places)
    return next((path for path in paths if os.path.exists(path)), None)


def first_fit(data: Record, commands: List[List[str]]) -> Record:
    reasons = []
    for command in commands:
        python = describe(command)
        reason = mismatch(data, python) if python else "it does not run"
        if python and not reason:
            return python
        if python or len(commands) == 1:
            reasons.append("\n  {}: {}".format(" ".join(command), reason))
    raise Failure(
        "No Python here suits the bundle:" + "".join(reasons),
        "Name a Python {} with --python EXE and a new folder with --into ENV, "
        "or fetch a bundle for this machine".format(series(data)),
    )


def choose_python(data: Record, into: Optional[str], named: Optional[str]) -> Record:
    """The interpreter to install into, or to make the environment with."""
    active = os.environ.get("VIRTUAL_ENV") or os.environ.get("CONDA_PREFIX")
    folder = into or (None if named else active)
    # A batch file, such as pyenv-win's, cannot be given a program to run. It has started this one.
    if named and os.name == "nt" and not named.lower().endswith(".exe"):
        named = sys.executable
    existing = (python_in(folder) if folder else None) or named
    if existing:
        return first_fit(data, [[existing]])
    commands = [["python"], ["python3"], ["python" + series(data)], ["py", "-" + series(data)]]
    if os.name == "nt":
        commands.insert(0, [sys.executable])
    return first_fit(data, commands)


def make_environment(data: Record, python: Record, folder: str) -> Record:
    if os.path.exists(folder) and (not os.path.isdir(folder) or os.listdir(folder)):
        raise Failure(
            "{} exists and is not a Python environment".format(folder),
            "Name a new or empty folder with --into",
        )
    say("Creating {}".format(folder))
    # Debian and Ubuntu ship venv without the part that installs pip.
    flags = ["--without-pip"] if bundled_tool(data, "pip") else []
    run([python["executable"], "-I", "-m", "venv"] + flags + [folder], "Creating the environment")
    return first_fit(data, [[python_in(folder) or folder]])


def verify_files() -> None:
    if os.path.exists(in_bundle(".torchferry/journal")):
        raise Failure(
            "The bundle is unfinished: torchferry was stopped while it was replacing the files",
            "Run that `torchferry fetch` again, which finishes it with no network",
        )
    say("Checking the files")
    problems = []
    with open(in_bundle("SHA256SUMS"), encoding="ascii", errors="replace") as sums:
        entries = [line.split() for line in sums if line.strip()]
    for entry in entries:
        digest = hashlib.sha256()
        try:
            with open(in_bundle(entry[-1]), "rb") as content:
                while True:
                    block = content.read(1 << 20)
                    if not block:
                        break
                    digest.update(block)
        except OSError as error:
            problems.append("\n  {} is missing or unreadable: {}".format(entry[-1], error.strerror))
            continue
        if digest.hexdigest() != entry[0]:
            problems.append("\n  {} is damaged".format(entry[-1]))
    if problems or not entries:
        raise Failure(
            "The bundle is not whole:" + ("".join(problems) or " SHA256SUMS is empty"),
            "Copy it again, or repair it on a connected machine with "
            "`torchferry fetch --lock torchferry.lock -o .`",
        )


def long_paths_enabled() -> bool:
    if sys.platform == "win32":
        import winreg

        try:
            key = r"SYSTEM\CurrentControlSet\Control\FileSystem"
            with winreg.OpenKey(winreg.HKEY_LOCAL_MACHINE, key) as settings:
                return bool(winreg.QueryValueEx(settings, "LongPathsEnabled")[0])
        except OSError:
            return False
    return True


def warn_of_long_paths(wheels: List[str], packages: str) -> None:
    longest = 0
    for path in wheels:
        with zipfile.ZipFile(in_bundle(path)) as wheel:
            longest = max([longest] + [len(name) for name in wheel.namelist()])
    excess = len(packages) + 1 + longest - WINDOWS_PATH_LIMIT
    if excess > 0:
        fits = len(os.path.dirname(os.path.dirname(packages))) - excess
        say(
            "warning: A file's path will pass Windows' limit of 260 characters. Use an environment "
            "whose path has at most {} characters, or enable long paths.".format(fits)
        )


def mend_conda_records(environment: str) -> None:
    """micromamba records a channel's path unescaped, and fails on its spaces in every later run."""
    folder = os.path.join(environment, "conda-meta")
    for name in (name for name in os.listdir(folder) if name.endswith(".json")):
        with open(os.path.join(folder, name), encoding="utf-8") as text:
            record = json.load(text)
        if " " in record.get("channel", "") and record.get("url", "").startswith("file:"):
            record["channel"] = record["url"].rsplit("/", 2)[0]
            with open(os.path.join(folder, name), "w", encoding="utf-8") as text:
                json.dump(record, text, indent=2)


def bundled_tool(data: Record, name: str) -> Optional[str]:
    tools = (entry for entry in data["files"] if entry["role"] == "tool")
    return next((entry["path"] for entry in tools if entry["name"] == name), None)


def sources_in(data: Record) -> List[Record]:
    return [entry for entry in data["files"] if entry["kind"] in ("sdist", "project")]


def run(command: List[str], what: str) -> None:
    if subprocess.call(command, cwd=BUNDLE, env=clean_environment()) != 0:
        raise Failure(what + " failed", "Its own messages, above, say why")


def mended_metadata(content: bytes, requires: List[str]) -> bytes:
    headers, _, description = content.replace(b"\r\n", b"\n").partition(b"\n\n")
    kept = re.sub(rb"(?im)^requires-dist:.*(?:\n[ \t].*)*\n?", b"", headers).rstrip(b"\n")
    added = "".join("\nRequires-Dist: " + line for line in requires)
    return kept + added.encode("utf-8") + b"\n\n" + description


def mend_wheel(entry: Record, folder: str) -> str:
    """Copies a wheel into a folder, with the changes that its step lists."""
    step = entry["step"]
    old, new = step.get("rename", ("", ""))
    left_out = set(step.get("leave_out", ()))

    def is_kept(name: str) -> bool:
        return re.sub(r"^[^/]+\.data/(?:pure|plat)lib/", "", name) not in left_out

    def renamed(text: str) -> str:
        start = r"(?m)^" + re.escape(old) + r"(?=\.(?:dist-info|data)/)"
        return re.sub(start, new, text) if old else text

    path = os.path.join(folder, os.path.basename(entry["path"]))
    with zipfile.ZipFile(in_bundle(entry["path"])) as wheel, zipfile.ZipFile(path, "w") as copy:
        for member in wheel.infolist():
            if not is_kept(member.filename):
                continue
            content = wheel.read(member)
            if re.match(r"[^/]+\.dist-info/RECORD$", member.filename):
                # pip removes what is listed here when it reinstalls.
                rows = content.decode("utf-8").splitlines(keepends=True)
                kept = [row for row in rows if is_kept(row.rsplit(",", 2)[0].strip('"'))]
                record = renamed("".join(kept))
                content = re.sub(r"(dist-info/METADATA),.*", r"\1,,", record).encode("utf-8")
            elif re.match(r"[^/]+\.dist-info/METADATA$", member.filename) and "requires" in step:
                content = mended_metadata(content, step["requires"])
            member.filename, member.compress_type = renamed(member.filename), zipfile.ZIP_STORED
            copy.writestr(member, content)
    return path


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


def build_sources(data: Record, pip: Pip) -> List[str]:
    """Returns the names of those that failed. One failure does not stop the others."""
    # pip itself builds a plain sdist that another build needs.
    sources = [entry for entry in sources_in(data) if entry["role"] == "runtime" or entry["step"]]
    awaited = [name for entry in sources for name in (entry["step"] or {}).get("after", [])]

    def turn(entry: Record) -> Tuple[bool, ...]:
        uses_torch = (entry["step"] or {}).get("uses_torch", False)
        is_project = entry["kind"] == "project"
        return entry["role"] == "runtime", entry["name"] not in awaited, uses_torch, is_project

    return [own["name"] for own in sorted(sources, key=turn) if not Build(pip, own).succeeds()]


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
