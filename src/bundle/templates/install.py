"""Installs the bundle in the folder above, with no network. Runs on Python 3.5 and later."""

import argparse
import json
import os
import subprocess
import sys
from typing import List, Optional, Tuple

# Isolated mode keeps this folder off the path, and the bundle must stay as it was written.
sys.path.insert(0, os.path.dirname(os.path.abspath(__file__)))
sys.dont_write_bytecode = True
try:
    from installer import assumed, conda, digests, harm, packages
    from installer.common import BUNDLE, Failure, Record, clean_environment, in_bundle, run, say
    from installer.installed import Environment
    from installer.interpreter import (
        choose_python,
        describe,
        is_made,
        make_environment,
        require_vacant,
    )
    from installer.models import Weights
    from installer.plan import Plan
    from installer.state import State
except Exception as damage:
    sys.exit("error: The bundle is not whole: {}\nhint: Copy it again".format(damage))


def read_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="install", description="Install this bundle offline.")
    parser.add_argument("--into", metavar="ENV", help="environment to create or use")
    parser.add_argument("--python", metavar="EXE", help="interpreter to use")
    # The shell scripts pass a path more safely in a variable than among their flags.
    parser.add_argument(
        "--models-into",
        metavar="DIR",
        default=os.environ.get("TORCHFERRY_MODELS_INTO"),
        help="folder for the weights [default: ENV/models]",
    )
    for flag, text in [
        ("--dry-run", "show the changes, and make none"),
        ("--force", "install even if that breaks a package, and mend edited or lost files"),
        ("--prune", "remove what an earlier bundle installed and this one lacks"),
        ("--compile-bytecode", "compile Python files now instead of on first import"),
        ("--no-check", "do not run check.py"),
    ]:
        parser.add_argument(flag, action="store_true", help=text)
    # A conda bundle's script runs this before conda's own work, and again after it.
    parser.add_argument("--stage", choices=["before", "after", "again"], help=argparse.SUPPRESS)
    parser.add_argument("--check-all", action="store_true", help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.into:
        options.into = os.path.abspath(os.path.expanduser(options.into))
    if options.models_into:
        options.models_into = os.path.abspath(os.path.expanduser(options.models_into))
    return options


def make_plan(
    data: Record, python: Optional[Record], options: argparse.Namespace
) -> Tuple[Plan, Weights]:
    """`python` is that of the environment, if there is one yet."""
    place = python["prefix"] if python else options.into
    state = State(place)
    weights = Weights(data, place, options.models_into, options.force, options.prune)
    plan = Plan(data, Environment(python), state, options.force, options.stage == "before")
    # A bundle of weights alone says nothing of which packages are wanted.
    if not data["python"]:
        plan.left_over = []
    notes = harm.choose_removals(plan)
    prunable = ", ".join(str(package) for package in plan.removals)
    if not options.prune:
        plan.removals = []
        notes = ["note: --prune would remove " + prunable] if prunable else []
    # A new conda environment has no stage before, so the weights are left to the one after.
    if options.stage == "after":
        for line in weights.notes():
            say(line)
        packages.require_room(plan, place, weights)
        return plan, weights

    assumed.require_assumed(plan, place)
    lines = (
        ["Changes to {}:".format(place), plan.summary(options.dry_run)] if data["python"] else []
    )
    say("\n".join(lines + weights.summary()), sys.stdout if options.dry_run else sys.stderr)
    if options.stage != "before" or options.dry_run:
        notes += weights.notes()
    for note in notes:
        say(note)
    harm.require_harmless(plan)
    packages.require_room(plan, place, weights)
    return plan, weights


def before_conda(data: Record, options: argparse.Namespace) -> None:
    plan, _ = make_plan(data, describe([sys.executable]), options)
    if not options.dry_run:
        digests.verify(packages.files_used(plan))
        conda.make_way(plan)


def install(data: Record, options: argparse.Namespace) -> int:
    if options.check_all:
        digests.verify(entry["path"] for entry in data["files"] if entry["kind"] == "conda")
    python = choose_python(data, options.into, options.python)
    is_new = bool(options.into) and not is_made(options.into)
    if is_new:
        require_vacant(options.into)
    elif python["executable"] != sys.executable and not options.stage:
        # Only the environment's own Python can tell which of its packages' markers hold.
        command = [python["executable"], "-I", __file__, "--stage", "again"] + sys.argv[1:]
        return subprocess.call(command)
    if options.stage == "after":
        conda.settle(data, Environment(python), State(python["prefix"]))

    plan, weights = make_plan(data, None if is_new else python, options)
    if options.dry_run:
        return 0
    digests.verify(packages.files_used(plan))
    if any(entry["kind"] == "wheel" and entry["role"] == "runtime" for entry in data["files"]):
        subprocess.call([python["executable"], "-I", in_bundle("tools/machine.py")])
    if is_new:
        python = make_environment(data, python, options.into)
    weights.stage()
    failed = packages.install(plan, python, options.compile_bytecode)
    weights.finish(python)
    conclude(python, failed, options)
    return 0


def conclude(python: Record, failed: List[str], options: argparse.Namespace) -> None:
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


def main() -> int:
    options = read_options()
    digests.verify_own_files()
    with open(in_bundle("tools/bundle.json"), encoding="utf-8") as text:
        data = json.load(text)
    if options.stage == "before":
        before_conda(data, options)
        return 0
    return install(data, options)


if __name__ == "__main__":
    try:
        sys.exit(main())
    except Failure as failure:
        say("error: {}\nhint: {}".format(*failure.args))
        sys.exit(1)
    except OSError as trouble:
        say(
            "error: {}\nhint: Check that the bundle is whole and the environment writable, and run this again".format(
                trouble
            )
        )
        sys.exit(1)
    except KeyboardInterrupt:
        sys.exit(130)
