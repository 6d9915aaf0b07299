"""Checks the bundle's files against SHA256SUMS."""

import hashlib
import os

from .common import (
    Failure,
    in_bundle,
    say,
)


def verify_files() -> None:
    if os.path.exists(in_bundle(".torchferry/journal")):
        raise Failure(
            "The bundle is unfinished: torchferry was stopped while it was replacing the files",
            "Run that `torchferry fetch` again, which finishes it with no network",
        )
    say("Checking the files")
    problems = []
    with open(in_bundle("SHA256SUMS"), encoding="ascii", errors="replace") as sums:
        entries = [line.split() for line in sums if line.strip()]
    for entry in entries:
        digest = hashlib.sha256()
        try:
            with open(in_bundle(entry[-1]), "rb") as content:
                while True:
                    block = content.read(1 << 20)
                    if not block:
                        break
                    digest.update(block)
        except OSError as error:
            problems.append("\n  {} is missing or unreadable: {}".format(entry[-1], error.strerror))
            continue
        if digest.hexdigest() != entry[0]:
            problems.append("\n  {} is damaged".format(entry[-1]))
    if problems or not entries:
        raise Failure(
            "The bundle is not whole:" + ("".join(problems) or " SHA256SUMS is empty"),
            "Copy it again, or repair it on a connected machine with "
            "`torchferry fetch --lock torchferry.lock -o .`",
        )
