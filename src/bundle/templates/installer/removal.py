"""Removes packages by their records. Unlike pip, it spares the files that others also own."""

import glob
import os
import shutil
from typing import List

from .installed import Environment, Package


def remove(environment: Environment, packages: List[Package]) -> None:
    """Each record goes last, so that a run that is killed here can begin again."""
    # An egg has no list of its files, and is left to the installer that replaces it.
    packages = [own for own in packages if environment.holds(own.record) and not is_egg(own)]
    if not packages:
        return
    shared = {path for own in environment.besides(packages) for path in own.files()}
    for package in packages:
        folders = set()
        for path in set(package.files()) - shared:
            if environment.holds(path) and not path.startswith(package.record + os.sep):
                folders.update(remove_with_bytecode(path))
        if os.path.isdir(package.record):
            shutil.rmtree(package.record)
        else:
            remove_file(package.record)
        # pip wrote files of its own beside those of a conda package.
        for record, owner in environment.owners.items():
            if owner is package and not any(path.startswith(record) for path in shared):
                shutil.rmtree(record, ignore_errors=True)
        for folder in sorted(folders, reverse=True):
            remove_empty(environment, folder)


def is_egg(package: Package) -> bool:
    return package.record.endswith(".egg-info")


def remove_with_bytecode(path: str) -> List[str]:
    """Returns the folders that may be empty now."""
    folder, name = os.path.split(path)
    remove_file(path)
    cache = os.path.join(folder, "__pycache__")
    if not name.endswith(".py") or not os.path.isdir(cache):
        return [folder]
    for compiled in glob.glob(glob.escape(os.path.join(cache, name[:-3])) + ".*.pyc"):
        remove_file(compiled)
    return [folder, cache]


def remove_file(path: str) -> None:
    if os.path.isdir(path) and not os.path.islink(path):
        return
    try:
        os.remove(path)
    except (FileNotFoundError, NotADirectoryError):
        pass
    except PermissionError:
        if os.name != "nt":
            raise
        # Windows lets a file that is in use be renamed, and conda clears away this ending.
        os.replace(path, path + ".conda_trash")


def remove_empty(environment: Environment, folder: str) -> None:
    """Python would take an empty folder for a package."""
    while environment.holds(folder) and os.path.basename(folder) != "site-packages":
        try:
            os.rmdir(folder)
        except OSError:
            return
        folder = os.path.dirname(folder)
