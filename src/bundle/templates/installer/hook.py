"""Makes an environment's Python start the `runtime` package."""

import os
from pathlib import Path
from typing import List, Tuple

from .common import Record
from .transaction import Transaction

MODULE = "torchferry_runtime"
# It set variables that hid the user's own caches.
EARLIER_MODULE = "torchferry_models"
# The first Python that runs no line of a `.pth` file (PEP 829). Those from 3.15 read `.start`
# files too, but import `pkgutil` and `re` to do so, which makes each start 10 ms longer.
FIRST_WITHOUT_PTH = [3, 18]


def start_file(version: List[int]) -> Tuple[str, str]:
    """Its name and its line."""
    if version >= FIRST_WITHOUT_PTH:
        return MODULE + ".start", "{}:start\n".format(MODULE)
    return MODULE + ".pth", "import {0}; {0}.start()\n".format(MODULE)


def install(python: Record, system: List[List[str]], transaction: Transaction) -> None:
    """`system` has the settings for what stands in for the system."""
    packages = python["packages"]
    earlier = os.path.join(packages, EARLIER_MODULE)
    transaction.remove([earlier + ".pth", earlier + ".py"])
    start = os.path.join(packages, MODULE)
    sources = Path(__file__).with_name("runtime").glob("[!.]*.py")
    files = {os.path.join(start, source.name): source.read_bytes() for source in sources}
    name, line = start_file(python["version"])
    files[os.path.join(packages, name)] = line.encode()
    transaction.remove({start + ".pth", start + ".start"} - set(files))
    if system:
        lines = "".join("{} {}\n".format(*setting) for setting in system)
        files[os.path.join(start, "system.txt")] = os.fsencode(lines)
    transaction.write(files)
