# SPDX-License-Identifier: MIT
# Copyright (c) 2026 The Highwater contributors
"""The figures of memory that the log gets at the end of a phase or a step. No counter of PyTorch's is reset."""

from __future__ import annotations

from ._log import Log

_NOTABLE_SHARE = 0.002


class Readings:
    def __init__(self, log: Log) -> None:
        self._log = log
        self.peak = 0  # kept here, since the script may reset PyTorch's
        self.held = 0  # between steps
        self.available: int | None = None  # to this process's allocator

    def after_phase(self, name: str) -> str:
        if (card := self._log.find_card()) is None or (free := card.free()) is None:
            return ""
        allocated = card.statistics()["allocated_bytes"]["all"]
        self.peak = max(self.peak, allocated["peak"])
        return f" | free_after_{name}_bytes {free} | allocated_after_{name}_bytes {allocated['current']}"

    def after_step(self) -> str:
        if (card := self._log.find_card()) is None or (free := card.free()) is None:
            return ""
        statistics = card.statistics()
        allocated = statistics["allocated_bytes"]["all"]
        self.peak, self.held = max(self.peak, allocated["peak"]), allocated["current"]
        available = min(free + statistics["reserved_bytes"]["all"]["current"], card.allowed())
        if self.available is None or abs(available - self.available) > card.capacity * _NOTABLE_SHARE:
            self.available = available
            self._log.add_plain(f"highwater: out of PyTorch's reach | unavailable_bytes {card.capacity - available}\n")
        return (
            f" | free_bytes {free} | allocated_between_steps_bytes {allocated['current']}"
            f" | max_allocated_since_start_bytes {self.peak}"
            f" | inactive_split_bytes {statistics['inactive_split_bytes']['all']['current']}"
        )
