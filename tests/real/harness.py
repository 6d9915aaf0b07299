"""Real packages, served by nginx on loopback, and ways to run things against them."""

import base64
import fcntl
import functools
import hashlib
import html
import importlib
import json
import multiprocessing
import os
import re
import shlex
import shutil
import socket
import stat
import subprocess
import sys
import time
import zipfile
from contextlib import contextmanager
from pathlib import Path
from urllib.parse import quote

ROOT = Path(__file__).resolve().parents[2]
DATA = Path(os.environ["TORCHFERRY_TEST_DATA"])
BINARY = os.environ["TORCHFERRY_BINARY"]
UV = DATA / "tools/bin/uv"
CONDA = DATA / "programs/bin/conda"
AWKWARD = "My USB/离线 包"
THIS_PYTHON = "{}.{}".format(*sys.version_info)
SYSTEM_PATH = "/usr/sbin:/usr/bin:/sbin:/bin"


def run(*command, code=0, **options):
    """Runs a command and returns what it printed."""
    done = subprocess.run(
        [str(word) for word in command], capture_output=True, text=True, check=False, **options
    )
    assert done.returncode == code, (
        f"{command} ended with {done.returncode}\n{done.stdout}\n{done.stderr}"
    )
    return done


def isolated(home, path=SYSTEM_PATH, **extra):
    """An environment with no settings, in which any request beyond loopback meets a closed port."""
    proxy = {name: "http://127.0.0.1:1" for name in ("ALL_PROXY", "HTTP_PROXY", "HTTPS_PROXY")}
    return {"HOME": str(home), "PATH": str(path), "NO_PROXY": "127.0.0.1", **proxy, **extra}


def offline(home, *command, path=SYSTEM_PATH, code=0, cwd=None, **extra):
    """Runs a command with no network at all."""
    unshare = ["/usr/bin/unshare", "-n"] + (["-r"] if os.geteuid() else [])
    done = run(*unshare, *command, code=code, cwd=cwd, env=isolated(home, path, **extra))
    return done.stdout + done.stderr


def install(bundle, *arguments, **options):
    """Runs a bundle's install script with no network."""
    return offline(bundle.parent / "home", "sh", bundle / "install.sh", *arguments, **options)


def stamps(folder):
    """What changes about each file under a folder when it is written again."""
    # Python writes bytecode as it runs, under a temporary name that a kill may leave behind.
    files = (own for own in folder.rglob("*") if own.is_file() and own.parent.name != "__pycache__")
    return {path: (path.stat().st_ino, path.stat().st_mtime_ns) for path in files}


def contents(folder):
    """Every path under a folder, with its mode and with a file's digest or a link's target."""
    found = {}
    for top, inner, names in os.walk(folder):
        for path in (os.path.join(top, name) for name in inner + names):
            mode = os.lstat(path).st_mode
            what = sha256(path) if stat.S_ISREG(mode) else stat.S_ISLNK(mode) and os.readlink(path)
            found[path[len(str(folder)) + 1 :]] = (mode, what)
    return found


def less_bytecode(found):
    """Any import writes bytecode. What has outlived its source is a leftover, and stays in."""
    sourced = {path.rpartition("/")[0] for path in found if path.endswith(".py")}

    def is_in_use(path):
        folder, cache, name = path.partition("/__pycache__")
        source = f"{folder}{name.partition('.')[0]}.py"
        return cache and (source in found if name else folder in sourced)

    return {path: own for path, own in found.items() if not is_in_use(path)}


def write(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)
    return folder


def path_without(folder, word):
    """A folder for PATH that holds the system's programs, less those with `word` in their name."""
    folder.mkdir()
    for program in Path("/usr/bin").iterdir():
        if word not in program.name and "mamba" not in program.name and "conda" not in program.name:
            (folder / program.name).symlink_to(program)
    return folder


def path_with(folder, tool):
    """A PATH with no Python and with at most one of the conda tools."""
    path = path_without(folder, "python")
    if tool:
        (path / Path(tool).name).symlink_to(tool)
    return path


