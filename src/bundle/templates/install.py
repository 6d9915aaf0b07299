"""Installs the bundle in the folder above, with no network. Runs on Python 3.5 and later."""

import signal

# Until there is something to undo, Ctrl-C ends this with no traceback.
if signal.getsignal(signal.SIGINT) != signal.SIG_IGN:
    signal.signal(signal.SIGINT, signal.SIG_DFL)

import argparse
import json
import os
import sys
from typing import List, Tuple

# Isolated mode keeps this folder off the path, and the bundle must stay as it was written.
sys.path.insert(0, os.path.dirname(os.path.abspath(__file__)))
sys.dont_write_bytecode = True
try:
    from installer import (
        assumed,
        conda,
        conflicts,
        digests,
        hook,
        interpreter,
        lock,
        next_steps,
        packages,
        pruning,
        spare,
        uv,
    )
    from installer.carried import CarriedFiles
    from installer.common import Record, in_bundle
    from installer.folders import Folders
    from installer.installed import Environment
    from installer.journal import Journal
    from installer.messages import Failure, error, say, stored_warning, text
    from installer.options import read_options
    from installer.plan import Plan
    from installer.processes import call, catch_interrupts, hand_over, start_again
    from installer.room import require_room
    from installer.state import State
    from installer.system import SystemPieces
    from installer.transaction import Transaction
except Exception as damage:
    # Nothing is known of the language, so this is in both.
    sys.exit("error[bundle-not-whole]: Copy the bundle again 请重新拷贝离线包: {}".format(damage))


class Destination:
    """The environment, and the Python that is in it or is to make it. conda's brings its own."""

    def __init__(self, data: Record, options: argparse.Namespace) -> None:
        into = options.into
        # Another script may be making it, so this is asked once, and again under the lock.
        self.is_new = bool(into) and not interpreter.is_made(into)
        if data["uses_conda"]:
            interpreter.require_conda_environment(into)
            program = interpreter.python_in(into)
            self.python = interpreter.describe([program]) if program else None
        else:
            self.python = interpreter.choose_python(data, into, options.python)
            if self.is_new:
                interpreter.require_vacant(into, "Python")
            else:
                interpreter.require_unmanaged(self.python)
        self.own_python = None if self.is_new else self.python
        self.prefix = str(self.own_python["prefix"] if self.own_python else into)

    def plan(self, data: Record, options: argparse.Namespace) -> Tuple[Plan, List[str]]:
        """Returns the notes on what is left over, too."""
        python = self.own_python
        if python:
            python = dict(python, users_path=interpreter.users_path(python))
        plan = Plan(data, Environment(self.prefix, python), State(self.prefix), options.force)
        return plan, pruning.choose_removals(plan, options.prune)


def review(
    plan: Plan, notes: List[str], options: argparse.Namespace
) -> Tuple[CarriedFiles, Folders, SystemPieces]:
    """Lists the changes, and refuses those that are known to go wrong."""
    prefix = plan.environment.prefix
    carried = CarriedFiles(plan.data, plan.state, options.models_into, options.force, options.prune)
    folders = Folders(plan.data, plan.state, options.force)
    system = SystemPieces(plan.data, prefix, options.force)
    assumed.require_assumed(plan, prefix)
    if not options.force:
        carried.require_assumed()
    lines = [text("changes-to", prefix=prefix), plan.summary(options.dry_run)]
    lines = lines * bool(plan.data["python"]) + system.summary()
    lines += folders.summary() + carried.summary()
    say("\n".join(lines), sys.stdout if options.dry_run else sys.stderr)
    for note in notes + carried.notes():
        say(note)
    conflicts.require_no_conflicts(plan)
    conda.require_tool(plan, prefix)
    require_room(plan, prefix, carried, folders.bytes_needed() + system.bytes_needed())
    return carried, folders, system


