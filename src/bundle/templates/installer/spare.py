"""A second copy of a conda environment's Python, for an install that replaces a part of it.

The install runs on the copy. If it is killed, the shell script finds the copy and undoes it.
"""

import os
import re
import shutil
from typing import List

from .files import discard
from .installed import CondaPackage
from .interpreter import python_in
from .plan import Plan
from .pruning import needed_key

FOLDER = "python"
NOT_NEEDED = re.compile(r"(Library/)?(share|include|man|ssl)/|.*site-packages/")


def parts_of_python(plan: Plan) -> List[CondaPackage]:
    """conda lists pip among Python's needs, and it is none."""
    parts, keys, seen = [], ["conda:python"], {"conda:pip"}
    while keys:
        key = keys.pop()
        found = [] if key in seen else plan.environment.find(key)
        seen.add(key)
        for package in found:
            if isinstance(package, CondaPackage):
                parts.append(package)
                keys += [needed_key(package, line) for line in package.requires()]
    return parts


def is_needed(plan: Plan) -> bool:
    return not set(parts_of_python(plan)) <= set(plan.staying())


def make(plan: Plan) -> str:
    """Returns its interpreter. Hard links cost no room, and conda's Python runs wherever it is."""
    folder = plan.state.path(FOLDER)
    discard(folder)
    for package in parts_of_python(plan):
        for path in package.listed():
            source, copy = package.in_prefix(path), os.path.join(folder, *path.split("/"))
            if os.path.lexists(source) and not NOT_NEEDED.match(path) and not os.path.lexists(copy):
                os.makedirs(os.path.dirname(copy), exist_ok=True)
                link_or_copy(source, copy)
    return python_in(folder) or folder


def link_or_copy(source: str, copy: str) -> None:
    try:
        if not os.path.islink(source):
            return os.link(source, copy)
    except OSError:
        pass
    shutil.copy2(source, copy, follow_symlinks=False)