@contextmanager
def alone(name):
    """Keeps the tests that run side by side from filling one shared folder at once."""
    (DATA / "locks").mkdir(exist_ok=True)
    with open(DATA / "locks" / name, "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        yield


def download(python, platforms, *requirements, deps=True):
    """Gets wheels by name with pip, once, and returns their paths."""
    flags = ["--python-version", python, "--only-binary", ":all:"] + ([] if deps else ["--no-deps"])
    flags += [word for platform in platforms for word in ("--platform", platform)]
    return pip_download(*flags, *requirements)


def pip_download(*arguments, pip=None):
    """`pip` is the wheel of another pip to use."""
    folder = DATA / "packages" / hashlib.sha256(" ".join(arguments).encode()).hexdigest()[:16]
    with alone(folder.name):
        if not (folder / ".done").exists():
            line = ["download", "-q", "-d", str(folder), *arguments]
            if pip:
                run(sys.executable, pip / "pip", *line)
            else:
                fork_pip(line)
            keep_once(folder)
            (folder / ".done").touch()
    return [path for path in folder.iterdir() if path.name != ".done"]


def fork_pip(line):
    """Importing pip is half the work of a small download, so that is done once."""
    from pip._internal.cli.main import main

    importlib.import_module("pip._internal.commands.download")
    child = multiprocessing.get_context("fork").Process(target=lambda: sys.exit(main(line)))
    child.start()
    child.join()
    assert child.exitcode == 0, line


def keep_once(folder):
    """Many sets of packages share torch's 4 GB."""
    shared = DATA / "packages/shared"
    shared.mkdir(exist_ok=True)
    for path in folder.iterdir():
        try:
            os.link(path, shared / path.name)
        except FileExistsError:
            path.unlink()
            os.link(shared / path.name, path)


def save_release(folder, name, version):
    """Asks pip's own finder, in this process: starting pip takes longer than the download."""
    from pip._internal.commands import create_command

    command = create_command("download")
    options, _ = command.parse_args(["."])
    with command.main_context():
        session = command.get_default_session(options)
        finder = command._build_package_finder(options, session, ignore_requires_python=True)
        links = [c.link for c in finder.find_all_candidates(name) if str(c.version) == version]
        for link in {link.is_wheel: link for link in links}.values():
            reply = session.get(link.url_without_fragment)
            reply.raise_for_status()
            (folder / link.filename).write_bytes(reply.content)


def release(pin):
    """A release's sdist, and a wheel if it has one. `pip download` would run the sdist's code."""
    folder = DATA / "releases" / pin
    with alone(pin):
        if not (folder / ".done").exists():
            folder.mkdir(parents=True, exist_ok=True)
            save_release(folder, *pin.split("=="))
            (folder / ".done").touch()
    files = {path.suffix == ".whl": path for path in folder.iterdir() if path.name != ".done"}
    return files[False], files.get(True)


def unpack_source(pin, folder):
    """A release's sdist as a checkout has it, with none of the metadata that a build adds."""
    scratch = folder.with_name(folder.name + ".unpacked")
    shutil.unpack_archive(release(pin)[0], scratch)
    (top,) = scratch.iterdir()
    # A copy belongs to the present user, as git requires. The archive names other owners.
    shutil.copytree(top, folder, symlinks=True)
    shutil.rmtree(scratch)
    for path in list(folder.rglob("*.egg-info")):
        shutil.rmtree(path)
    (folder / "PKG-INFO").unlink()
    return folder


def made_up_wheel(folder, stem, *, requires=(), version=None, files=None):
    """A small wheel that pip will install. `version` overrides the one in its metadata."""
    name, own_version, *tags = stem.split("-")
    tag = "-".join(tags) or "py3-none-any"
    info = f"{name}-{version or own_version}.dist-info"
    members = files or {f"{name}.py": f"__version__ = {own_version!r}\n"}
    metadata = f"Metadata-Version: 2.1\nName: {name}\nVersion: {version or own_version}\n"
    metadata += "Provides-Extra: x\n"
    members[f"{info}/METADATA"] = metadata + "".join(f"Requires-Dist: {r}\n" for r in requires)
    members[f"{info}/WHEEL"] = f"Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: {tag}\n"
    rows = [record_row(path, content) for path, content in members.items()]
    members[f"{info}/RECORD"] = "".join(rows) + f"{info}/RECORD,,\n"
    path = Path(folder) / f"{name}-{own_version}-{tag}.whl"
    with zipfile.ZipFile(path, "w") as archive:
        for member, content in members.items():
            archive.writestr(member, content)
    return path


# A backend of its own builds in no time. It leaves a compiled file among the sources.
BACKEND = """
import os, sysconfig, zipfile
def build_editable(folder, config_settings=None, metadata_directory=None):
    version = open("VERSION").read()
    open("kernel.so", "w").write(version)
    assert not os.path.exists("FAIL"), "no compiler here"
    info, name = f"paper-{version}.dist-info/", f"paper-{version}-py3-none-any.whl"
    with zipfile.ZipFile(os.path.join(folder, name), "w") as wheel:
        wheel.writestr("paper.pth", os.path.relpath(".", sysconfig.get_path("purelib")))
        wheel.writestr(info + "METADATA", f"Metadata-Version: 2.1\\nName: paper\\nVersion: {version}")
        wheel.writestr(info + "WHEEL", "Wheel-Version: 1.0\\nRoot-Is-Purelib: true\\nTag: py3-none-any")
        wheel.writestr(info + "RECORD", "")
    return name
"""


def made_up_project(folder, version, files):
    """The project `paper`, which can be installed only as editable. A file `FAIL` fails its build."""
    table = (
        f'project = {{name = "paper", version = "{version}"}}\n'
        'build-system = {requires = [], build-backend = "backend", backend-path = ["."]}\n'
    )
    shutil.rmtree(folder, ignore_errors=True)
    return write(
        folder, {"pyproject.toml": table, "backend.py": BACKEND, "VERSION": version} | files
    )


def record_row(path, content):
    data = content.encode() if isinstance(content, str) else content
    digest = base64.urlsafe_b64encode(hashlib.sha256(data).digest()).decode().rstrip("=")
    return f"{path},sha256={digest},{len(data)}\n"


def sha256(path):
    with open(path, "rb") as content:
        return hashlib.file_digest(content, "sha256").hexdigest()


def published_sha256(path):
    """As `sha256`, but a downloaded package, which many tests serve, is read only once."""
    return (sha256_once if path.is_relative_to(DATA / "packages") else sha256)(path)


sha256_once = functools.cache(sha256)


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


@contextmanager
def serving(ports, *command, **options):
    """Runs a server until the block ends."""
    process = subprocess.Popen([str(word) for word in command], **options)
    try:
        for port in ports:
            for _ in range(600):
                with socket.socket() as probe:
                    if probe.connect_ex(("127.0.0.1", port)) == 0:
                        break
                assert process.poll() is None, f"{command} exited"
                time.sleep(0.05)
        yield process
    finally:
        process.terminate()
        process.wait()


@contextmanager
def nginx(folder, root, count=1, ports=None):
    """Serves `root` on `ports`, or on `count` free ones, and yields their URLs."""
    ports = ports or [free_port() for _ in range(count)]
    kinds = ("client_body", "proxy", "fastcgi", "uwsgi", "scgi")
    temporary = "".join(f"{kind}_temp_path '{folder}/nginx-temp';" for kind in kinds)
    servers = "".join(f"server {{ listen 127.0.0.1:{port}; root '{root}'; }}" for port in ports)
    config = folder / f"nginx-{ports[0]}.conf"
    config.write_text(
        f"user root; daemon off; master_process off; pid '{config}.pid'; events {{}}"
        f"http {{ access_log off; sendfile on; types {{ text/html html; }}"
        f"default_type application/octet-stream; {temporary} {servers} }}"
    )
    with serving(ports, DATA / "programs/bin/nginx", "-e", f"{config}.log", "-c", config):
        yield [f"http://127.0.0.1:{port}" for port in ports]


class Site:
    """Two mirrors of one tree, laid out like PyPI and download.pytorch.org."""

    def __init__(self, folder, urls):
        self.folder, self.root, self.urls = folder, folder / "www", urls
        self.simple = f"{urls[0]}/simple"
        entries = (
            f'[[mirror]]\nname = "{name}"\npypi = "{url}/simple"\ntorch = "{url}/whl"\n'
            f'conda.conda-forge = "{url}/conda-forge"\n'
            for name, url in zip("ab", urls)
        )
        (folder / "mirrors.toml").write_text("".join(entries))

    def add(self, files, variant=None):
        """Lists files on the PyPI side, and torch's own in the variant's folder too."""
        for file in files:
            project = re.sub(r"[-_.]+", "-", re.split(r"-\d", file.name)[0]).lower()
            self.link(file, "packages", f"simple/{project}")
            if variant and project in ("torch", "torchvision"):
                self.link(file, f"whl/{variant}", f"whl/{variant}/{project}")
        return self

    def link(self, file, store, page):
        served = self.root / store / file.name
        if served.exists():
            return
        for folder in (store, page):
            (self.root / folder).mkdir(parents=True, exist_ok=True)
        served.symlink_to(file)
        href = f"/{store}/{quote(file.name)}#sha256={published_sha256(file)}"
        with open(self.root / page / "index.html", "a") as listing:
            listing.write(f'<a href="{href}">{html.escape(file.name)}</a><br/>\n')

    def environment(self, **extra):
        return isolated(
            self.folder,
            TORCHFERRY_MIRRORS_FILE=str(self.folder / "mirrors.toml"),
            TORCHFERRY_CACHE_DIR=str(self.folder / "cache"),
            **extra,
        )

    def torchferry(self, line, code=0):
        return run(BINARY, *shlex.split(line), code=code, cwd=self.folder, env=self.environment())

    def fetch(self, request):
        """Fetches a bundle, moves it to an awkward path, and returns that path and the plan."""
        plan = json.loads(self.torchferry(f"fetch {request} -o bundle --json").stdout)
        moved = self.folder / AWKWARD
        moved.parent.mkdir(exist_ok=True)
        (self.folder / "bundle").rename(moved)
        self.torchferry(f"verify '{moved}'")
        return moved, plan

    def resolve(self, request):
        return json.loads(self.torchferry(f"resolve {request} --json").stdout)


def versions(plan, role="runtime"):
    return {file["name"]: file["version"] for file in plan["files"] if file["role"] == role}


def readme_line(bundle, start):
    """The command in a bundle's README.txt that begins with `start`, as words."""
    lines = (line.strip() for line in (bundle / "README.txt").read_text().splitlines())
    return shlex.split(next(line for line in lines if line.startswith(start)))
