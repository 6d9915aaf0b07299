"""What an environment holds, by pip's records and by conda's."""

import base64
import csv
import functools
import json
import os
import re
from pathlib import Path
from typing import Dict, Iterable, List, Optional, Set
from urllib.parse import unquote, urlsplit

from .common import Record, key_of, sha256_of
from .files import files_at, is_within, names_in

# Searching a RECORD for more names than these takes longer than parsing it.
MOST_SEARCHED = 30
HEADER = re.compile(r"(?im)^(name|version|requires-dist):(.*(?:\n[ \t].*)*)")
PROJECT_RECORD = re.compile(r".*site-packages/[^/]+\.(?:dist|egg)-info")

Headers = Dict[str, List[str]]


def read_text(path: str) -> str:
    """Empty if there is no such file, as after an install that was killed."""
    try:
        return Path(path).read_text(encoding="utf-8", errors="replace")
    except OSError:
        return ""


def digests_in(record: str) -> Dict[str, str]:
    """The paths in a wheel's RECORD, each with its SHA-256 as written there, or with nothing."""
    digests = {}
    for row in csv.reader(record.splitlines()):
        if row:
            digest = row[1] if len(row) > 1 and row[1].startswith("sha256=") else ""
            digests[row[0].replace("\\", "/")] = digest[len("sha256=") :].rstrip("=")
    return digests


def headers_at(path: str) -> Headers:
    """An install reads the environment again after each step, and few of these have changed."""
    try:
        details = os.stat(path)
    except OSError:
        return {}
    return read_headers(path, (details.st_ino, details.st_size, details.st_mtime_ns))


@functools.lru_cache(maxsize=None)
def read_headers(path: str, stamp: object) -> Headers:
    headers = {}  # type: Headers
    # `email` would take a tenth of a second over a large environment.
    for key, value in HEADER.findall(read_text(path).partition("\n\n")[0]):
        headers.setdefault(key.lower(), []).append(" ".join(value.split()))
    return headers


class Package:
    """One record of one installer."""

    def __init__(self, manager: str, record: str, name: str, version: str) -> None:
        self.manager, self.record, self.name, self.version = manager, record, name, version
        self.key = key_of(manager, name)
        # The `.egg-link` by which an old editable project is installed.
        self.link = None  # type: Optional[str]

    def __str__(self) -> str:
        return "{} {}".format(self.name, self.version)

    def build(self) -> Optional[str]:
        return None

    def requires(self) -> List[str]:
        raise NotImplementedError()

    def constrains(self) -> List[str]:
        """Lines that limit another package without needing it."""
        return []

    def files(self) -> Dict[str, str]:
        """Absolute paths, each with its recorded digest or with nothing."""
        raise NotImplementedError()

    def files_with(self, names: Set[str]) -> Iterable[str]:
        """At least the paths that have one of these in them. It may be quicker than `files`."""
        return self.files()

    def edited_file(self) -> Optional[str]:
        """A file that is lost, or is not as it was installed. Python rewrites its own bytecode."""
        for path, recorded in sorted(self.files().items()):
            if path.endswith(".pyc"):
                continue
            if not os.path.lexists(path):
                return path
            if recorded and os.path.isfile(path) and not os.path.islink(path):
                digest = sha256_of(path)
                in_base64 = base64.urlsafe_b64encode(digest).decode().rstrip("=")
                if recorded not in (digest.hex(), in_base64):
                    return path
        return None


