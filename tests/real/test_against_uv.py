"""On seeded random graphs, torchferry and uv agree on whether there is a solution."""

import json
import random
import subprocess
import sys

from harness import BINARY, UV, isolated, made_up_wheel, versions
from packaging.requirements import Requirement

GRAPHS = 200
MARKERS = ["", "", "", "; os_name == 'nt'", "; os_name == 'posix'", "; extra == 'x'"]
WINDOWS = {"os_name": "nt"}


def requirement(rng, names, markers):
    bound = rng.choice(["", f"{rng.choice(['==', '>=', '<', '!=', '<='])}{rng.randint(1, 4)}"])
    return f"{rng.choice(names)}{rng.choice(['', '', '[x]'])}{bound}{rng.choice(markers)}"


def graph(rng, seed):
    """Each version's requirements, cycles included."""
    names = [f"g{seed}p{index}" for index in range(rng.randint(3, 7))]
    return {
        (name, version): [
            requirement(rng, [other for other in names if other != name], MARKERS)
            for _ in range(rng.randint(0, 3))
        ]
        for name in names
        for version in rng.sample("1234", rng.randint(1, 4))
    }


def reached(lines, needs, chosen):
    """The projects that a solution needs. Fails on any requirement that it does not meet."""
    pending, seen = [(line, "") for line in lines], set()
    while pending:
        line, extra = pending.pop()
        need = Requirement(line)
        if need.marker and not need.marker.evaluate({**WINDOWS, "extra": extra}):
            continue
        assert chosen[need.name] in need.specifier, line
        for extra in {"", *need.extras} - {own for name, own in seen if name == need.name}:
            seen.add((need.name, extra))
            pending += [(line, extra) for line in needs[need.name, chosen[need.name]]]
    return {name for name, _ in seen}


def test_random_graphs(site):
    solved, env = 0, isolated(site.folder)
    for seed in range(GRAPHS):
        rng = random.Random(seed)
        needs = graph(rng, seed)
        for (name, version), lines in needs.items():
            site.add([made_up_wheel(site.folder, f"{name}-{version}", requires=lines)])
        roots = [requirement(rng, sorted({name for name, _ in needs}), [""]) for _ in range(2)]
        flags = ["--python", "3.11", "--platform", "windows", "--json", "--mirrors-file"]
        command = [BINARY, "resolve", *roots, *flags, site.folder / "mirrors.toml"]
        ours = subprocess.run(command, env=env, capture_output=True, text=True, check=False)
        flags = ["--python", sys.executable, "--python-platform", "windows", "-i", site.simple]
        command, text = [UV, "pip", "compile", "-", *flags], "\n".join(roots)
        theirs = subprocess.run(
            command, input=text, env=env, capture_output=True, text=True, check=False
        )
        assert ours.returncode == theirs.returncode, f"seed {seed}\n{ours.stderr}\n{theirs.stderr}"
        if ours.returncode == 0:
            solved += 1
            chosen = versions(json.loads(ours.stdout))
            assert reached(roots, needs, chosen) == chosen.keys(), f"seed {seed}"
        else:
            assert "cannot be met" in ours.stderr and "No solution" in theirs.stderr
    assert GRAPHS / 5 < solved < GRAPHS * 4 / 5
