"""Compares an environment with the bundle, and works out what to change."""

import os
import re
import textwrap
from typing import Container, Dict, List, Optional, Set

from . import snapshot
from .archives import Archive, CondaArchive, Wheel, archives_of
from .binaries import COMPILED, Moves
from .common import Record, counted, entry_key, is_source, key_of, row, stem_of
from .installed import CondaPackage, Environment, Package, Project, read_text
from .messages import text
from .state import State
from .versions import same_version

# More additions than these are counted, and named only by `--dry-run`.
MOST_NAMED = 30
TORCH = {"pip:torch", "conda:pytorch"}
# Careless wheels install these at the top, and nothing imports them.
LITTER = re.compile(r"(tests?|docs?|examples?|benchmarks?|scripts|samples)/")
CODE = re.compile(r"(?m)^(?:\w[\w.]* *[=(]|(?:import|from|def|class) )")
NAMESPACE_STUB = re.compile(r"extend_path|declare_namespace")
# A new environment has these.
STOCK = {"pip:pip", "pip:setuptools", "pip:wheel"}


class Change:
    """A package to install, and the records that it takes the place of."""

    def __init__(self, entry: Record, old: List[Package], why: str) -> None:
        self.entry, self.old, self.why = entry, old, why
        self.key = entry_key(entry)

    def __str__(self) -> str:
        new = self.entry["version"]
        before = sorted(
            {package.version for package in self.old if not same_version(package.version, new)}
        )
        if before:
            return "{} {} -> {}".format(self.entry["name"], ", ".join(before), new)
        why = " ({})".format(self.why) if self.old else ""
        return "{} {}{}".format(self.entry["name"], new, why)


