# SPDX-License-Identifier: MIT
# Copyright (c) 2026 The Highwater contributors
"""Highwater's program, where the package highwater is installed, and what it has to say in the job's log.

That package is never imported. Its program runs in a process of its own, which can be given up on.
"""

from __future__ import annotations

import contextlib
import os
import select
import sys
import time
from typing import Iterable

_LONGEST_LINE = 1000


def find_program() -> str | None:
    import importlib.util

    with contextlib.suppress(ImportError, ValueError):
        package = importlib.util.find_spec("highwater")
        for folder in (package and package.submodule_search_locations) or ():
            if os.path.isfile(program := os.path.join(folder, "bin", "highwater-cli")):
                return program
    return None


class Background:
    """One run of the program. Its output is collected without waiting for it."""

    def __init__(self, program: str, *arguments: str | os.PathLike[str]) -> None:
        import subprocess

        # In a session of its own, it does not get the signals that are meant for the job.
        self._process = subprocess.Popen(
            [program, *arguments, "--jobs", "1"], start_new_session=True, bufsize=0,
            stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, stderr=subprocess.STDOUT,
        )
        assert self._process.stdout is not None
        self._pipe = self._process.stdout
        self._poll = select.poll()
        self._poll.register(self._pipe, select.POLLIN)
        self.output = b""
        self.has_ended = False

    def collect(self, seconds: float = 0) -> None:
        """Adds to `output` until the program ends or the time is over."""
        deadline = time.monotonic() + seconds
        while not self.has_ended and self._poll.poll(max(0.0, deadline - time.monotonic()) * 1000):
            data = os.read(self._pipe.fileno(), 1 << 16)
            self.output += data
            if not data:
                self.stop()

    def stop(self) -> None:
        self.leave_to_parent()
        self._process.kill()
        with contextlib.suppress(Exception):  # it may hang in a file system
            self._process.wait(timeout=0.05)

    def leave_to_parent(self) -> None:
        """The program ends when no process holds its pipe any more."""
        self.has_ended = True
        self._pipe.close()


def as_log_lines(lines: Iterable[str]) -> str:
    # By this prefix, Highwater skips the lines when it reads the log later.
    return "".join(f"highwater| {_printable(line)}\n" for line in lines)


def _printable(line: str) -> str:
    line = line if len(line) <= _LONGEST_LINE else line[:_LONGEST_LINE] + "..."
    return "".join(character if character.isprintable() else "?" for character in line)


def say(text: str) -> None:
    with contextlib.suppress(Exception):  # a log that takes both streams gets the script's last words first
        sys.stdout.flush()
    with contextlib.suppress(Exception):
        sys.stderr.write(f"\n{text}")
        sys.stderr.flush()
