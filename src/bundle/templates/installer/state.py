"""What our installs have done to an environment, kept in its `.torchferry` folder."""

import json
import os
import shutil
from typing import Iterable

from .common import Record, entry_key, write_whole
from .installed import Package, read_text
from .versions import same_version

FOLDER = ".torchferry"
# This file exists from before we make an environment until it is whole.
CREATING = "creating"


class State:
    def __init__(self, prefix: str) -> None:
        self.folder = os.path.join(prefix, FOLDER)
        try:
            saved = dict(json.loads(read_text(self.path("installed.json"))))
        except ValueError:
            saved = {}
        # The version of each package that a bundle added. Only these may be pruned.
        self.ours = dict(saved.get("ours", {}))
        # The SHA-256 of the source that each built package came from.
        self.sources = dict(saved.get("sources", {}))
        # Packages that an install began on, and that are done again unless it finished.
        self.pending = set(saved.get("pending", []))
        # Where the weights are, and for each of their files its model and its SHA-256.
        self.weights_folder = str(saved.get("weights_folder", ""))
        self.weights = dict(saved.get("weights", {}))

    def path(self, name: str) -> str:
        return os.path.join(self.folder, name)

    def has(self, name: str) -> bool:
        return os.path.exists(self.path(name))

    def mark(self, name: str) -> None:
        os.makedirs(self.folder, exist_ok=True)
        write_whole(self.path(name), "")

    def is_ours(self, package: Package) -> bool:
        """One that the user has moved to another version since is theirs."""
        return package.key in self.ours and same_version(self.ours[package.key], package.version)

    def finish(self, entries: Iterable[Record]) -> None:
        for entry in entries:
            self.pending.discard(entry_key(entry))
            self.sources.pop(entry_key(entry), None)
            if entry["kind"] in ("sdist", "project"):
                self.sources[entry_key(entry)] = entry["sha256"]
        self.save()

    def save(self) -> None:
        os.makedirs(self.folder, exist_ok=True)
        saved = {
            "version": 1,
            "ours": self.ours,
            "sources": self.sources,
            "pending": sorted(self.pending),
            "weights_folder": self.weights_folder,
            "weights": self.weights,
        }
        write_whole(self.path("installed.json"), json.dumps(saved, indent=1, sort_keys=True))

    def scratch(self) -> str:
        """An empty folder on the environment's disk. It replaces what a killed run left."""
        folder = self.path("tmp")
        shutil.rmtree(folder, ignore_errors=True)
        os.makedirs(folder, exist_ok=True)
        return folder
