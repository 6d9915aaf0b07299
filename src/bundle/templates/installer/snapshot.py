"""Unpacks a project's snapshot into a folder, and keeps what has been edited there."""

import hashlib
import json
import os
import shutil
import sys
import tarfile
import tempfile
from typing import IO, Dict, List, Optional

# What the last snapshot had at each path. A file that differs from it has been edited.
RECORD = ".torchferry-snapshot.json"
BESIDE = ".from-bundle"


class Refusal(Exception):
    """Why a snapshot cannot be unpacked."""


def digest_of(content: IO[bytes]) -> str:
    digest = hashlib.sha256()
    for block in iter(lambda: content.read(1 << 20), b""):
        digest.update(block)
    return digest.hexdigest()


def state_of(path: str) -> Optional[str]:
    if os.path.islink(path):
        return "link " + os.readlink(path)
    if os.path.isfile(path):
        with open(path, "rb") as content:
            return digest_of(content)
    return "folder" if os.path.exists(path) else None


def is_inside(top: str, path: str) -> bool:
    return os.path.join(os.path.realpath(path), "").startswith(os.path.join(top, ""))


def place_for(top: str, name: str) -> str:
    parts = name.split("/")
    is_odd = os.name == "nt" and any(mark in name for mark in "\\:")
    if is_odd or any(part in ("", ".", "..") for part in parts):
        raise Refusal("the path {!r} leads out of the project".format(name))
    return os.path.join(top, *parts)


def extract(snapshot: str, top: str) -> List[str]:
    """Fills an empty folder, and returns the paths. Links come last, so none is written through."""
    names, links = [], {}
    with tarfile.open(snapshot, "r|gz", encoding="utf-8") as archive:
        for member in archive:
            name = member.name.partition("/")[2]
            path = place_for(top, name)
            os.makedirs(os.path.dirname(path), exist_ok=True)
            content = archive.extractfile(member) if member.isfile() else None
            if content is not None:
                with open(path, "wb") as copy:
                    shutil.copyfileobj(content, copy, 1 << 20)
                if member.mode & 0o100:
                    mode = os.stat(path).st_mode
                    os.chmod(path, mode | (mode & 0o444) >> 2)
                names.append(name)
            elif member.issym():
                links[name] = member.linkname
    for name, target in sorted(links.items()):
        names += make_link(top, name, target)
    for name in links:
        if not is_inside(top, place_for(top, name)):
            raise Refusal("the link {!r} leads out of the project".format(name))
    return names


def make_link(top: str, name: str, target: str) -> List[str]:
    """Where links cannot be made, as on Windows or FAT, the target is copied."""
    path = place_for(top, name)
    real = os.path.join(os.path.dirname(path), target)
    if not is_inside(top, real):
        raise Refusal("the link {!r} leads out of the project".format(name))
    try:
        os.symlink(target.replace("/", os.sep), path, os.path.isdir(real))
        return [name]
    except (OSError, NotImplementedError):
        if os.path.isfile(real):
            shutil.copy(real, path)
            return [name]
    if not os.path.isdir(real) or is_inside(os.path.realpath(real), path):
        return []
    shutil.copytree(real, path)
    files = (os.path.join(folder, own) for folder, _, owns in os.walk(path) for own in owns)
    return [os.path.relpath(own, top).replace(os.sep, "/") for own in files]


def read_record(top: str) -> Dict[str, str]:
    try:
        with open(os.path.join(top, RECORD), encoding="utf-8") as text:
            return dict(json.load(text))
    except (OSError, ValueError):
        return {}


def is_direct(top: str, path: str) -> bool:
    """Whether no link or file lies on the way. The user may have made one since."""
    folder = os.path.dirname(path)
    while len(folder) > len(top):
        if os.path.islink(folder) or os.path.isfile(folder):
            return False
        folder = os.path.dirname(folder)
    return True


def merge(fresh: str, names: List[str], top: str) -> List[str]:
    """Brings in what the snapshot has changed. Returns the paths that the user has changed too."""
    before = read_record(top)
    after = {name: state_of(place_for(fresh, name)) for name in names}
    for name in set(before) - set(after):
        path = place_for(top, name)
        if is_direct(top, path) and state_of(path) == before[name]:
            os.remove(path)
    clashes = []
    for name in sorted(name for name in after if after[name] != before.get(name)):
        path = place_for(top, name)
        if not is_direct(top, path):
            clashes.append(name)
            continue
        if state_of(path) not in (None, before.get(name), after[name]):
            clashes.append(name)
            path += BESIDE
        os.makedirs(os.path.dirname(path), exist_ok=True)
        os.replace(place_for(fresh, name), path)
    with open(os.path.join(fresh, RECORD), "w", encoding="utf-8") as text:
        json.dump(after, text, sort_keys=True)
    os.replace(os.path.join(fresh, RECORD), os.path.join(top, RECORD))
    return clashes


def unpack(snapshot: str, folder: str) -> None:
    os.makedirs(folder, exist_ok=True)
    top = os.path.realpath(folder)
    fresh = tempfile.mkdtemp(prefix=".unpacking-", dir=os.path.dirname(top))
    try:
        for name in merge(fresh, extract(snapshot, fresh), top):
            message = "warning: Kept your {!a} in {!a}; the bundle's is beside it, ending in {}"
            print(message.format(name, folder, BESIDE), file=sys.stderr)
    finally:
        shutil.rmtree(fresh, ignore_errors=True)
