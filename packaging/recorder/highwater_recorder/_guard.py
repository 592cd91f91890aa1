# SPDX-License-Identifier: MIT
# Copyright (c) 2026 The Highwater contributors
"""Looks a batch up in the table of limits: to warn of it, or to split it. It holds no model of memory."""

from __future__ import annotations

import math
from typing import Any, Callable, Sequence

from ._harmless import Harmless, warn_once
from ._learning import LimitsSource
from ._limits import Limits
from ._parts import Part, Parts, Proposal, Ranks, settle
from ._program import as_log_lines, say
from ._pytorch import empty_cache
from ._readings import Readings
from ._settings import is_switched_off

_LONGEST_WAIT = 120.0  # seconds
_MOST_REPORTS = 100
_UNUSUAL = 1.1  # times the tokens of a recorded batch
_LARGE = 0.65  # of the limit. The allocator has not been seen to waste more than the rest.

_or_whole = Harmless("the batch is not split")


class Guard:
    """`learn_now` writes a snapshot, from which `source` learns."""

    def __init__(self, readings: Readings, learn_now: Callable[[], None]) -> None:
        self.source = LimitsSource()
        self.has_batches = False
        self.splits = False
        self._readings, self._learn_now = readings, learn_now
        self._ranks = Ranks()
        self._passes = 0  # since the latest batch
        self._warned_above = 1.0  # of the limit
        self._reports = 0
        self._most_tokens = 0  # of the batches that ran without a table
        self._was_unusual = False
        self._last_shape = 0, 0
        self._told: tuple[Sequence[int], Sequence[str] | None] = (), None  # to step()

    def end_backward(self) -> None:
        self._passes += 1

    def warn_of(self, step: int, lengths: Sequence[int], ids: Sequence[str] | None) -> None:
        """Once, and again only if the job lives to meet a larger batch."""
        passes, self._passes, self._told, self.has_batches = self._passes, 0, (lengths, ids), True
        if self.splits or not lengths or (limits := self.source.current()) is None:
            return
        # Where the script divides a step's samples itself, only the longest is sure to be in one pass.
        batch = lengths if passes == 1 else [max(lengths)]
        size, limit = limits.size(batch), limits.longest(len(batch), "whole")
        if size <= limit * self._warned_above or is_switched_off("HIGHWATER_WARNINGS"):
            return
        self._warned_above = _UNUSUAL * size / max(1, limit)
        row = lengths.index(max(lengths))
        rest = f", and the batch {size:,}" if size > lengths[row] else ""
        shape = "in one pass" if limits.packed or len(batch) == 1 else f"in a batch of {len(batch)} samples"
        self._report(
            f"Step {step} is likely to run out of memory: {_name(row, ids)} has {lengths[row]:,} tokens{rest}. "
            f"Up to {limit:,} fit {shape}."
        )

    def split(
        self, lengths: list[int], ids: Sequence[str] | None, weights: Sequence[float], group: Any, skips: bool
    ) -> Parts:
        self.splits = self.has_batches = True
        limits, column, fits = None, "whole", bool(lengths)
        with _or_whole:
            if lengths and (limits := self._limits_for(lengths)) is not None:
                column = "part" if self._was_unusual and limits.keeps_results else "whole"
                fits = limits.fits(lengths, column)
        # No fault is hidden from here on, since a rank that went its own way would hang the others.
        if self._ranks.any_of(not fits, group):
            own = self._propose(limits, column, lengths, ids or self._ids_of(lengths), skips)
            parts = settle(own, self._ranks.gather(own, group), lengths, weights)
            if own.parts and not parts:
                self._report("This batch is left out on every rank, since one rank has no sample that fits.")
        else:
            parts = Parts([Part(range(len(lengths)))])
        if limits is not None:
            self._tend_cache(limits, lengths, parts)
        return parts

    def _limits_for(self, lengths: Sequence[int]) -> Limits | None:
        if (limits := self.source.current()) is not None:
            return limits
        tokens, available = max(lengths) * len(lengths), self._readings.available
        # The table is worth waiting for only if the batch may kill the job. No tensor outgrows the length's square.
        if available and self._most_tokens:
            growth = tokens / self._most_tokens
            if growth > 1 and self._readings.peak * (_UNUSUAL * growth)**2 > available:
                if not self.source.is_learning:
                    self._learn_now()
                limits = self.source.current(_LONGEST_WAIT)
        self._most_tokens = max(self._most_tokens, tokens)
        if self.source.obstacle:
            warn_once("split", f"split() has no table of limits, and divides no batch: {self.source.obstacle}")
        return limits

    def _ids_of(self, lengths: Sequence[int]) -> Sequence[str] | None:
        return self._told[1] if self._told[0] == lengths else None

    def _propose(
        self, limits: Limits | None, column: str, lengths: Sequence[int], ids: Sequence[str] | None, skips: bool
    ) -> Proposal:
        rows = sorted(range(len(lengths)), key=lambda row: -lengths[row])
        if limits is None:
            return Proposal(hash(tuple(lengths)), math.inf, True, [rows] if rows else [])
        kept: list[int] = []
        for row in rows:
            limit = limits.longest(1, "part" if kept else column)
            if lengths[row] > limit:
                fate = "It is left out." if skips else "It runs in a part of its own, which is likely to fail."
                self._report(f"Too long: {_name(row, ids)} has {lengths[row]:,} tokens, "
                             f"and the limit is {limit:,}. {fate}")
            if lengths[row] <= limit or not skips:
                kept.append(row)
        fits = bool(kept) and limits.fits([lengths[row] for row in kept], column)
        return Proposal(hash(tuple(lengths)), limits.longest(1, "part"), fits, limits.divide(lengths, kept))

    def _tend_cache(self, limits: Limits, lengths: Sequence[int], parts: Parts) -> None:
        """In a cache that other shapes have left, one small tensor can pin a block that a large one needs."""
        shape = len(lengths), limits.size(lengths)
        self._was_unusual = len(parts) != 1 or limits.tokens(lengths) > _UNUSUAL * limits.usual_tokens
        is_large = shape[1] > _LARGE * limits.longest(len(lengths), "whole")
        if (len(parts) != 1 or is_large and shape != self._last_shape) and not limits.expandable:
            parts.before_part = empty_cache
        self._last_shape = shape

    def _report(self, line: str) -> None:
        self._reports += 1
        if self._reports <= _MOST_REPORTS:
            say(as_log_lines([line] + ["Further batches are not reported."] * (self._reports == _MOST_REPORTS)))


def _name(row: int, ids: Sequence[str] | None) -> str:
    return f"sample {ids[row]}" if ids else f"the sample at index {row}"
