"""What an environment holds, by pip's records and by conda's."""

import base64
import csv
import email.parser
import json
import os
import re
from pathlib import Path
from typing import Dict, Iterable, List, Optional, Set

from .common import Record, key_of, sha256_of

PROJECT_RECORD = re.compile(r".*site-packages/[^/]+\.(?:dist|egg)-info")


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


class Package:
    """One record of one installer."""

    def __init__(self, manager: str, record: str, name: str, version: str) -> None:
        self.manager, self.record, self.name, self.version = manager, record, name, version
        self.key = key_of(manager, name)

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
        text = next((text for text in map(read_text, places) if text), "")
        self.headers = email.parser.HeaderParser().parsestr(text.partition("\n\n")[0])
        name, _, version = os.path.splitext(os.path.basename(record))[0].partition("-")
        name = str(self.headers.get("Name", name)).strip()
        version = str(self.headers.get("Version", version.partition("-")[0])).strip()
        super().__init__("pip", record, name, version)

    def requires(self) -> List[str]:
        lines = [" ".join(str(line).split()) for line in self.headers.get_all("Requires-Dist", [])]
        # An egg lists what it always needs first, and then its sections.
        of_egg = read_text(os.path.join(self.record, "requires.txt"))
        return lines or re.split(r"(?m)^\[", of_egg)[0].split()

    def listed(self) -> Dict[str, str]:
        """As its RECORD has them, below site-packages."""
        return digests_in(read_text(os.path.join(self.record, "RECORD")))

    def files(self) -> Dict[str, str]:
        site = os.path.dirname(self.record)
        listed = self.listed().items()
        return {os.path.normpath(os.path.join(site, path)): digest for path, digest in listed}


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
        return {self.in_prefix(own.group()) for own in found if own}


def names_in(folder: str) -> List[str]:
    return sorted(os.listdir(folder)) if os.path.isdir(folder) else []


class Environment:
    """`python` describes its interpreter, and is None if it is yet to be made."""

    def __init__(self, python: Optional[Record]) -> None:
        self.prefix = os.path.normpath(python["prefix"]) if python else ""
        self.projects = projects_on(python["path"] if python else [])
        folder = os.path.join(self.prefix, "conda-meta")
        names = names_in(folder) if python else []
        self.conda = [
            CondaPackage(os.path.join(folder, name))
            for name in names
            if name.endswith(".json") and name.count("-") >= 2 and not name.startswith(".")
        ]
        self.packages = list(all_of(self.projects, self.conda))
        self.owners = {path: own for own in self.conda for path in own.project_records()}
        self.by_key = {own.key: list(all_of()) for own in self.packages}
        for package in self.packages:
            self.by_key[package.key].append(package)

    def find(self, key: str) -> List[Package]:
        """An environment that has been damaged may have several records of one package."""
        return self.by_key.get(key, [])

    def owner(self, package: Package) -> Optional[CondaPackage]:
        """The conda package that installed a project."""
        return self.owners.get(package.record)

    def holds(self, path: str) -> bool:
        """It may also see the packages of the Python that it was made from."""
        return path.startswith(os.path.join(self.prefix, ""))

    def besides(self, leaving: Iterable[Package]) -> List[Package]:
        """The other packages. A project goes with the conda package that installed it."""
        gone = set(leaving)
        return [own for own in self.packages if own not in gone and self.owner(own) not in gone]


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
