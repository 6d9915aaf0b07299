"""Breaks an upgrade at chosen steps, and compares what is left with the old and the new environment.

test_transaction.py runs this with no network and with mounts of its own. Its folder has the bundles
`old`, `new` and `idle`, which changes nothing in either. It prints the counts as JSON.
"""

import collections
import errno
import json
import os
import random
import re
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

from harness import contents, less_bytecode, run

LINE = 512
# Of the steps in the installer's own scratch folders, which may be thousands, so many are taken.
SCRATCH_STEPS = 12
IN_SCRATCH = re.compile(r"/\.torchferry/(tmp|python)/|/__pycache__$")
# These name the installer, the time or a scratch folder, so they differ between two whole installs.
INSTALLERS_OWN = re.compile(r".*-info/(INSTALLER|RECORD|REQUESTED|uv_\w+\.json)")
WRITTEN_ANEW = re.compile(r"conda-meta/.*|bin/alpha")


class Upgrade:
    def __init__(self, folder):
        self.folder, self.disk = folder, folder / "disk"
        self.env, self.saved = self.disk / "env", folder / "saved"
        self.disk.mkdir()
        run("mount", "-t", "tmpfs", "-o", "size=700m", "none", self.disk)
        run(
            "cc", "-shared", "-fPIC", "-o", folder / "steps.so", Path(__file__).with_name("steps.c")
        )
        os.mkfifo(folder / "pipe")
        first = ["--python", sys.executable] * (not (folder / "old/channel").exists())
        run(*self.command("old"), *first)
        for edited in self.env.glob("src/*/edited.py"):
            edited.write_text("mine = True")
        run("cp", "-a", self.env, self.saved)
        self.old = less_bytecode(contents(self.env))
        script = self.start(stop=0)
        assert script.wait() == 0, self.output()
        self.new = comparable(less_bytecode(contents(self.env)))
        log = (folder / "steps.log").read_bytes()
        self.steps = [log[at : at + LINE].rstrip(b"\0").decode() for at in range(0, len(log), LINE)]
        self.reset()

    def command(self, bundle):
        flags = ["--into", self.env, "--no-check"] + ["--prune"] * (bundle == "new")
        return ["sh", self.folder / bundle / "install.sh", *flags]

    def reset(self):
        shutil.rmtree(self.env)
        run("cp", "-a", self.saved, self.env)

    def output(self):
        return (self.folder / "output").read_text()

    def start(self, stop, bundle="new"):
        (self.folder / "steps.log").write_bytes(b"")
        variables = {
            "LD_PRELOAD": self.folder / "steps.so",
            "STEPS_TOP": self.env,
            "STEPS_LOG": self.folder / "steps.log",
            "STEPS_PIPE": self.folder / "pipe",
            "STEPS_STOP": str(stop),
        }
        with open(self.folder / "output", "w") as output:
            return subprocess.Popen(
                self.command(bundle),
                env={**os.environ, **variables},
                stdout=output,
                stderr=output,
                start_new_session=True,
                preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
            )

    def held(self, script):
        """The pipe on which a step waits, or None if this run has had fewer steps."""
        while script.poll() is None:
            try:
                return os.open(self.folder / "pipe", os.O_WRONLY | os.O_NONBLOCK)
            except OSError as error:
                assert error.errno == errno.ENXIO
                time.sleep(0.005)
        return None

    def state(self):
        found = less_bytecode(contents(self.env))
        if found == self.old:
            return "old", []
        differences = [
            found.items() ^ self.old.items(),
            comparable(found).items() ^ self.new.items(),
        ]
        return "mixed" if differences[1] else "new", sorted(min(differences, key=len), key=str)

    def run_broken(self, bundle, step, fault, choices):
        """Returns the script's status, and whether it came as far as the step."""
        script, second = self.start(step, bundle), None
        pipe = self.held(script)
        if pipe is not None:
            second = self.inflict(fault, script, pipe, choices)
            os.close(pipe)
        status = script.wait(120)
        (self.disk / "ballast").unlink(missing_ok=True)
        if second:
            printed = second.communicate(timeout=120)[1]
            assert (status, second.returncode) == (0, 0), printed + self.output()
        assert "Traceback" not in self.output(), self.output()
        return status, pipe is not None

    def break_at(self, step, fault, choices):
        """Returns the environment's state, and whether that took one more run."""
        status, was_reached = self.run_broken("new", step, fault, choices)
        state, differences = self.state()
        took_another = state == "mixed"
        if took_another:
            # Only a kill may leave the packages themselves between the two.
            is_tidy = all(path.startswith(".torchferry/") for path, _ in differences)
            assert "SIGKILL" in fault or is_tidy, (differences[:10], self.output())
            if fault == "SIGKILL twice":
                self.run_broken("idle", choices.randint(1, min(step, 100)), fault, choices)
            run(*self.command("idle"))
            state, differences = self.state()
        assert state != "mixed", (differences[:10], self.output())
        assert {0: "new", 1: "old"}.get(status, state) == state, self.output()
        if state == "new":
            self.reset()
        return (state if was_reached else "not reached") + " after one more run" * took_another

    def inflict(self, fault, script, pipe, choices):
        """Returns the second script, if that is the fault."""
        if fault == "error":
            os.write(pipe, b"F")
        elif fault == "full disk":
            with open(self.disk / "ballast", "wb") as ballast:
                fill(ballast.fileno(), self.disk)
        elif fault.startswith("SIG"):
            os.killpg(script.pid, getattr(signal, fault.split()[0]))
        else:
            command = self.command(choices.choice(["new", "idle"]))
            second = subprocess.Popen(command, stderr=subprocess.PIPE, text=True)
            # It says that it waits, or else what it will change if the first has not begun.
            second.stderr.readline()
            return second
        return None


def comparable(found):
    kept = (path for path in found if not INSTALLERS_OWN.fullmatch(path))
    return {path: None if WRITTEN_ANEW.fullmatch(path) else found[path] for path in kept}


def fill(descriptor, disk):
    """uv may be clearing its cache meanwhile, so the room can shrink after it was measured."""
    while room := shutil.disk_usage(disk).free:
        try:
            os.posix_fallocate(descriptor, os.fstat(descriptor).st_size, room)
        except OSError as error:
            assert error.errno == errno.ENOSPC


def main(folder, seed, most, *faults):
    upgrade, choices = Upgrade(Path(folder)), random.Random(int(seed))
    numbers = range(1, len(upgrade.steps) + 1)
    in_scratch = [own for own in numbers if IN_SCRATCH.search(upgrade.steps[own - 1])]
    steps = sorted(set(numbers) - set(in_scratch)) + choices.sample(in_scratch, SCRATCH_STEPS)
    counts = {fault: collections.Counter() for fault in faults}
    for fault in faults:
        for step in choices.sample(steps, min(int(most), len(steps))):
            print(fault, step, upgrade.steps[step - 1], file=sys.stderr)
            counts[fault][upgrade.break_at(step, fault, choices)] += 1
    print(json.dumps({"steps": len(steps), "outcomes": counts}))


if __name__ == "__main__":
    main(*sys.argv[1:])
