"""conda-forge's real packages and repodata, got with micromamba."""

import hashlib
import io
import itertools
import json
import os
import shutil
import tarfile

from harness import DATA, alone, run, sha256

MICROMAMBA = shutil.which("micromamba")
ROOT = DATA / "mamba"
SECTIONS = ("packages", "packages.conda")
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


def solution(*specs):
    """Downloads a solution, once, and returns its part of each subdir's repodata."""
    saved = DATA / "packages" / f"{'+'.join(specs)}.repodata.json"
    if not saved.exists():
        names = {record["fn"] for record in micromamba("--dry-run", *specs)}
        micromamba("--download-only", *specs)
        parts = {subdir: json.loads(path.read_text()) for subdir, path in saved_repodata().items()}
        for repodata, section in itertools.product(parts.values(), SECTIONS):
            records = repodata.get(section, {})
            repodata[section] = {name: records[name] for name in sorted(names & records.keys())}
        saved.parent.mkdir(exist_ok=True)
        saved.write_text(json.dumps(parts))
    return json.loads(saved.read_text())


def cached(subdir, name):
    """Recent micromambas nest their cache by host and subdir, and older ones do not."""
    return next((ROOT / "pkgs").glob(f"*/*/*/{subdir}/{name}"), ROOT / "pkgs" / name)


def repack_micromamba(folder, repodata):
    """Serves it as a .conda. Its .tar.bz2 takes every fetch two seconds to unpack."""
    for name in [name for name in repodata["packages"] if name.startswith("micromamba-")]:
        package = DATA / "packages" / name.replace(".tar.bz2", ".conda")
        if not package.exists():
            source = shutil.copy(folder / name, package.parent)
            run(MICROMAMBA, "package", "transmute", "-c", "1", source)
        (folder / package.name).symlink_to(package)
        record = repodata["packages"].pop(name)
        del record["md5"]
        record.update(size=package.stat().st_size, sha256=sha256(package))
        repodata["packages.conda"][package.name] = record


@alone("mamba")
def serve(site, *solutions, as_published=False):
    """Serves the solutions' files with their real records, and nothing else."""
    first, *others = (solution(*specs) for specs in solutions)
    for subdir, repodata in first.items():
        folder = site.root / "conda-forge" / subdir
        folder.mkdir(parents=True)
        for section in SECTIONS:
            for other in others:
                repodata[section].update(other.get(subdir, {}).get(section, {}))
            for name in repodata[section]:
                (folder / name).symlink_to(cached(subdir, name))
        if subdir == "linux-64" and not as_published:
            repack_micromamba(folder, repodata)
        (folder / "repodata.json").write_text(json.dumps(repodata))


def add_made_up(site, stem, files, depends=(), entry_points=None):
    """Adds a small noarch package to what `serve` has served. With entry points it is Python's."""
    name, version = stem.split("-")
    record = {"name": name, "version": version, "build": "0", "build_number": 0, "subdir": "noarch"}
    record.update(depends=list(depends), noarch="generic" if entry_points is None else "python")
    paths = [
        {
            "_path": path,
            "path_type": "hardlink",
            "size_in_bytes": len(text.encode()),
            "sha256": hashlib.sha256(text.encode()).hexdigest(),
        }
        for path, text in files.items()
    ]
    noarch = {"type": record["noarch"], "entry_points": entry_points or []}
    info = {
        "info/index.json": json.dumps(record),
        "info/paths.json": json.dumps({"paths_version": 1, "paths": paths}),
        "info/link.json": json.dumps({"package_metadata_version": 1, "noarch": noarch}),
    }
    folder = site.root / "conda-forge/noarch"
    package = folder / f"{stem}-0.tar.bz2"
    with tarfile.open(package, "w:bz2") as archive:
        for path, text in {**info, **files}.items():
            member = tarfile.TarInfo(path)
            member.size = len(text.encode())
            archive.addfile(member, io.BytesIO(text.encode()))
    repodata = json.loads((folder / "repodata.json").read_text())
    record.update(size=package.stat().st_size, sha256=sha256(package))
    repodata["packages"][package.name] = record
    (folder / "repodata.json").write_text(json.dumps(repodata))
