"""What a plan would break."""

import os
import re
from typing import Dict, List, Optional, Tuple

from .common import Failure, Record, key_of, listing, say
from .installed import Package, Project
from .plan import Plan, is_for_python
from .versions import conda_allows, pip_allows, pip_applies

COMPILED = re.compile(r"\.(so|pyd|dll|dylib)(\.\d+)*$")


def needed_key(package: Package, line: str) -> str:
    return key_of(package.manager, re.split(r"[^\w.-]", line.strip())[0])


def choose_removals(plan: Plan) -> List[str]:
    """Prunes the left-over packages that nothing needs. Returns a note on each of the others."""
    notes = []
    plan.removals = list(plan.left_over)
    # The bundle's own packages are complete without them, or were told to be.
    needers = [own for own in plan.staying() if own.key not in plan.keys]
    while needers and plan.removals:
        package = needers.pop()
        for line in package.requires():
            for needed in [own for own in plan.removals if own.key == needed_key(package, line)]:
                if package.manager == "conda" or pip_applies(plan.data, line):
                    notes.append("note: Keeping {}, which {} needs".format(needed, package))
                    plan.removals.remove(needed)
                    needers.append(needed)
    return notes


def allows(plan: Plan, package: Package, line: str, version: str, build: Optional[str]) -> bool:
    if package.manager == "conda":
        return conda_allows(line, version, build)
    return not pip_applies(plan.data, line) or pip_allows(plan.data, line, version)


def known_limits(plan: Plan, package: Package) -> List[str]:
    """Limits that it does not declare."""
    lines = []
    for limit in plan.data["limits"]:
        if package.key == key_of("pip", limit["when"]):
            if pip_allows(plan.data, limit["when"] + limit["when_versions"], package.version):
                lines.append(limit["line"])
    return lines


def broken_needs(plan: Plan, package: Package, after: Dict[str, Record]) -> List[str]:
    """Needs that are met now and would not be. What is broken already is not our doing."""
    lines = [(line, True) for line in package.requires()]
    lines += [(line, False) for line in package.constrains() + known_limits(plan, package)]
    broken = []
    for line, is_required in lines:
        key = needed_key(package, line)
        if key not in after or key.partition(":")[2] in plan.data["overridden"]:
            continue
        # Between two of conda's packages, conda's own records have the say.
        if plan.environment.owner(package) and key not in plan.keys:
            continue
        now = plan.environment.find(key)
        is_met = any(allows(plan, package, line, own.version, own.build()) for own in now)
        new = after[key]
        if is_met or not (now or is_required):
            if not allows(plan, package, line, new["version"], new["build"]):
                need = line.partition(";")[0].strip()
                broken.append("{} needs {}, and would get {}".format(package, need, new["version"]))
    return broken


def loses_its_torch(plan: Plan, package: Package, after: Dict[str, Record]) -> bool:
    """What is compiled against torch seldom says that it fits only one series of it."""
    old, new = plan.environment.find("pip:torch"), after.get("pip:torch")
    if not old or not new or old[0].version.split(".")[:2] == new["version"].split(".")[:2]:
        return False
    if package.manager == "conda" or plan.environment.owner(package):
        return False
    lines = [line for line in package.requires() if needed_key(package, line) == "pip:torch"]
    if not any(pip_applies(plan.data, line) for line in lines):
        return False
    return any(links_to_torch(path) for path in package.files() if COMPILED.search(path))


def links_to_torch(path: str) -> bool:
    """Every library that uses torch's C++ interface names c10, whatever the system."""
    if not os.path.isfile(path):
        return False
    with open(path, "rb") as library:
        blocks = iter(lambda: library.read(1 << 24), b"")
        return any(b"libc10." in block or b"c10.dll" in block for block in blocks)


def overwritten(plan: Plan, others: List[Package]) -> List[Tuple[str, bool]]:
    """Other packages' files that a wheel would write over, and whether any is compiled."""
    written = {}
    for wheel in plan.arriving_wheels():
        written.update({path: (digest, wheel.entry) for path, digest in wheel.digests.items()})
    found = []
    for package in others:
        listed = package.listed() if written and isinstance(package, Project) else {}
        paths = sorted(path for path in listed if path in written)
        paths = [path for path in paths if written[path][0] != listed[path]]
        compiled = [path for path in paths if COMPILED.search(path)]
        # Namespace packages each bring a stub of the same `__init__.py`.
        if any(not path.endswith("/__init__.py") for path in paths):
            path = (compiled or paths)[0]
            line = "{name} {version} writes over the files of {}, such as {}"
            found.append((line.format(package, path, **written[path][1]), bool(compiled)))
    return found


def require_harmless(plan: Plan) -> None:
    after = plan.versions_after()
    others = [own for own in plan.staying() if own.key not in plan.keys]
    others = [own for own in others if not is_brought_by_conda(plan, own)]
    lines = []
    for package in others if after else []:
        broken = broken_needs(plan, package, after)
        if not broken and loses_its_torch(plan, package, after):
            broken = ["{} is compiled against the torch that is there".format(package)]
        is_pips = package.manager == "pip" and not plan.environment.owner(package)
        if not broken and plan.moves_python and (is_pips or is_for_python(package)):
            broken = ["{} is installed for the Python that is there".format(package)]
        lines += broken
    for line, is_compiled in overwritten(plan, others):
        if is_compiled:
            lines.append(line)
        else:
            say("warning: " + line)
    if lines and not plan.force:
        prune = "--prune removes what only an earlier bundle needed, and " * bool(plan.left_over)
        raise Failure(
            "The bundle would break what is installed:" + listing(lines),
            "Nothing was changed. Save `pip freeze` or `conda list` here and fetch again with "
            "--have FILE, or name a new folder with --into. {}--force installs anyway".format(
                prune
            ),
        )
    if lines:
        say("warning: This breaks what is installed:" + listing(lines))


def is_brought_by_conda(plan: Plan, package: Package) -> bool:
    owner = plan.environment.owner(package)
    return owner is not None and owner.key in plan.keys