class Project(Package):
    """A `.dist-info` or `.egg-info`."""

    def __init__(self, record: str) -> None:
        places = [os.path.join(record, "METADATA"), os.path.join(record, "PKG-INFO"), record]
        self.headers = next(filter(None, map(headers_at, places)), {})  # type: Headers
        name, _, version = os.path.splitext(os.path.basename(record))[0].partition("-")
        name = self.headers.get("name", [name])[0]
        version = self.headers.get("version", [version.partition("-")[0]])[0]
        super().__init__("pip", record, name, version)

    def requires(self) -> List[str]:
        # An egg lists what it always needs first, and then its sections.
        of_egg = read_text(os.path.join(self.record, "requires.txt"))
        return self.headers.get("requires-dist") or re.split(r"(?m)^\[", of_egg)[0].split()

    def files_with(self, names: Set[str]) -> Iterable[str]:
        text = read_text(os.path.join(self.record, "RECORD"))
        if not text or len(names) > MOST_SEARCHED:
            return self.files()
        rows = (row for name in names if name in text for row in text.splitlines() if name in row)
        return map(self.in_site, digests_in("\n".join(rows)))

    def in_site(self, path: str) -> str:
        return os.path.normpath(os.path.join(os.path.dirname(self.record), path))

    def listed(self) -> Dict[str, str]:
        """As its RECORD has them, below site-packages."""
        return digests_in(read_text(os.path.join(self.record, "RECORD")))

    def files(self) -> Dict[str, str]:
        listed = self.listed() or dict.fromkeys(self.files_of_egg(), "")
        return {self.in_site(path): listed[path] for path in listed}

    def files_of_egg(self) -> List[str]:
        """As pip finds them: by its own list, or else by the names that the project imports as."""

        def lines(name: str) -> List[str]:
            return read_text(os.path.join(self.record, name)).splitlines()

        paths = [os.path.join(self.record, line) for line in lines("installed-files.txt") if line]
        if paths or self.link:
            return paths
        names = set(lines("top_level.txt")) - set(lines("namespace_packages.txt"))
        site = os.path.dirname(self.record)
        tops = [name for name in names_in(site) if re.sub(r"\.(py|.*so|.*pyd)$", "", name) in names]
        return [path for top in tops for path in files_at(os.path.join(site, top))]

    def source_folder(self) -> Optional[str]:
        """Where an editable project's files are."""
        if self.link:
            return os.path.dirname(self.record)
        try:
            origin = json.loads(read_text(os.path.join(self.record, "direct_url.json")))
            path = unquote(urlsplit(origin["url"]).path)
            if origin["dir_info"]["editable"]:
                return path.lstrip("/") if os.name == "nt" else path
        except (ValueError, KeyError, TypeError):
            pass
        return None


class CondaPackage(Package):
    """A file in `conda-meta`. Its name says which package it is, even if it was cut short."""

    def __init__(self, record: str) -> None:
        self.stem = os.path.splitext(os.path.basename(record))[0]
        name, version, self.own_build = self.stem.rsplit("-", 2)
        super().__init__("conda", record, name, version)
        try:
            self.content = dict(json.loads(read_text(record)))
        except ValueError:
            self.content = {}

    def build(self) -> Optional[str]:
        return self.own_build

    def requires(self) -> List[str]:
        return list(self.content.get("depends") or [])

    def constrains(self) -> List[str]:
        return list(self.content.get("constrains") or [])

    def listed(self) -> List[str]:
        return [path.replace("\\", "/") for path in self.content.get("files") or []]

    def is_for_python(self) -> bool:
        return any("site-packages/" in path for path in self.listed())

    def in_prefix(self, path: str) -> str:
        return os.path.normpath(os.path.join(self.record, "..", "..", path))

    def files(self) -> Dict[str, str]:
        digests = {}
        for row in (self.content.get("paths_data") or {}).get("paths", []):
            digests[row["_path"].replace("\\", "/")] = row.get("sha256_in_prefix") or ""
        return {self.in_prefix(path): digests.get(path, "") for path in self.listed()}

    def project_records(self) -> Set[str]:
        found = (PROJECT_RECORD.match(path) for path in self.listed() if "-info" in path)
        return {self.in_prefix(match.group()) for match in found if match}


