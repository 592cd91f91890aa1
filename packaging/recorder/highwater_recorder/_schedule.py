# SPDX-License-Identifier: MIT
# Copyright (c) 2026 The Highwater contributors
"""Chooses the steps after which a healthy job writes a snapshot."""

from __future__ import annotations

import math
import os
import time
from typing import Callable

from ._pytorch import distributed_module
from ._settings import is_switched_off

FIRST_STEP = 6
_SHARE_OF_TIME = 0.01
_SHORTEST_GAP, _LONGEST_GAP = 10.0, 600.0  # seconds. Between them, the gap is as long as the run so far.
_STEPS_TO_FEEL_A_DUMP = 2  # by then, this rank has waited for the slowest rank's dump


class Schedule:
    """A dump stalls all ranks, so they dump together. The first to reach an agreed step decides for the others.

    They meet in the store of torch.distributed, where no rank waits for another.
    """

    def __init__(self, dump: Callable[[], None], count_events: Callable[[], int]) -> None:
        self._dump, self._count_events = dump, count_events
        self.steps = 0
        self._next_decision = 0 if is_switched_off("HIGHWATER_SNAPSHOTS") else FIRST_STEP
        self._began = self._decided = self._dumped = time.monotonic()
        self._steps_at_decision = 0
        self._step_seconds = 0.0
        self._spent = self._last_cost = 0.0
        self._events_at_dump = 1
        self._awaits_stall = False

    def end_step(self) -> None:
        self.steps += 1
        if self.steps <= 2:  # the first steps compile and tune
            self._decided, self._steps_at_decision = time.monotonic(), self.steps
        if self.steps != self._next_decision:
            return
        self._take_times()
        steps_to_wait = self._agreed(0 if self.steps == FIRST_STEP else self._steps_until_due())
        self._next_decision += steps_to_wait or _STEPS_TO_FEEL_A_DUMP
        if not steps_to_wait:
            self._dump()
            self._dumped, self._events_at_dump = time.monotonic(), max(1, self._count_events())
            self._last_cost, self._awaits_stall = self._dumped - self._decided, True

    def _take_times(self) -> None:
        now, steps = time.monotonic(), self.steps - self._steps_at_decision
        if self._awaits_stall:
            if distributed_module() is not None:
                self._last_cost = max(self._last_cost, now - self._decided - steps * self._step_seconds)
            self._spent += self._last_cost
        else:
            self._step_seconds = (now - self._decided) / steps
        self._decided, self._steps_at_decision, self._awaits_stall = now, self.steps, False

    def _steps_until_due(self) -> int:
        cost = self._last_cost * self._count_events() / self._events_at_dump
        gap = min(max(self._dumped - self._began, _SHORTEST_GAP), _LONGEST_GAP)
        due = max(self._dumped + gap, self._began + (self._spent + cost) / _SHARE_OF_TIME)
        # The steps may get slower, so it looks again when the run is twice as long, at the latest.
        return max(0, min(self.steps, math.ceil((due - self._decided) / max(self._step_seconds, 1e-6))))

    def _agreed(self, proposal: int) -> int:
        if (distributed := distributed_module()) is None:
            return proposal
        key = f"highwater/{os.environ.get('TORCHELASTIC_RESTART_COUNT', 0)}/snapshot/{self.steps}"
        return int(distributed.distributed_c10d._get_default_store().compare_set(key, "", str(proposal)))
