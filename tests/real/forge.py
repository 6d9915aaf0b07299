"""conda-forge's real packages and repodata, got with micromamba."""

import json
import os
import shutil

from harness import DATA, alone, run

MICROMAMBA = shutil.which("micromamba")
ROOT = DATA / "mamba"
STACK = ("python=3.11", "pytorch-cpu", "torchvision")


def micromamba(*arguments, channel="conda-forge", root=ROOT, **variables):
    """Solves for glibc 2.28, torchferry's default, and returns the records."""
    flags = ["--yes", "--json", "--root-prefix", root, "--override-channels", "--channel", channel]
    environment = {**os.environ, "CONDA_OVERRIDE_GLIBC": "2.28", **variables}
    done = run(MICROMAMBA, "create", "--name", "unused", *flags, *arguments, env=environment)
    return json.loads(done.stdout)["actions"]["LINK"]


def saved_repodata():
    """The repodata that micromamba has cached, by subdir."""
    states = (ROOT / "pkgs/cache").glob("*.state.json")
    subdirs = {json.loads(state.read_text())["url"].split("/")[-2]: state for state in states}
    return {
        name: state.with_name(state.name.replace(".state", "")) for name, state in subdirs.items()
    }


def archives(*specs):
    """Downloads a solution, once, and returns its subdirs and files."""
    listing = DATA / "packages" / f"{'+'.join(specs)}.json"
    if not listing.exists():
        records = micromamba("--dry-run", *specs)
        micromamba("--download-only", *specs)
        listing.parent.mkdir(exist_ok=True)
        listing.write_text(json.dumps([(record["subdir"], record["fn"]) for record in records]))
    return [(subdir, cached(subdir, name)) for subdir, name in json.loads(listing.read_text())]


def cached(subdir, name):
    """Recent micromambas nest their cache by host and subdir, and older ones do not."""
    return next((ROOT / "pkgs").glob(f"*/*/*/{subdir}/{name}"), ROOT / "pkgs" / name)


@alone("mamba")
def serve(site, *solutions):
    """Serves the solutions' files with their real records, and nothing else."""
    files = [file for specs in solutions for file in archives(*specs)]
    for subdir in {"noarch", *(subdir for subdir, _ in files)}:
        folder = site.root / "conda-forge" / subdir
        folder.mkdir(parents=True)
        own = {path.name: path for where, path in files if where == subdir}
        for name, path in own.items():
            (folder / name).symlink_to(path)
        repodata = json.loads(saved_repodata()[subdir].read_text())
        for section in ("packages", "packages.conda"):
            repodata[section] = {k: v for k, v in repodata.get(section, {}).items() if k in own}
        (folder / "repodata.json").write_text(json.dumps(repodata))
