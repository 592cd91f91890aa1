# SPDX-License-Identifier: MIT
# Copyright (c) 2026 The Highwater contributors
"""Steps and phases as a snapshot's annotations."""

from __future__ import annotations

import bisect
import collections
import operator
import time
from typing import Any, Callable

from ._pytorch import torch_module


class Marks:
    """The edges of steps and phases, which become a snapshot's annotations.

    They are timed here, and tied to the allocator's clock by one instant annotation a step. That is cheaper than a
    record_function for each, and leaves none open while a profiler restarts.
    """

    _ANCHOR = "highwater anchor "

    def __init__(self, limit: int) -> None:
        self.loose: list[tuple[str, str, int]] = []
        self._tied: collections.deque[tuple[int, list[tuple[str, str, int]]]] = collections.deque(maxlen=limit)
        self._latest = time.perf_counter_ns()

    def add(self, stage: str, name: str) -> None:
        self._latest = time.perf_counter_ns()
        self.loose.append((stage, name, self._latest))

    def add_stretch(self, name: str) -> None:
        began, self._latest = self._latest, time.perf_counter_ns()
        self.loose += ("START", name, began), ("END", name, self._latest)

    def tie(self) -> None:
        if self.loose:
            edges, self.loose = self.loose, []
            self._tied.append((self.anchor(), edges))

    @classmethod
    def anchor(cls) -> int:
        scopes, now = torch_module()._C._autograd, time.perf_counter_ns()
        scopes._record_function_with_args_exit(scopes._record_function_with_args_enter(f"{cls._ANCHOR}{now}"))
        return now

    @classmethod
    def clock_of(cls, annotations: list[dict[str, Any]]) -> Callable[[int], int] | None:
        """Turns a reading of perf_counter_ns() into the allocator's time, by the anchor that is nearest to it."""
        anchors = sorted(
            (int(each["name"][len(cls._ANCHOR):]), each["time_us"])
            for each in annotations if each["name"].startswith(cls._ANCHOR) and each["stage"] == "START"
        )

        def clock(then: int) -> int:
            index = bisect.bisect(anchors, (then, 0))
            now, time_us = min(anchors[max(0, index - 1):index + 1], key=lambda anchor: abs(anchor[0] - then))
            return int(time_us - (now - then) // 1000)

        return clock if anchors else None

    def merged_with(self, annotations: list[dict[str, Any]]) -> list[dict[str, Any]]:
        tied = {f"{self._ANCHOR}{now}": (now, edges) for now, edges in self._tied}
        merged, latest = [], 0
        for annotation in annotations:
            if not annotation["name"].startswith(self._ANCHOR):
                merged.append(annotation)
                continue
            now, edges = tied.pop(annotation["name"], (0, []))
            for stage, name, then in edges:
                latest = max(latest, annotation["time_us"] - (now - then) // 1000)
                merged.append({**annotation, "stage": stage, "name": name, "time_us": latest})
        return sorted(merged, key=operator.itemgetter("time_us"))
