"""Carries out the part of a plan that is not conda's: wheels, and then sources."""

import os
import shutil
import tempfile
from typing import List

from .builds import build_sources
from .common import Failure, Record, entry_key, is_source, write_whole
from .installed import projects_in, read_text
from .interpreter import long_paths_enabled, warn_of_long_paths
from .models import Weights
from .pip import Pip
from .plan import Plan, counted
from .progress import showing, size
from .removal import remove
from .uv import Uv


def files_used(plan: Plan) -> List[str]:
    """A build may take any of the bundle's wheels."""
    entries = [change.entry for change in plan.changes]
    if any(is_source(entry) for entry in entries):
        entries += [own for own in plan.data["files"] if own["kind"] in ("wheel", "sdist")]
    return [entry["path"] for entry in entries]


def nearest_folder(folder: str) -> str:
    while not os.path.isdir(folder) and os.path.dirname(folder) != folder:
        folder = os.path.dirname(folder)
    return folder


def require_room(plan: Plan, folder: str, weights: Weights) -> None:
    """Old files go before the new come, so a full disk would leave neither."""
    folder, weights_folder = nearest_folder(folder), nearest_folder(weights.folder)
    needed, free = sum(own.size for own in plan.arriving_wheels()), shutil.disk_usage(folder).free
    if os.stat(folder).st_dev == os.stat(weights_folder).st_dev:
        needed += weights.bytes_needed()
    else:
        room = shutil.disk_usage(weights_folder).free
        refuse_shortage(weights.bytes_needed(), room, weights_folder, "--models-into")
    if needed > free:
        old = [path for change in plan.changes for own in change.old for path in own.files()]
        free += sum(os.path.getsize(path) for path in old if os.path.isfile(path))
    refuse_shortage(needed, free, folder, "--into" + " or --models-into" * bool(weights.models))


def refuse_shortage(needed: int, free: int, folder: str, flag: str) -> None:
    if needed > free:
        raise Failure(
            "The install needs {}, and {} has room for {}".format(size(needed), folder, size(free)),
            "Nothing was changed. Make room, or name a folder on another disk with " + flag,
        )


def install(plan: Plan, python: Record, compiles: bool) -> List[str]:
    """Returns the names of the packages that failed to build."""
    if not plan.changes and not plan.removals:
        return []
    if not long_paths_enabled():
        warn_of_long_paths(
            [own.entry["path"] for own in plan.arriving_wheels()], python["packages"]
        )
    plan.begin()
    outgoing = [package for change in plan.changes for package in plan.outgoing(change)]
    # pip cannot replace what a killed run left without a list of its files.
    half_installed = [own for change in plan.changes for own in change.old if not own.files()]
    remove(plan.environment, list(set(outgoing + half_installed + plan.removals)))

    # Builds make deep paths, for which Windows has no room below the environment.
    scratch, beside = tempfile.mkdtemp(), plan.state.scratch()
    try:
        pip = Pip(plan.data, python, scratch, compiles)
        install_wheels(plan, pip, Uv(plan.data, python, beside))
        finish(plan, python, [wheel.entry for wheel in plan.arriving_wheels()])
        sources = [change.entry for change in plan.changes if is_source(change.entry)]
        failed = build_sources(plan.data, sources, pip)
        finish(plan, python, [entry for entry in sources if entry["name"] not in failed])
    finally:
        for folder in (scratch, beside):
            shutil.rmtree(folder, ignore_errors=True)
    return failed


def install_wheels(plan: Plan, pip: Pip, uv: Uv) -> None:
    wheels = {wheel.entry["path"]: wheel for wheel in plan.arriving_wheels()}
    if not wheels:
        return
    # These write over another package's files, and theirs are the ones to keep.
    last = [[path] for path in plan.data["install_last"] if path in wheels]
    first = sorted(set(wheels) - set(plan.data["install_last"]))
    # Neither installer says how far it is, but the disk shows it.
    before = shutil.disk_usage(uv.scratch).free
    total = sum(wheel.size for wheel in wheels.values())
    title = "Installing " + counted(len(wheels))
    with showing(title, total, lambda: before - shutil.disk_usage(uv.scratch).free):
        for batch in filter(None, [first] + last):
            arguments = pip.by_path([pip.prepare(wheels[path].entry) for path in batch])
            if not uv.installs(arguments, pip.compiles):
                pip.install(arguments)


def finish(plan: Plan, python: Record, entries: List[Record]) -> None:
    keys = {entry_key(entry) for entry in entries if not entry.get("editable")}
    for folder in {python["packages"], python["compiled_packages"]} if keys else []:
        for project in projects_in(folder):
            if project.key in keys:
                forget_origin(project.record)
    plan.state.finish(entries)


def forget_origin(folder: str) -> None:
    """`pip freeze` would give the package's path on the stick in place of its version."""
    origin, record = os.path.join(folder, "direct_url.json"), os.path.join(folder, "RECORD")
    if os.path.exists(origin):
        rows = read_text(record).splitlines(keepends=True)
        write_whole(record, "".join(row for row in rows if "-info/direct_url.json," not in row))
        os.remove(origin)
