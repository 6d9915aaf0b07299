"""Runs a command in a terminal, and finds what is wrong with what it showed."""

import fcntl
import os
import pty
import re
import struct
import subprocess
import termios
import time
import unicodedata

from harness import run

COLUMNS = 80
# Names, paths and commands are Latin too, but they are not strung together with these.
ENGLISH = re.compile(r"(?i)(?<![\w./`-])(the|an?|is|was|of|to|for|and|with|not|no|in|it) [a-z]+\b")


def shown(*command, code=0, encoding="utf-8", **options):
    """The lines that a terminal of 80 columns was sent, each redrawing of a bar being one."""
    screen, device = pty.openpty()
    fcntl.ioctl(device, termios.TIOCSWINSZ, struct.pack("4H", 50, COLUMNS, 0, 0))
    streams = dict.fromkeys(["stdin", "stdout", "stderr"], device)
    process = subprocess.Popen([str(word) for word in command], **streams, **options)
    os.close(device)
    sent = b""
    with open(screen, "rb", buffering=0) as reader:
        try:
            while chunk := reader.read(4096):
                sent += chunk
        except OSError:
            pass  # Linux's way to say that the last writer has gone.
    text = re.sub(r"\x1b\[[0-9;?]*[A-Za-z]", "", sent.decode(encoding))
    assert process.wait() == code, text
    return [line.rstrip() for line in re.split(r"[\r\n]+", text)]


def width(line):
    return sum(1 + (unicodedata.east_asian_width(letter) in "WF") for letter in line)


def english_in(lines):
    return [line for line in lines if ENGLISH.search(re.sub(r"`[^`]*`", "", line))]


def too_wide(lines):
    """A path or a command that is to be copied stays whole, and a bar wraps on purpose."""
    is_prose = re.compile("[，。：；]").search
    return [line for line in lines if width(line) > COLUMNS and is_prose(line)]


class Tmux:
    """A terminal in which a person answers a shell's line."""

    def __init__(self, site, command, environment):
        self.socket = site.folder / "tmux"
        self.line = ["tmux", "-u", "-S", self.socket]
        script = f"{command}; echo ended with $?; exec sleep 3600"
        run(
            *self.line,
            "new-session",
            "-d",
            "-x",
            "80",
            "-y",
            "200",
            "sh",
            "-c",
            f"trap : INT; {script}",
            cwd=site.folder,
            env=environment,
        )

    def answer(self, question, *keys):
        """Waits for a text, types, and returns the screen."""
        for _ in range(6000):
            screen = run(*self.line, "capture-pane", "-p", "-J").stdout
            if re.search(question, screen):
                run(*self.line, "send-keys", *keys) if keys else None
                return screen
            assert "ended with" not in screen, screen
            time.sleep(0.1)
        raise AssertionError(screen)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        subprocess.run([*self.line, "kill-server"], check=False)
        # The server takes a moment to end, and the next terminal must not reach it.
        self.socket.unlink(missing_ok=True)