def carry_out(
    plan: Plan, notes: List[str], destination: Destination, options: argparse.Namespace
) -> None:
    data, prefix, python = plan.data, destination.prefix, destination.python
    carried, folders, system = review(plan, notes, options)
    digests.verify(packages.files_to_check_first(plan) + folders.paths() + system.paths())
    makes_venv = destination.is_new and not data["uses_conda"]
    if python and makes_venv:
        python = interpreter.make_environment(data, python, prefix)
    roots = [
        python[name] for name in ("packages", "compiled_packages", "scripts", "data") if python
    ]
    transaction = Transaction(prefix, roots + [os.path.join(prefix, "src"), carried.folder])
    carried.stage(transaction)
    if data["uses_conda"] or not python:
        python = packages.install_conda(plan, transaction)
    # The builds use both.
    system.install(python, transaction)
    hook.install(python, system.settings(), transaction)
    if any(entry["kind"] == "wheel" and entry["role"] == "runtime" for entry in data["files"]):
        call([python["executable"], "-I", "-B", in_bundle("tools/machine.py")])
    try:
        failed = packages.install(plan, python, transaction, options.compile_bytecode)
    except digests.Damage:
        if makes_venv:
            interpreter.remove_environment(prefix)
        raise
    folders.install(transaction)
    carried.install(transaction)
    next_steps.leave_launcher(transaction)
    transaction.write(plan.state.as_file())
    transaction.commit()
    if carried.has_weights:
        say(text("weights-placed", folder=carried.folder))
    if data["has_work"]:
        os.makedirs(carried.place(carried.work), exist_ok=True)
        say(text("work-placed", folder=carried.place(carried.work)))
    conclude(data, python, failed, options)


def repeat_warnings(data: Record) -> None:
    for stored in data["warnings"]:
        say(stored_warning(stored))


def conclude(data: Record, python: Record, failed: List[str], options: argparse.Namespace) -> None:
    # The check is to see what the user's own Python will, so it gets their variables.
    check = [python["executable"], in_bundle("check.py")]
    has_passed = options.no_check or call(check, None, dict(os.environ)).returncode == 0
    repeat_warnings(data)
    if failed:
        raise Failure("some-builds-failed", names=", ".join(failed))
    if not has_passed:
        raise Failure("check-failed")
    say(text("installed", python=python["executable"]))
    next_steps.tell(python)


def install(data: Record, options: argparse.Namespace) -> int:
    # An install that was killed may have taken the environment's Python away.
    named = interpreter.named_folder(options.into, options.python)
    if named and not options.role and must_settle(named, options):
        return start_again()
    try:
        destination = Destination(data, options)
    except Failure:
        if named and lock.is_unsettled(named) and not (options.role or options.dry_run):
            return start_again()
        raise
    prefix, python = destination.prefix, destination.own_python
    if python and options.role == "spare":
        # The one that started this holds the lock. pip's library is not in the copy.
        sys.path.append(python["packages"])
        carry_out(*destination.plan(data, options), destination, options)
        return 0
    if python and python["executable"] != sys.executable:
        # Only the environment's own Python can tell which of its packages' markers hold.
        if not options.role and not data["uses_conda"]:
            return hand_over(python["executable"], "own")
    if must_settle(prefix, options):
        return start_again()
    if options.dry_run:
        review(*destination.plan(data, options), options)
        repeat_warnings(data)
        return 0
    with lock.locked(prefix):
        if options.into and destination.is_new == interpreter.is_made(options.into):
            # Another install has made the environment.
            raise lock.Busy
        uv.start_inflating(data)
        plan, notes = destination.plan(data, options)
        if spare.is_needed(plan):
            return hand_over(spare.make(plan), "spare")
        carry_out(plan, notes, destination, options)
    return 0


def must_settle(prefix: str, options: argparse.Namespace) -> bool:
    """Waits for another install, or undoes it. Returns whether there was one."""
    if options.dry_run and Journal(prefix).exists():
        raise Failure("install-unsettled", prefix=prefix)
    if options.dry_run or not lock.is_unsettled(prefix):
        return False
    lock.settle(prefix)
    return True


def main() -> int:
    options = read_options()
    catch_interrupts()
    digests.verify_own_files()
    with open(in_bundle("tools/bundle.json"), encoding="utf-8") as file:
        data = json.load(file)
    # The others stay in the bundle.
    data["files"] = [entry for entry in data["files"] if entry["manager"]]
    try:
        return install(data, options)
    except lock.Busy:
        return start_again()


if __name__ == "__main__":
    try:
        sys.exit(main())
    except Failure as failure:
        say(failure.in_full())
        sys.exit(1)
    except OSError as trouble:
        say(error("install-failed", error=trouble))
        sys.exit(1)
    except KeyboardInterrupt:
        say(text("install-interrupted"))
        sys.exit(130)
