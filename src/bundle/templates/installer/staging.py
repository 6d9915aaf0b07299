"""Moves what pip or uv has installed under a scratch `--prefix` into the environment."""

import glob
import os
from typing import List

from .common import Record, write_whole
from .files import discard, names_in, remove_if_empty
from .installed import Package, read_text
from .transaction import Transaction

# Where setuptools before 64 lists the folders of editable projects.
EASY_INSTALL = "easy-install.pth"
# How far site-packages lies below a prefix.
SITE_DEPTH = 2 if os.name == "nt" else 3


def sites_in(stage: str) -> List[str]:
    """The installers differ in the layout of a prefix, and Debian's pip adds a `local`."""
    for depth in (1, 2, 3):
        found = glob.glob(os.path.join(glob.escape(stage), *["*"] * depth + ["*-packages"]))
        found = [site for site in found if any(map(is_record, names_in(site)))]
        if found:
            return sorted(found)
    return []


def is_record(name: str) -> bool:
    return name.endswith((".dist-info", ".egg-info", ".egg-link"))


def above(path: str, levels: int) -> str:
    return os.path.normpath(os.path.join(path, *[os.pardir] * levels))


def place_stage(transaction: Transaction, stage: str, python: Record, is_editable: bool) -> None:
    sites = sites_in(stage)
    moves = []
    for site in sites:
        is_compiled = "lib64" in os.path.relpath(site, stage).split(os.sep)
        packages = python["compiled_packages" if is_compiled else "packages"]
        if not is_editable:
            forget_origins(site)
        join_easy_install(site, packages)
        apart = os.path.join(transaction.new_folder(), "s")
        os.rename(site, apart)
        for levels in range(1, SITE_DEPTH):
            remove_if_empty(above(site, levels))
        moves.append((apart, packages))
    # The rest are scripts, headers and data. They lie beside `lib`, as in the environment.
    top = above(sites[0], SITE_DEPTH) if sites else stage
    discard(os.path.join(top, ".lock"))
    moves.append((top, python["data"]))
    for move in moves:
        transaction.place([move])


def forget_origins(site: str) -> None:
    """`pip freeze` would give the package's path on the stick in place of its version."""
    for name in names_in(site):
        origin, record = (os.path.join(site, name, file) for file in ("direct_url.json", "RECORD"))
        if name.endswith(".dist-info") and os.path.exists(origin):
            rows = read_text(record).splitlines(keepends=True)
            write_whole(record, "".join(row for row in rows if "-info/direct_url.json," not in row))
            os.remove(origin)


def join_easy_install(site: str, packages: str) -> None:
    """Other projects have their lines in the same file."""
    staged = os.path.join(site, EASY_INSTALL)
    if os.path.exists(staged):
        # Before 49, setuptools also patches `site` in a folder that is no real site-packages.
        for name in ("site.py", "__pycache__"):
            discard(os.path.join(site, name))
        old = read_text(os.path.join(packages, EASY_INSTALL)).splitlines()
        new = [line for line in read_text(staged).splitlines() if line not in old]
        write_whole(staged, "".join(line + "\n" for line in old + new))


def unlink_eggs(transaction: Transaction, packages: List[Package]) -> None:
    """Takes the folders of old editable projects off the path. They stay where they are."""
    for package in packages:
        if package.link:
            site, folder = os.path.dirname(package.link), os.path.dirname(package.record)
            lines = read_text(os.path.join(site, EASY_INSTALL)).splitlines(keepends=True)
            kept = [
                line
                for line in lines
                if os.path.normpath(os.path.join(site, line.strip())) != folder
            ]
            transaction.write({os.path.join(site, EASY_INSTALL): "".join(kept).encode()})
            transaction.remove([package.link])
