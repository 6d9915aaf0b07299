"""Unpacks a project's snapshot into a folder, and keeps what has been edited there.

Usage: python unpack.py SNAPSHOT FOLDER. Runs on Python 3.5 and later.
"""

import os
import sys
import tarfile

sys.path.insert(0, os.path.dirname(os.path.abspath(__file__)))
sys.dont_write_bytecode = True
from installer.snapshot import Refusal, unpack  # noqa: E402

if __name__ == "__main__":
    if len(sys.argv) != 3:
        sys.exit(__doc__)
    try:
        unpack(sys.argv[1], sys.argv[2])
    except (Refusal, OSError, ValueError, tarfile.TarError) as trouble:
        sys.exit("error: Cannot unpack {}: {}".format(sys.argv[1], trouble))
