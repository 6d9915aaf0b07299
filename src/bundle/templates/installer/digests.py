"""Checks the bundle's files against SHA256SUMS."""

import contextlib
import os
from concurrent.futures import ThreadPoolExecutor, wait
from typing import Dict, Iterable, Iterator, List, Optional

from .common import in_bundle, sha256_of
from .messages import Failure, text
from .progress import showing

# More readers than these would only make a stick seek.
AT_ONCE = 2
# torchferry sets this to the digest of SHA256SUMS when it has itself just checked every file.
VERIFIED = "TORCHFERRY_VERIFIED"
PACKAGE_FOLDERS = (
    "wheels/",
    "build/",
    "channel/",
    "projects/",
    "installers/",
    "models/",
    "files/",
    "system/",
)


class Damage(Failure):
    """Some of the bundle's files are not what SHA256SUMS says."""


def sums() -> Dict[str, str]:
    with open(in_bundle("SHA256SUMS"), encoding="utf-8", errors="replace") as file:
        entries = [line.strip().partition("  ") for line in file if line.strip()]
    if not entries:
        raise Failure("bundle-not-whole", lines="\n  " + text("is-damaged", path="SHA256SUMS"))
    return {entry[-1]: entry[0] for entry in entries}


def verify_own_files() -> None:
    """The script, its data and its tools. A package is checked only if it is to be installed."""
    if os.path.exists(in_bundle(".torchferry/journal")):
        raise Failure("bundle-not-finished")
    expected = sums()
    generated = [path for path in expected if not path.startswith(PACKAGE_FOLDERS)]
    refuse([fault_of(path, expected[path]) for path in generated])


def verify(paths: Iterable[str]) -> None:
    with verifying(paths):
        pass


@contextlib.contextmanager
def verifying(paths: Iterable[str]) -> Iterator[None]:
    """Checks files while the block runs. Damage is reported in place of an error that it caused."""
    expected = sums()
    is_verified = os.environ.get(VERIFIED) == sha256_of(in_bundle("SHA256SUMS")).hex()
    sizes = {path: size_of(path) for path in paths if not is_verified}
    checked = [0]

    def check(path: str) -> Optional[str]:
        fault = fault_of(path, expected.get(path, ""))
        checked.append(sizes[path])
        return fault

    def conclude() -> None:
        if not all(future.done() for future in checks):
            with showing(text("checking-files"), sum(sizes.values()), lambda: sum(checked)):
                wait(checks)
        refuse([future.result() for future in checks])

    with ThreadPoolExecutor(AT_ONCE) as pool:
        checks = [pool.submit(check, path) for path in sorted(sizes, key=lambda file: -sizes[file])]
        try:
            yield
        except Exception:
            conclude()
            raise
        else:
            conclude()
        finally:
            for pending in checks:
                pending.cancel()


def size_of(path: str) -> int:
    return os.path.getsize(in_bundle(path)) if os.path.isfile(in_bundle(path)) else 0


def fault_of(path: str, digest: str) -> Optional[str]:
    try:
        is_whole = sha256_of(in_bundle(path)).hex() == digest
    except OSError as error:
        return text("is-unreadable", path=path, error=error.strerror)
    return None if is_whole else text("is-damaged", path=path)


def refuse(faults: List[Optional[str]]) -> None:
    lines = sorted("\n  " + fault for fault in faults if fault)
    if lines:
        raise Damage("bundle-not-whole", lines="".join(lines))
