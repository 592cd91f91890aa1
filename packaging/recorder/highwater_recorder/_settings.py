# SPDX-License-Identifier: MIT
# Copyright (c) 2026 The Highwater contributors
"""What the script's arguments and the environment ask for."""

from __future__ import annotations

import os
from pathlib import Path
from typing import NamedTuple

from ._harmless import warn_once

DEFAULT_FOLDER = "highwater-run"
DEFAULT_MAX_ENTRIES = 250_000


class Settings(NamedTuple):
    folder: Path
    max_entries: int
    stacks: str


def is_switched_off(variable: str) -> bool:
    return os.environ.get(variable, "").lower() in ("0", "off", "no", "false")


def read_settings(folder: str | os.PathLike[str], max_entries: int, stacks: str) -> Settings:
    entries = os.environ.get("HIGHWATER_MAX_ENTRIES") or str(max_entries)
    stacks = os.environ.get("HIGHWATER_STACKS") or stacks
    if not entries.isdecimal() or int(entries) < 1:
        warn_once("entries", f"max_entries must be a positive integer, not {entries}; using {DEFAULT_MAX_ENTRIES}")
        entries = str(DEFAULT_MAX_ENTRIES)
    if stacks not in ("python", "all"):
        warn_once("stacks", f"stacks must be python or all, not {stacks}; using python")
        stacks = "python"
    return Settings(Path(os.environ.get("HIGHWATER_RECORD") or folder).expanduser().absolute(), int(entries), stacks)
