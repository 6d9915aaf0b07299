"""Copies the weights beside the environment, and makes its Python find them."""

import hashlib
import json
import os
import shutil
from typing import List, Optional

from . import digests, finder
from .common import Record, in_bundle, say, sha256_of, write_whole
from .installed import read_text
from .progress import showing, size
from .state import State

IN_BUNDLE = "models/"
MODULE = "torchferry_models"
# This is in a cache that we have made. Any other is the user's own.
MARK = "hub/.torchferry"
ARRIVING = ".torchferry-part"


class Weights:
    """Paths are below the folder of weights, and have forward slashes."""

    def __init__(
        self, data: Record, prefix: str, into: Optional[str], force: bool, prunes: bool
    ) -> None:
        self.models, self.prefix, self.state = data["models"], prefix, State(prefix)
        earlier = self.state.weights_folder
        into = into if self.models else None
        self.folder = into or os.path.normpath(os.path.join(prefix, earlier or "models"))
        self.has_moved = bool(earlier) and self.relative_folder() != earlier
        self.known = {} if self.has_moved else self.state.weights
        self.sums = {below(path): digest for path, digest in digests.sums().items()}
        self.is_our_cache = os.path.exists(self.place(MARK)) or not (
            os.path.isdir(self.place("hub")) or is_users_cache(self.place("hub"))
        )
        self.owners = {path: own["id"] for own in self.models for path in self.paths_of(own)}
        self.arriving = {path for path in self.owners if not self.is_right(path, force)}
        # A folder elsewhere may serve other environments too.
        is_inside = not os.path.isabs(self.relative_folder())
        others = [path for path in self.known if path not in self.owners and is_inside]
        assumed = data["assumed_models"]
        self.left_over = [path for path in others if self.known[path][0] not in assumed]
        self.removals = self.left_over if prunes else []
        self.missing = sorted(set(assumed) - {owner for owner, _ in self.known.values()})

    def paths_of(self, model: Record) -> List[str]:
        """A list of files in the user's own cache would hide the rest of the repository."""
        paths = [below(path) for path in model["paths"]]
        return [path for path in paths if self.is_our_cache or not is_tree(path)]

    def place(self, path: str) -> str:
        return os.path.join(self.folder, *path.split("/"))

    def relative_folder(self) -> str:
        """From the environment, if it is inside, so that the two can be moved together."""
        start = os.path.join(self.prefix, "")
        return self.folder[len(start) :] if self.folder.startswith(start) else self.folder

    def is_right(self, path: str, force: bool) -> bool:
        place = self.place(path)
        if not os.path.isfile(place):
            return False
        is_noted = self.known.get(path, ["", ""])[1] == self.sums.get(path)
        if is_tree(path):
            return is_noted and not force
        if os.path.getsize(place) != digests.size_of(IN_BUNDLE + path):
            return False
        return (is_noted and not force) or sha256_of(place).hex() == self.sums.get(path)

    def bytes_of(self, paths: List[str]) -> int:
        return sum(digests.size_of(IN_BUNDLE + path) for path in paths)

    def summary(self) -> List[str]:
        lines = []
        for model in self.models:
            paths = [path for path in self.paths_of(model) if path in self.arriving]
            action = "copy" if paths else "keep"
            amount = " ({})".format(size(self.bytes_of(paths))) if paths else ""
            lines.append("  {:<8} {} {}{}".format(action, model["id"], model["version"], amount))
        lines += ["  remove   " + name for name in self.names_of(self.removals)]
        return ["Weights in {}:".format(self.folder)] + lines if lines else []

    def names_of(self, paths: List[str]) -> List[str]:
        ids = {self.known[path][0] for path in paths}
        carried = set(self.owners.values())
        return sorted("other files of " + own if own in carried else own for own in ids)

    def notes(self) -> List[str]:
        notes = []
        if self.left_over and not self.removals:
            notes.append("note: --prune would remove " + ", ".join(self.names_of(self.left_over)))
        if self.models and self.missing:
            text = "warning: The bundle was made for a machine that has {}, which is not in {}"
            notes.append(text.format(", ".join(self.missing), self.folder))
        if self.models and self.has_moved:
            text = "warning: Python will no longer look in {}, where earlier weights are"
            notes.append(text.format(os.path.join(self.prefix, self.state.weights_folder)))
        for part in parts_of(list(self.owners)):
            for name in finder.OVERRULED_BY[part]:
                value = os.path.abspath(os.environ.get(name) or self.folder)
                if value not in (self.folder, self.place(part)):
                    text = "warning: {} is set, and wins. Unset it, or the weights are not found"
                    notes.append(text.format(name))
        return notes

    def stage(self) -> None:
        """Copies each file beside its place, and checks it on the way, so a stick is read once."""
        if not self.arriving:
            return
        if self.is_our_cache and "hub" in parts_of(list(self.arriving)):
            os.makedirs(self.place("hub"), exist_ok=True)
            write_whole(self.place(MARK), "")
        self.drop_staged()
        copied = [0]
        try:
            with showing("Copying the weights", self.bytes_needed(), lambda: copied[0]):
                for path in sorted(self.arriving):
                    digests.refuse([self.copy(path, copied)])
        except BaseException:
            self.drop_staged()
            raise

    def bytes_needed(self) -> int:
        staged = [self.place(path) + ARRIVING for path in self.arriving]
        reused = sum(os.path.getsize(path) for path in staged if os.path.isfile(path))
        return self.bytes_of(list(self.arriving)) - reused

    def copy(self, path: str, copied: List[int]) -> Optional[str]:
        """Returns what is wrong with the bundle's file, if anything is."""
        source = in_bundle(IN_BUNDLE + path)
        if not os.path.isfile(source):
            return "{}{} is missing".format(IN_BUNDLE, path)
        os.makedirs(os.path.dirname(self.place(path)), exist_ok=True)
        digest = hashlib.sha256()
        with open(source, "rb") as content, open(self.place(path) + ARRIVING, "wb") as copy:
            for block in iter(lambda: content.read(1 << 20), b""):
                digest.update(block)
                copy.write(block)
                copied[0] += len(block)
        is_whole = digest.hexdigest() == self.sums.get(path)
        return None if is_whole else "{}{} is damaged".format(IN_BUNDLE, path)

    def drop_staged(self) -> None:
        for path in self.arriving:
            if os.path.exists(self.place(path) + ARRIVING):
                os.remove(self.place(path) + ARRIVING)

    def finish(self, python: Record) -> None:
        if not self.models and not self.state.weights:
            return
        for path in self.removals:
            self.remove(path)
        for model in self.models:
            for path in self.paths_of(model):
                staged = self.place(path) + ARRIVING
                if path in self.arriving and os.path.exists(staged):
                    if is_tree(path) and not self.removals:
                        merge_trees(self.place(path), staged)
                    os.replace(staged, self.place(path))
                self.known[path] = [model["id"], self.sums[path]]
        # The packages' install has changed the state since it was read.
        state = State(self.prefix)
        state.weights, state.weights_folder = self.known, self.relative_folder()
        state.save()
        self.write_finder(python["packages"])

    def remove(self, path: str) -> None:
        del self.known[path]
        if os.path.exists(self.place(path)):
            os.remove(self.place(path))
        folder = os.path.dirname(self.place(path))
        while folder != self.folder and os.path.isdir(folder) and not os.listdir(folder):
            os.rmdir(folder)
            folder = os.path.dirname(folder)

    def write_finder(self, packages: str) -> None:
        """Python runs an `import` line of a .pth file as it starts."""
        os.makedirs(packages, exist_ok=True)
        shutil.copyfile(finder.__file__, os.path.join(packages, MODULE + ".py"))
        arguments = ascii(self.relative_folder()), ascii(parts_of(list(self.known)))
        line = "import {0}; {0}.point_at({1}, {2})\n".format(MODULE, *arguments)
        write_whole(os.path.join(packages, MODULE + ".pth"), line)
        if self.models:
            say("The weights are in " + self.folder)


def below(path: str) -> str:
    return path[len(IN_BUNDLE) :] if path.startswith(IN_BUNDLE) else "/" + path


def parts_of(paths: List[str]) -> List[str]:
    """`hub`, `torch` or both."""
    return sorted({path.partition("/")[0] for path in paths})


def is_tree(path: str) -> bool:
    return path.startswith("hub/") and path.split("/")[2:3] == ["trees"]


def is_users_cache(folder: str) -> bool:
    caches = os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")
    homes = [os.environ.get("HF_HOME") or caches, os.path.join(caches, "huggingface")]
    folders = [os.path.join(home, "hub") for home in homes] + [os.environ.get("HF_HUB_CACHE")]
    return os.path.realpath(folder) in [os.path.realpath(own) for own in folders if own]


def merge_trees(old: str, new: str) -> None:
    """An earlier bundle may have brought other files of the same commit."""
    try:
        files = dict(json.loads(read_text(old))["files"])
    except (ValueError, KeyError, TypeError):
        return
    tree = json.loads(read_text(new))
    files.update(tree["files"])
    write_whole(new, json.dumps(dict(tree, files=files)))
