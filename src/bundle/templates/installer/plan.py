"""Compares an environment with the bundle, and works out what to change."""

import os
import re
import textwrap
from typing import Dict, List, Optional, Set

from .common import Record, entry_key, is_source, key_of, stem_of
from .installed import CondaPackage, Environment, Package, Project
from .state import State
from .versions import same_version
from .wheel import Wheel

# More additions than these are counted, and named only by `--dry-run`.
MOST_NAMED = 30


class Change:
    """A package to install, and the records that it takes the place of."""

    def __init__(self, entry: Record, old: List[Package], why: str) -> None:
        self.entry, self.old, self.why = entry, old, why
        self.key = entry_key(entry)

    def __str__(self) -> str:
        new = self.entry["version"]
        before = sorted({own.version for own in self.old if not same_version(own.version, new)})
        if before:
            return "{} {} -> {}".format(self.entry["name"], " and ".join(before), new)
        why = " ({})".format(self.why) if self.old else ""
        return "{} {}{}".format(self.entry["name"], new, why)


class Plan:
    """`force` also looks inside the installed files. conda's packages count only `with_conda`."""

    def __init__(
        self, data: Record, environment: Environment, state: State, force: bool, with_conda: bool
    ) -> None:
        self.data, self.environment, self.state, self.force = data, environment, state, force
        self.entries = [entry for entry in data["files"] if self.is_to_have(entry)]
        self.keys = {entry_key(entry) for entry in self.entries}
        self.wheels = {own["path"]: Wheel(own) for own in self.entries if own["kind"] == "wheel"}
        self.moves_python = with_conda and self.brings_another_python()
        compared = [own for own in self.entries if with_conda or own["kind"] != "conda"]
        changes = [self.compare(entry) for entry in compared]
        self.changes = [change for change in changes if change]
        self.redo_what_depends_on_changes()
        self.kept = len(compared) - len(self.changes)
        self.left_over = self.find_left_over(with_conda)
        self.removals = self.left_over[:0]

    def is_to_have(self, entry: Record) -> bool:
        if entry["role"] != "tool":
            return bool(entry["role"] == "runtime" and entry["kind"] != "installer")
        # A stock environment has these two. One that has its own, or that was listed, is let be.
        if entry["name"] not in ("pip", "setuptools") or self.data["assumed"]:
            return False
        files = self.data["files"]
        if any(own["name"] == entry["name"] and own["role"] == "runtime" for own in files):
            return False
        key = entry_key(entry)
        return key in self.state.pending or not self.environment.find(key)

    def brings_another_python(self) -> bool:
        """Each series of Python has a site-packages of its own."""
        series = {own.version.split(".")[1] for own in self.environment.find("conda:python")}
        return "conda:python" in self.keys and bool(series - {str(self.data["python"]["minor"])})

    def compare(self, entry: Record) -> Optional[Change]:
        old = self.environment.find(entry_key(entry))
        why = self.difference(entry, old)
        if not why:
            return None
        for name in entry.get("provides", []):
            projects = self.environment.find(key_of("pip", name))
            old = old + [own for own in projects if self.is_displaced_by_conda(own)]
        return Change(entry, old, why)

    def is_displaced_by_conda(self, project: Package) -> bool:
        return not self.environment.owner(project) and project.key not in self.keys

    def difference(self, entry: Record, old: List[Package]) -> Optional[str]:
        """Why a package must be installed, if it must."""
        if entry_key(entry) in self.state.pending:
            return "an earlier install stopped"
        if len(old) != 1:
            return "it is recorded twice" if old else "another installer's"
        if self.moves_python and (isinstance(old[0], Project) or is_for_python(old[0])):
            return "for the new Python"
        if not self.is_same_build(entry, old[0]):
            return "another build"
        edited = old[0].edited_file() if self.force else None
        if edited:
            return "{} is edited or lost".format(os.path.relpath(edited, self.environment.prefix))
        return None

    def is_same_build(self, entry: Record, package: Package) -> bool:
        if isinstance(package, CondaPackage):
            return package.stem == stem_of(entry) and bool(package.content)
        if isinstance(package, Project) and entry["kind"] == "wheel":
            return self.wheels[entry["path"]].is_installed_as(package)
        built_from = self.state.sources.get(package.key)
        # A project's files change under one version, and its version may be known only once built.
        if entry["kind"] == "project":
            return bool(built_from == entry["sha256"])
        is_same_source = built_from in (None, entry["sha256"])
        return is_same_source and same_version(package.version, entry["version"])

    def redo_what_depends_on_changes(self) -> None:
        changed = {change.key for change in self.changes}
        written = {path for wheel in self.arriving_wheels() for path in wheel.digests}
        for entry in self.entries:
            why = None
            if entry_key(entry) in changed:
                continue
            if entry["path"] in self.data["install_last"]:
                own = self.wheels[entry["path"]].digests
                if not written.isdisjoint(own):
                    why = "another package writes over its files"
                    written.update(own)
            elif (entry["step"] or {}).get("uses_torch") and changed & {
                "pip:torch",
                "conda:pytorch",
            }:
                why = "it is built against torch"
            if why:
                self.changes.append(Change(entry, self.environment.find(entry_key(entry)), why))

    def arriving_wheels(self) -> List[Wheel]:
        paths = [change.entry["path"] for change in self.changes]
        return [self.wheels[path] for path in paths if path in self.wheels]

    def find_left_over(self, with_conda: bool) -> List[Package]:
        """What a bundle of ours installed, and this one lacks."""
        wanted = {entry_key(entry) for entry in self.data["files"] if entry["role"] != "build"}
        wanted.update(key_of(own["manager"], own["name"]) for own in self.data["assumed"])
        wanted.update(own.key for change in self.changes for own in change.old)
        left_over = []
        for package in self.environment.packages:
            is_in_reach = with_conda if package.manager == "conda" else True
            is_own_record = not self.environment.owner(package)
            if is_in_reach and is_own_record and package.key not in wanted:
                if self.state.is_ours(package):
                    left_over.append(package)
        return left_over

    def outgoing(self, change: Change) -> List[Package]:
        """What to remove before a package goes in. A source is built first, and pip replaces it."""
        if is_source(change.entry):
            return []
        packages = []
        for package in change.old:
            owner = self.environment.owner(package)
            if owner is None:
                packages.append(package)
            elif owner.key not in self.keys:
                # Its record would go on claiming files that are the wheel's.
                packages.append(owner)
        return packages

    def staying(self) -> List[Package]:
        leaving = list(self.removals)
        for change in self.changes:
            leaving += change.old + self.outgoing(change)
        return self.environment.besides(leaving)

    def begin(self) -> None:
        """Records the plan before anything changes, so that the next run can finish it."""
        state = self.state
        for change in self.changes:
            was_ours = change.key in state.pending and change.key in state.ours
            is_ours = was_ours or all(state.is_ours(own) for own in change.old)
            state.ours.pop(change.key, None)
            if is_ours and change.entry["role"] == "runtime":
                state.ours[change.key] = change.entry["version"]
            state.pending.add(change.key)
        state.save()

    def summary(self, in_full: bool) -> str:
        added = [str(change) for change in self.changes if not change.old]
        rows = [("replace", str(change)) for change in self.changes if change.old]
        rows += [("remove", str(package)) for package in self.removals]
        if in_full:
            rows = [("add", name) for name in added] + rows
        elif added:
            names = ", ".join(added) if len(added) <= MOST_NAMED else counted(len(added))
            rows.insert(0, ("add", ("\n" + " " * 11).join(wrapped(names))))
        if self.kept:
            rows.append(("keep", counted(self.kept)))
        lines = ["  {:<8} {}".format(*row) for row in rows]
        return "\n".join(lines if self.changes or self.removals else lines + ["Nothing to change"])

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
        keys = {key_of("pip", name) for name in change.entry.get("provides", [])}
        for package in change.old:
            owner = self.environment.owner(package)
            if owner:
                keys.add(owner.key)
        return keys - {change.key}


def is_for_python(package: Package) -> bool:
    return isinstance(package, CondaPackage) and package.is_for_python()


def counted(number: int) -> str:
    return "{} package{}".format(number, "" if number == 1 else "s")


def wrapped(names: str) -> List[str]:
    """Breaks a list after its commas."""
    lines = textwrap.wrap(re.sub(r"(?<!,) ", "\0", names), 88, break_on_hyphens=False)
    return [line.replace("\0", " ") for line in lines]
