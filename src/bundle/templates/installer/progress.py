"""Shows how far a long step has come."""

import contextlib
import sys
import threading
from typing import Callable, Iterator

from .common import say


def size(count: int) -> str:
    return "{:.2f} GB".format(count / 1e9) if count >= 1e9 else "{:.0f} MB".format(count / 1e6)


@contextlib.contextmanager
def showing(title: str, total: int, done: Callable[[], int]) -> Iterator[None]:
    """Redraws one line on a terminal, and adds a line now and then to a log."""
    say(title)
    is_terminal, has_ended = sys.stderr.isatty(), threading.Event()

    def report() -> None:
        while not has_ended.wait(0.5 if is_terminal else 5):
            line = "  {} of {}".format(size(min(max(done(), 0), total)), size(total))
            print(line.ljust(24), end="\r" if is_terminal else "\n", file=sys.stderr, flush=True)
        if is_terminal:
            print(" " * 24, end="\r", file=sys.stderr, flush=True)

    reporter = threading.Thread(target=report, daemon=True)
    reporter.start()
    try:
        yield
    finally:
        has_ended.set()
        reporter.join()
