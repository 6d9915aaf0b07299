"""Carries out a plan's changes to packages: conda's, then wheels, and then sources."""

import itertools
import shutil
from typing import List

from . import conda, digests
from .builds import Builds
from .common import Record, counted, entry_key, is_source
from .installed import Environment, Package
from .interpreter import first_fit, long_paths_enabled, python_in, warn_of_long_paths
from .messages import text
from .pip import Pip
from .plan import Change, Plan
from .progress import showing
from .staging import place_stage, unlink_eggs
from .transaction import Transaction
from .uv import Uv


def files_to_check_first(plan: Plan) -> List[str]:
    """All that is used, but the wheels to install: those are checked while they are unpacked."""
    entries = [change.entry for change in plan.changes]
    unpacked = {entry["path"] for entry in entries if entry["kind"] == "wheel"}
    # A build may take any of the bundle's wheels.
    if any(is_source(entry) for entry in entries):
        entries += [entry for entry in plan.data["files"] if entry["kind"] in ("wheel", "sdist")]
    return [entry["path"] for entry in entries if entry["path"] not in unpacked]


def remove(environment: Environment, packages: List[Package], transaction: Transaction) -> None:
    """Unlike pip, this spares the files that another package owns too."""
    if packages:
        unlink_eggs(transaction, packages)
        paths = {path for package in packages for path in environment.removable(package)}
        transaction.remove(paths - environment.owned_by(environment.besides(packages), paths))


def install_conda(plan: Plan, transaction: Transaction) -> Record:
    """Returns the environment's Python, which may be new."""
    changes = [change for change in plan.changes if change.entry["kind"] == "conda"]
    if changes:
        # A new Python does not see the old one's wheels, so this is the last chance to find them.
        leaving = plan.changes if plan.moves_python else changes
        old = [package for change in leaving for package in change.old]
        remove(plan.environment, plan.outgoing(old) + plan.removals, transaction)
        conda.link([plan.archives[change.entry["path"]] for change in changes], transaction)
        note_installed(plan, changes)
    return first_fit(plan.data, [[python_in(transaction.prefix) or transaction.prefix]])


def install(plan: Plan, python: Record, transaction: Transaction, compiles: bool) -> List[str]:
    """Returns the packages that failed to build, in an environment that was not in use."""
    for package in plan.removals:
        plan.state.forget(package.key)
    wheels = [change for change in plan.changes if change.entry["kind"] == "wheel"]
    sources = [change for change in plan.changes if is_source(change.entry)]
    if not wheels and not sources and not plan.removals:
        return []

    def replace(changes: List[Change], stages: List[str], removals: List[Package]) -> None:
        # The steps before this one may have changed what is there.
        environment = Environment(transaction.prefix, python)
        old = [package for change in changes for package in environment.find(change.key)]
        records = {package.record for package in removals}
        gone = [package for package in environment.packages if package.record in records]
        remove(environment, plan.outgoing(old, environment) + gone, transaction)
        for stage in stages:
            is_editable = any(change.entry.get("editable") for change in changes)
            place_stage(transaction, stage, python, is_editable)
        note_installed(plan, changes)

    uv = Uv(plan.data, python, transaction)
    with Pip(plan.data, python, transaction, compiles) as pip, uv:
        builds = Builds(plan, sources, pip)
        # Staging runs none of their code, and leaves the environment as it is.
        with digests.verifying(change.entry["path"] for change in wheels):
            stages = stage_wheels(plan, wheels, pip, uv)
        built = list(builds.run_early())
        replace(wheels, stages, plan.removals)
        for change, stage in itertools.chain(built, builds.run_late()):
            replace([change], [stage], [])
    note_wheels(plan, Environment(transaction.prefix, python))
    return builds.failed


def note_wheels(plan: Plan, environment: Environment) -> None:
    """So that the next install need not open them."""
    unchanged = plan.noted - {change.key for change in plan.changes}
    for entry in plan.entries:
        found = environment.find(entry_key(entry))
        if entry["kind"] == "wheel" and len(found) == 1 and found[0].key not in unchanged:
            plan.state.note_wheel(entry, found[0])


def note_installed(plan: Plan, changes: List[Change]) -> None:
    for change in changes:
        plan.state.note_installed(change.entry, change.old)


def stage_wheels(plan: Plan, changes: List[Change], pip: Pip, uv: Uv) -> List[str]:
    """Installs under scratch prefixes, and returns them in the order to move them in."""
    wheels = {change.entry["path"]: plan.archives[change.entry["path"]] for change in changes}
    if not wheels:
        return []
    if not long_paths_enabled():
        warn_of_long_paths(list(wheels), pip.python["packages"])
    # These write over another package's files, and theirs are the ones to keep.
    last = [[path] for path in plan.data["install_last"] if path in wheels]
    first = sorted(set(wheels) - set(plan.data["install_last"]))
    stages = []
    # Neither installer says how far it is, but the disk shows it.
    before = shutil.disk_usage(uv.scratch).free
    total = sum(wheel.size for wheel in wheels.values())
    title = text("installing", packages=counted(len(wheels)))
    with showing(title, total, lambda: before - shutil.disk_usage(uv.scratch).free):
        for batch in filter(None, [first] + last):
            arguments = pip.by_path([pip.prepare(wheels[path].entry) for path in batch])
            stages.append(uv.stage(arguments, pip.compiles) or pip.stage(arguments))
    uv.finish(stages)
    return stages
