# SPDX-License-Identifier: MIT
# Copyright (c) 2026 The Highwater contributors
"""The text of the lines that allocate, so that a site can be read on another machine."""

from __future__ import annotations

import itertools
import linecache
import os
import re
import time
from typing import Any, Iterator

from ._models import is_pytorchs_file

_MOST_LINES = 2000
_MOST_SECONDS = 1.0
_LONGEST_LINE = 200
_LARGEST_FILE = 4 << 20
_FRAMES_OF_A_SITE = 3  # the innermost may be a wrapper's

_MAY_HOLD_A_SECRET = re.compile(r"(?i)token|secret|passw|key|credential|auth|://")
_STRING_OR_COMMENT = re.compile(r"""(["'])(?:\\.|(?!\1).)*\1?|#.*""")
_started = time.time()


def source_lines(snapshot: dict[str, Any]) -> dict[tuple[str, int], str]:
    deadline = time.monotonic() + _MOST_SECONDS
    files: dict[str, list[str]] = {}
    found: dict[tuple[str, int], str] = {}
    for frames in _stacks(snapshot):
        if len(found) >= _MOST_LINES or time.monotonic() > deadline:
            break
        wanted = _FRAMES_OF_A_SITE
        for frame in frames:
            if (path := frame["filename"]) not in files:
                files[path] = _read(path)
            if 0 < (number := frame["line"]) <= len(files[path]):
                if (path, number) not in found:
                    found[path, number] = _without_secrets(files[path][number - 1].strip()[:_LONGEST_LINE])
                if not (wanted := wanted - 1):
                    break
    return found


def _stacks(snapshot: dict[str, Any]) -> Iterator[list[dict[str, Any]]]:
    """Those that a verdict is most likely about come first."""
    def latest(action: str) -> Iterator[dict[str, Any]]:
        return (event for trace in snapshot["device_traces"] for event in reversed(trace) if event["action"] == action)

    blocks = (block for segment in snapshot["segments"] for block in segment["blocks"])
    return (each.get("frames", ()) for each in itertools.chain(latest("oom"), blocks, latest("alloc")))


def _read(path: str) -> list[str]:
    if not path.endswith(".py") or is_pytorchs_file(path) or os.path.dirname(path) == os.path.dirname(__file__):
        return []
    try:
        status = os.stat(path)
    except (OSError, ValueError):
        return linecache.getlines(path) if path in linecache.cache else []  # a notebook's cell
    # A file that was edited during the run no longer has the lines that ran.
    if status.st_mtime > _started or not 0 < status.st_size <= _LARGEST_FILE:
        return []
    return linecache.getlines(path)


def _without_secrets(line: str) -> str:
    if not _MAY_HOLD_A_SECRET.search(line):
        return line
    return _STRING_OR_COMMENT.sub(lambda match: f"{match[1]}...{match[1]}" if match[1] else "", line).rstrip()
