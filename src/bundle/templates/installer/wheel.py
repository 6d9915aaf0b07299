"""What a wheel in the bundle would put into an environment."""

import re
import zipfile
import zlib
from typing import Dict

from .common import Record, in_bundle
from .installed import Project, digests_in
from .versions import same_version

IN_SITE = re.compile(r"^[^/]+\.data/(?:pure|plat)lib/")
ELSEWHERE = re.compile(r"[^/]+\.data/|.*\.pyc$")


class Wheel:
    """One that cannot be read holds nothing. The check of its digest then reports it."""

    def __init__(self, entry: Record) -> None:
        self.entry = entry
        self.size, self.folder = 0, ""
        try:
            self.digests = self.read()
        except (OSError, ValueError, EOFError, StopIteration, zipfile.BadZipFile, zlib.error):
            self.digests = {}

    def read(self) -> Dict[str, str]:
        """Its files below site-packages, with their recorded digests."""
        with zipfile.ZipFile(in_bundle(self.entry["path"])) as archive:
            self.size = sum(member.file_size for member in archive.infolist())
            names = [name for name in archive.namelist() if not name.endswith("/")]
            record = next(name for name in names if re.match(r"[^/]+\.dist-info/RECORD$", name))
            recorded = digests_in(archive.read(record).decode("utf-8", "replace"))
        self.folder = record.partition("/")[0]
        step = self.entry["step"] or {}
        left_out = set(step.get("leave_out", []))
        digests = {}
        for name in names:
            path = IN_SITE.sub("", name)
            is_rewritten = name == record or (step and name.startswith(self.folder))
            if not (ELSEWHERE.match(path) or path in left_out or is_rewritten):
                digests[path] = recorded.get(name, "")
        return digests

    def is_installed_as(self, project: Project) -> bool:
        """Two builds can share a version, as the CPU and CUDA ones of torch do."""
        is_same_version = same_version(project.version, self.entry["version"])
        if not self.folder or not (is_same_version or project.record.endswith(self.folder)):
            return False
        listed = project.listed()
        for path, digest in self.digests.items():
            if path not in listed or (digest and listed[path] != digest):
                return False
        return bool(listed)
