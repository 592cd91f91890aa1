# SPDX-License-Identifier: MIT
# Copyright (c) 2026 The Highwater contributors
"""Where the table of limits comes from: a file, or this run's own snapshots."""

from __future__ import annotations

from pathlib import Path

from ._harmless import warn_once
from ._limits import Limits
from ._program import Background, find_program


class LimitsSource:
    def __init__(self) -> None:
        self._limits: Limits | None = None
        self._file: Path | None = None
        self._learner: Background | None = None
        self._held: int | None = None  # between steps, when the table was made
        self._held_for_learner: int | None = None
        self.obstacle = ""  # why the latest attempt to learn gave no table

    def read(self, file: Path) -> None:
        try:
            self._limits, self._file = Limits(file.read_bytes()), file
        except (OSError, ValueError) as error:
            self._forget(file, getattr(error, "strerror", None) or str(error))

    def check_against(self, available: int, held: int) -> None:
        """After a step. What the job has kept since the table was made is taken from the batches' room."""
        if self._limits is not None:
            self._held = held if self._held is None else self._held
            room = self._limits.available - self._held
            self._limits.share_left = min(1.0, max(0.0, 1 - (held - self._held) / room)) if room > 0 else 1.0
        if self._file is not None and self._limits is not None and available < self._limits.available:
            self._forget(self._file, f"it is for a GPU with more than this one's {available / 2**30:.1f} GiB")

    def _forget(self, file: Path, reason: str) -> None:
        self._limits = self._file = None
        reason = reason[:1].lower() + reason[1:]
        warn_once("limits", f"{file} is not used, since {reason}; the limits are learnt from this run instead")

    @property
    def is_learning(self) -> bool:
        return self._learner is not None

    def learn(self, folder: Path, held: int) -> None:
        """From the snapshot in `folder`. The table that it has stays in use meanwhile."""
        if self._file is not None or self._learner is not None:
            return
        if (program := find_program()) is None:
            self.obstacle = "it needs the package highwater, or a file in start(limits=...)"
        else:
            self._learner = Background(program, "limits", folder, "--output", "/dev/stdout")
            self._held_for_learner = held

    def current(self, seconds_to_wait: float = 0) -> Limits | None:
        if self._learner is not None:
            self._learner.collect(seconds_to_wait)
            if self._learner.has_ended:
                lines, self._learner = self._learner.output.decode(errors="replace").splitlines(), None
                try:
                    self._limits = Limits("".join(line for line in lines if not line.startswith("highwater:")))
                    self.obstacle, self._held = "", self._held_for_learner
                except ValueError as error:
                    self.obstacle = lines[-1] if lines else str(error)
        return self._limits

    def stop(self) -> None:
        if self._learner is not None:
            self._learner.stop()

    def leave_to_parent(self) -> None:
        if self._learner is not None:
            self._learner.leave_to_parent()
            self._learner = None
