# SPDX-License-Identifier: MIT
# Copyright (c) 2026 The Highwater contributors
"""Prints one warning in the job's log when the run becomes at risk."""

from __future__ import annotations

import json
import shlex
from pathlib import Path

from ._program import Background, as_log_lines, find_program, say
from ._settings import is_switched_off

_INTERVAL = "2s"


class RiskWarning:
    def __init__(self) -> None:
        self._watch: Background | None = None
        self._run: Path | None = None

    def begin(self, own_folder: Path, rank: int) -> None:
        """The lowest rank in a folder watches it: one for the job, or one for each node that has its own disk."""
        if self._run is not None:
            return
        self._run = own_folder.parent
        ranks = [int(each.name[4:]) for each in self._run.glob("rank*") if each.name[4:].isdecimal()]
        if rank == min(ranks) and not is_switched_off("HIGHWATER_WARNINGS") and (program := find_program()):
            self._watch = Background(
                program, "watch", self._run, "--json", "--until", "risk", "--silence", "never", "--interval", _INTERVAL
            )

    def poll(self) -> None:
        if self._watch is None:
            return
        self._watch.collect()
        if not self._watch.has_ended:
            return
        lines, self._watch = self._watch.output.splitlines(), None
        for report in (json.loads(line) for line in lines if line.startswith(b"{")):
            if report["state"] == "at_risk":
                say(as_log_lines([report["text"], f"The full report: highwater analyze {shlex.quote(str(self._run))}"]))

    def stop(self) -> None:
        if self._watch is not None:
            self._watch.stop()

    def leave_to_parent(self) -> None:
        if self._watch is not None:
            self._watch.leave_to_parent()
            self._watch = None