class Environment:
    """`python` describes its interpreter, and is None if it has none."""

    def __init__(self, prefix: str, python: Optional[Record]) -> None:
        self.prefix, self.python = prefix, python or {}
        self.projects = projects_on(self.python.get("path", []))
        self.sites = {self.python[kind] for kind in ("packages", "compiled_packages") if python}
        self.find_links()
        folder = os.path.join(prefix, "conda-meta")
        names = names_in(folder)
        self.conda = [
            CondaPackage(os.path.join(folder, name))
            for name in names
            if name.endswith(".json") and name.count("-") >= 2 and not name.startswith(".")
        ]
        self.packages = list(all_of(self.projects, self.conda))
        self.owners = {
            path: package for package in self.conda for path in package.project_records()
        }
        self.by_key = {package.key: list(all_of()) for package in self.packages}
        for package in self.packages:
            self.by_key[package.key].append(package)

    def find(self, key: str) -> List[Package]:
        """An environment that has been damaged may have several records of one package."""
        return self.by_key.get(key, [])

    def owner(self, package: Package) -> Optional[CondaPackage]:
        """The conda package that installed a project."""
        return self.owners.get(package.record)

    def find_links(self) -> None:
        links = {}
        for site in self.sites:
            for name in (name for name in names_in(site) if name.endswith(".egg-link")):
                links[key_of("pip", name[: -len(".egg-link")])] = os.path.join(site, name)
        for project in self.projects:
            if project.key in links and not self.holds(project):
                project.link = links[project.key]

    def holds(self, package: Package) -> bool:
        """Whether it is where we install to. Python also sees its base's packages, and apt's."""
        if package.manager == "conda":
            return True
        site = os.path.realpath(os.path.dirname(package.record))
        return site in map(os.path.realpath, self.sites)

    def removable(self, package: Package) -> List[str]:
        """Its files and records, less any that a path or a link leads out of our folders to."""
        if not self.holds(package):
            return []
        # pip writes files of its own beside those of a conda package.
        records = [record for record, owner in self.owners.items() if owner is package]
        paths = list(package.files())
        paths += [path for record in records + [package.record] for path in files_at(record)]
        tops = self.sites | {self.python.get("data", self.prefix)}
        real_tops = [os.path.realpath(top) for top in tops]
        folders = {os.path.dirname(path) for path in paths}
        reals = {folder: os.path.realpath(folder) for folder in folders}
        ours = {
            folder for folder in folders if any(is_within(top, reals[folder]) for top in real_tops)
        }
        return [path for path in paths if os.path.dirname(path) in ours] + [package.record]

    def owned_by(self, packages: List[Package], paths: Set[str]) -> Set[str]:
        """Those of some paths that these packages have too."""
        starts = [os.path.join(site, "") for site in self.sites]
        names = set()
        for path in paths:
            below = [path[len(start) :] for start in starts if path.startswith(start)]
            names.add(below[0].partition(os.sep)[0] if below else os.path.basename(path))
        return {path for package in packages for path in package.files_with(names) if path in paths}

    def users_own(self) -> List[Package]:
        """Those of `pip install --user` and PYTHONPATH, which its Python sees and we never change."""
        own_path = self.python.get("path", [])
        folders = [folder for folder in self.python.get("users_path", []) if folder not in own_path]
        return list(projects_on(folders))

    def besides(self, leaving: Iterable[Package]) -> List[Package]:
        """The other packages. A project goes with the conda package that installed it."""
        gone = set(leaving)
        return [
            package
            for package in self.packages
            if package not in gone and self.owner(package) not in gone
        ]


def all_of(*lists: Iterable[Package]) -> Iterable[Package]:
    return (package for packages in lists for package in packages)


def projects_on(folders: List[str]) -> List[Project]:
    """A project in an earlier folder hides one of the same name in a later folder."""
    projects = projects_in(folders[0]) if folders else []
    for folder in folders[1:]:
        known = {project.key for project in projects}
        projects += [project for project in projects_in(folder) if project.key not in known]
    return projects


def projects_in(folder: str) -> List[Project]:
    # pip renames a folder to begin with `~` while it removes it.
    names = [name for name in names_in(folder) if not name.startswith(("~", "."))]
    records = [name for name in names if name.endswith((".dist-info", ".egg-info"))]
    return [Project(os.path.normpath(os.path.join(folder, name))) for name in records]
