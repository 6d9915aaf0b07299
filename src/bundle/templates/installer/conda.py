"""The installer's work around conda's or micromamba's own."""

import json
import os

from .common import Record, entry_key, in_bundle, stem_of, write_whole
from .installed import CondaPackage, Environment, read_text
from .plan import Plan
from .removal import remove
from .state import CREATING, State

# The packages that conda is to install. The shell script removes the file once it has.
LINKING = "linking.txt"


def make_way(plan: Plan) -> None:
    """Removes the packages that go. Given a list of files, micromamba would leave them there."""
    changes = [change for change in plan.changes if change.entry["kind"] == "conda"]
    outgoing = [package for change in changes for package in plan.outgoing(change)]
    outgoing += [package for package in plan.removals if package.manager == "conda"]
    if plan.changes:
        plan.begin()
    if changes:
        wanted = {"@EXPLICIT"} | {"./" + change.entry["path"] for change in changes}
        lines = read_text(in_bundle("explicit.txt")).splitlines()
        # Python itself may be among what goes, so the list is written first.
        write_whole(plan.state.path(LINKING), "".join(own + "\n" for own in lines if own in wanted))
    remove(plan.environment, outgoing)


def settle(data: Record, environment: Environment, state: State) -> None:
    """Records what conda has installed, and drops any other record of the same packages."""
    entries = [own for own in data["files"] if (own["kind"], own["role"]) == ("conda", "runtime")]
    stale = []
    for entry in entries:
        records = environment.find(entry_key(entry))
        others = [own for own in records if not is_record_of(own, entry)]
        if len(others) < len(records):
            stale += others
        if state.has(CREATING):
            state.ours[entry_key(entry)] = entry["version"]
    remove(environment, stale)
    mend_conda_records(environment.prefix)
    state.finish(entries)
    if state.has(CREATING):
        os.remove(state.path(CREATING))


def is_record_of(package: object, entry: Record) -> bool:
    return isinstance(package, CondaPackage) and package.stem == stem_of(entry)


def mend_conda_records(environment: str) -> None:
    """micromamba records a channel's path unescaped, and fails on its spaces in every later run."""
    folder = os.path.join(environment, "conda-meta")
    for name in (name for name in os.listdir(folder) if name.endswith(".json")):
        with open(os.path.join(folder, name), encoding="utf-8") as text:
            record = json.load(text)
        if " " in record.get("channel", "") and record.get("url", "").startswith("file:"):
            record["channel"] = record["url"].rsplit("/", 2)[0]
            write_whole(os.path.join(folder, name), json.dumps(record, indent=2))
