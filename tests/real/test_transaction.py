"""Whatever stops an upgrade, the environment ends as it was or as it was to be."""

import json
import os
import subprocess
import sys
from pathlib import Path

import forge
import pytest
from harness import THIS_PYTHON, download, isolated, made_up_project, made_up_wheel, write

TARGET = f"--python {THIS_PYTHON} --platform linux"
FAULTS = ["error", "full disk", "SIGINT", "SIGKILL", "SIGKILL twice", "second script"]


def alpha_files(version, top=""):
    """From 1 to 2 a module changes, one goes, one comes, and a folder becomes a file."""
    own = {"1": ["old.py", "conf/a.txt"], "2": ["new/deep.py", "conf"]}[version]
    return {
        f"{top}alpha/{name}": f"VERSION = {version}\nmain = print" for name in ["__init__.py", *own]
    }


def add_wheels(site):
    for version in "12":
        scripts = {
            f"alpha-{version}.dist-info/entry_points.txt": "[console_scripts]\nalpha=alpha:main"
        }
        site.add(
            [made_up_wheel(site.folder, f"alpha-{version}", files=alpha_files(version) | scripts)]
        )
    site.add(
        [made_up_wheel(site.folder, stem) for stem in ("same-1", "dropped-1", "beta-1", "beta-2")]
    )


def pip_bundles(site):
    add_wheels(site)
    site.add(download(THIS_PYTHON, ["manylinux2014_x86_64", "manylinux_2_28_x86_64"], "uv"))
    for bundle, version, more in (("old", "1", "dropped"), ("new", "2", "")):
        files = {"edited.py": version, f"only_{version}.py": ""}
        made_up_project(site.folder / f"paper{version}", version, files)
        write(site.root, {f"{version}/weights.pth": version})
        model = f"--model {site.urls[0]}/{version}/weights.pth"
        request = f"same alpha=={version} {more} -e paper{version} {model}"
        site.torchferry(f"fetch {request} {TARGET} -o {bundle}")
    site.torchferry(f"fetch same {TARGET} -o idle")


def conda_bundles(site):
    """Python needs tzdata, so moving that makes the install run on a copy of Python."""
    forge.serve(site, ["python=3.11", "pip"], ["micromamba"])
    add_wheels(site)
    for version in "12":
        files = alpha_files(version, "site-packages/")
        forge.add_made_up(site, f"alpha-{version}", files, ["python"], ["alpha = alpha:main"])
        forge.add_made_up(site, f"tzdata-300{version}", {f"share/zones/{version}": version})
    target = "--format conda -c conda-forge --python 3.11 --platform linux"
    site.torchferry(f"fetch alpha=1 tzdata=3001 --pip same --pip beta==1 {target} -o old")
    site.torchferry(f"fetch alpha=2 tzdata=3002 --pip same --pip beta==2 {target} -o new")
    site.torchferry("fetch same --python 3.11 --platform linux -o idle")


@pytest.mark.parametrize(
    ("most", "faults"),
    [(2, FAULTS), *(pytest.param(1000, [own], marks=pytest.mark.slow, id=own) for own in FAULTS)],
)
@pytest.mark.parametrize("bundles", [pip_bundles, conda_bundles])
def test_an_upgrade_that_is_broken_at_any_step_leaves_the_old_files_or_the_new(
    site, bundles, most, faults
):
    bundles(site)
    seed = os.environ.get("SEED", "1")
    unshare = ["unshare", "-mn"] + (["-r"] if os.geteuid() else [])
    driver = [
        sys.executable,
        "-B",
        Path(__file__).with_name("breaking.py"),
        site.folder,
        seed,
        str(most),
    ]
    ours = {name: value for name, value in os.environ.items() if name.startswith("TORCHFERRY_")}
    variables = isolated(site.folder, TMPDIR=str(site.folder), **ours)
    done = subprocess.run(
        [*unshare, *driver, *faults], env=variables, stdout=subprocess.PIPE, check=True
    )
    counts = json.loads(done.stdout)
    print(counts)
    assert counts["steps"] > 50
    for outcomes in counts["outcomes"].values():
        reached = sum(number for name, number in outcomes.items() if "not reached" not in name)
        assert reached >= min(most, counts["steps"]) / 2