class Plan:
    """`force` also looks inside the installed files."""

    def __init__(self, data: Record, environment: Environment, state: State, force: bool) -> None:
        self.data, self.environment, self.state, self.force = data, environment, state, force
        self.entries = [entry for entry in data["files"] if self.is_to_have(entry)]
        self.keys = {entry_key(entry) for entry in self.entries}
        self.archives = archives_of(self.entries)
        # The wheels whose fingerprints the state has, and has right.
        self.noted = set()  # type: Set[str]
        self.moves_python = self.brings_another_python()
        changes = [self.compare(entry) for entry in self.entries]
        self.changes = [change for change in changes if change]
        self.moves = Moves(environment, self.versions_after(), data["variant"])
        self.swapped = self.find_swapped()
        self.redo_what_depends_on_changes()
        self.kept = len(self.entries) - len(self.changes)
        self.left_over = self.find_left_over()
        self.removals = list(self.swapped)

    def is_to_have(self, entry: Record) -> bool:
        if entry["role"] != "tool":
            return bool(entry["role"] == "runtime")
        # A stock environment has these two. One that has its own, or that was listed, is let be.
        if entry["name"] not in ("pip", "setuptools") or self.data["assumed"]:
            return False
        files = self.data["files"]
        if any(file["name"] == entry["name"] and file["role"] == "runtime" for file in files):
            return False
        key = entry_key(entry)
        return key in self.state.pending or not self.environment.find(key)

    def brings_another_python(self) -> bool:
        """Each series of Python has a site-packages of its own."""
        series = {python.version.split(".")[1] for python in self.environment.find("conda:python")}
        return "conda:python" in self.keys and bool(series - {str(self.data["python"]["minor"])})

    def compare(self, entry: Record) -> Optional[Change]:
        old = self.environment.find(entry_key(entry))
        why = self.difference(entry, old)
        if not why:
            return None
        for name in self.provided_by(entry):
            projects = self.environment.find(key_of("pip", name))
            old = old + [project for project in projects if self.is_displaced_by_conda(project)]
        return Change(entry, old, why)

    def provided_by(self, entry: Record) -> List[str]:
        archive = self.archives.get(entry["path"])
        return archive.projects() if isinstance(archive, CondaArchive) else []

    def is_displaced_by_conda(self, project: Package) -> bool:
        return not self.environment.owner(project) and project.key not in self.keys

    def difference(self, entry: Record, old: List[Package]) -> Optional[str]:
        """Why a package must be installed, if it must."""
        if entry_key(entry) in self.state.pending:
            return text("why-stopped")
        if len(old) != 1:
            return text("why-twice") if old else text("why-foreign")
        if self.moves_python and (isinstance(old[0], Project) or is_for_python(old[0])):
            return text("why-new-python")
        if not self.is_same_build(entry, old[0]):
            return text("why-other-build")
        edited = old[0].edited_file() if self.force else None
        if entry.get("editable"):
            top = snapshot.editable_folder(self.environment.prefix, entry["name"])
            if not os.path.isdir(top):
                return text("why-folder-lost")
            edited = edited or (snapshot.lost_file(top) if self.force else None)
        if edited:
            return text("why-edited", path=os.path.relpath(edited, self.environment.prefix))
        return None

    def is_same_build(self, entry: Record, package: Package) -> bool:
        if isinstance(package, CondaPackage):
            return package.stem == stem_of(entry) and bool(package.content)
        archive = self.archives.get(entry["path"])
        if isinstance(package, Project) and isinstance(archive, Wheel):
            if self.state.has_wheel(entry, package):
                self.noted.add(package.key)
            return package.key in self.noted or archive.is_installed_as(package)
        built_from = self.state.sources.get(package.key)
        # A project's files change under one version, and its version may be known only once built.
        if entry["kind"] == "project":
            is_editable = isinstance(package, Project) and bool(package.source_folder())
            return bool(built_from == entry["sha256"] and is_editable == entry["editable"])
        is_same_source = built_from in (None, entry["sha256"])
        return is_same_source and same_version(package.version, entry["version"])

    def find_swapped(self) -> List[Package]:
        """Excluded packages whose files the bundle has too, as opencv's builds have each other's.

        Any other stays, since people also exclude what the machine has already.
        """
        swapped = []  # type: List[Package]
        for name in self.data["excluded"]:
            for package in self.environment.find(key_of("pip", name)):
                if isinstance(package, Project) and package.key not in self.keys:
                    paths = {path for archive in self.archives.values() for path in archive.digests}
                    if shared_modules(package, paths):
                        swapped.append(package)
        return [package for package in self.outgoing(swapped) if self.environment.holds(package)]

    def redo_what_depends_on_changes(self) -> None:
        changed = {change.key for change in self.changes}
        written = {path for archive in self.arriving_archives() for path in archive.digests}
        # The wheels come after conda's packages, and after the removals.
        lost = {
            path
            for archive in self.arriving_archives()
            if archive.paths
            for path in archive.digests
        }
        lost.update(
            path
            for package in self.swapped
            if isinstance(package, Project)
            for path in package.listed()
        )
        for entry in self.entries:
            old, why = self.environment.find(entry_key(entry)), None
            if entry_key(entry) in changed:
                continue
            if entry["kind"] == "wheel":
                is_last = entry["path"] in self.data["install_last"]
                paths = self.archives[entry["path"]].digests if lost or is_last else {}
                if not lost.isdisjoint(paths) or (is_last and not written.isdisjoint(paths)):
                    why = text("why-overwritten")
                    written.update(paths)
            elif (entry["step"] or {}).get("uses_torch") and changed & TORCH:
                why = text("why-built-against", what="torch")
            elif is_source(entry):
                outdated = self.moves.outdated_by(old[0])
                why = outdated and text("why-built-against", what=outdated)
            if why:
                self.changes.append(Change(entry, old, why))

    def arriving_archives(self) -> List[Archive]:
        paths = [change.entry["path"] for change in self.changes]
        return [self.archives[path] for path in paths if path in self.archives]

    def find_left_over(self) -> List[Package]:
        """What a bundle of ours installed, and this one lacks."""
        # A bundle of weights alone says nothing of which packages are wanted.
        if not self.data["python"]:
            return []
        wanted = {entry_key(entry) for entry in self.data["files"] if entry["role"] != "build"}
        wanted.update(key_of(row["manager"], row["name"]) for row in self.data["assumed"])
        wanted.update(package.key for change in self.changes for package in change.old)
        wanted.update(package.key for package in self.swapped)
        left_over = []
        for package in self.environment.packages:
            is_in_reach = self.data["uses_conda"] or package.manager != "conda"
            is_own_record = not self.environment.owner(package)
            if is_in_reach and is_own_record and package.key not in wanted:
                if self.state.is_ours(package):
                    left_over.append(package)
        return left_over

    def outgoing(
        self, old: List[Package], environment: Optional[Environment] = None
    ) -> List[Package]:
        """What to remove so as to replace some packages.

        A conda package goes with its project, or its record would claim files that are a wheel's.
        """
        owners = map((environment or self.environment).owner, old)
        pairs = zip(old, owners)
        return [
            owner if owner and owner.key not in self.keys else package for package, owner in pairs
        ]

    def staying(self) -> List[Package]:
        old = [package for change in self.changes for package in change.old]
        return self.environment.besides(self.removals + old + self.outgoing(old))

    def is_in_use(self) -> bool:
        """Whether a part of the bundle could leave the environment worse than it is."""
        old = {package.key for change in self.changes for package in change.old}
        projects = {
            project.key for project in self.environment.projects if self.environment.holds(project)
        }
        return bool(self.removals or self.environment.conda or (old | projects) - STOCK)

    def summary(self, in_full: bool) -> str:
        added = [str(change) for change in self.changes if not change.old]
        rows = [(text("action-replace"), str(change)) for change in self.changes if change.old]
        rows += [(text("action-remove"), str(package)) for package in self.removals]
        if in_full:
            rows = [(text("action-add"), name) for name in added] + rows
        elif added:
            names = ", ".join(added) if len(added) <= MOST_NAMED else counted(len(added))
            rows.insert(0, (text("action-add"), ("\n" + " " * 11).join(in_lines(names))))
        if self.kept:
            rows.append((text("action-keep"), counted(self.kept)))
        lines = [row(*cells) for cells in rows]
        return "\n".join(
            lines if self.changes or self.removals else lines + [text("nothing-to-change")]
        )

    def versions_after(self) -> Dict[str, Record]:
        """The new version and build under each key that the plan bears on."""
        after = {}
        for change in self.changes:
            new = {"version": change.entry["version"], "build": change.entry.get("build")}
            after[change.key] = new
            for key in self.other_keys(change) - self.keys:
                after[key] = dict(new, build=None)
        return after

    def other_keys(self, change: Change) -> Set[str]:
        """The names under which the other installer knows what a change replaces."""
        keys = {key_of("pip", name) for name in self.provided_by(change.entry)}
        for package in change.old:
            owner = self.environment.owner(package)
            if owner:
                keys.add(owner.key)
        return keys - {change.key}


def is_for_python(package: Package) -> bool:
    return isinstance(package, CondaPackage) and package.is_for_python()


def shared_modules(project: Project, paths: Container[str]) -> List[str]:
    """Its modules among some paths. Namespace packages each bring a stub, which does not count."""

    def is_module(path: str) -> bool:
        if path.endswith("/__init__.py"):
            text = read_text(os.path.join(os.path.dirname(project.record), path))
            return bool(CODE.search(text)) and not NAMESPACE_STUB.search(text)
        return path.endswith(".py") or bool(COMPILED.search(path))

    shared = (path for path in project.listed() if path in paths and not LITTER.match(path))
    return sorted(filter(is_module, shared))


def in_lines(names: str) -> List[str]:
    """Breaks a list after its commas."""
    lines = textwrap.wrap(re.sub(r"(?<!,) ", "\0", names), 68, break_on_hyphens=False)
    return [line.replace("\0", " ") for line in lines]
