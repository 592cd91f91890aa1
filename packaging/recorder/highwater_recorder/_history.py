# SPDX-License-Identifier: MIT
# Copyright (c) 2026 The Highwater contributors
"""The allocator's history, and the snapshots of it."""

from __future__ import annotations

import functools
import gc
import time
from typing import Any, Callable

from ._folder import FORMAT, RankFolder
from ._log import Log
from ._marks import Marks
from ._names import add_names
from ._pytorch import statistic, torch_module


def _count_allocations() -> int:
    return sum(statistic(device, "allocation", "allocated") for device in range(torch_module().cuda.device_count()))


class History:
    """The caller holds the recorder's lock."""

    def __init__(self, log: Log) -> None:
        self.marks = Marks(0)
        self.undumped_failure = False
        self._log = log
        self._recording = False
        self._failure_dumps = 0
        self._next_failure_dump = 0.0
        self._allocations_at_dump = 0
        self._allocations_at_failure: int | None = None

    def begin(self, see_oom: Callable[[int, int, int, int], None]) -> None:
        torch, settings = torch_module(), self._log.settings
        record = functools.partial(
            torch.cuda.memory._record_memory_history, max_entries=settings.max_entries, stacks=settings.stacks
        )
        try:
            record(global_record_annotations=True)
        except TypeError:  # older releases keep the annotations of this thread only
            record()
        self._recording = True
        torch._C._cuda_attach_out_of_memory_observer(see_oom)
        self.marks = Marks(max(1000, settings.max_entries // 10))

    def add_failure(self, dump: Callable[[str], None]) -> None:
        self.undumped_failure = True
        self._allocations_at_failure = _count_allocations()
        # A loop that survives many failures spends at most a tenth of its time on dumps.
        if self._failure_dumps < 3 or time.monotonic() >= self._next_failure_dump:
            began = time.monotonic()
            dump("failure")
            self._failure_dumps += 1
            self._next_failure_dump = time.monotonic() + 9 * (time.monotonic() - began)

    def ends_in_failure(self) -> bool:
        return self._allocations_at_failure is not None and self._allocations_at_failure == _count_allocations()

    def dump(self, reason: str) -> None:
        if not self._recording:
            return
        allocations = _count_allocations()
        if allocations == self._allocations_at_dump and not self.undumped_failure:
            return
        collecting = gc.isenabled()
        gc.disable()  # it would walk the snapshot's dicts again and again
        try:
            self._write_snapshot(reason)
        finally:
            if collecting:
                gc.enable()
        self._allocations_at_dump, self.undumped_failure = allocations, False

    def _write_snapshot(self, reason: str) -> None:
        folder = self._log.claim_folder()
        card = self._log.find_card()
        self._log.flush()
        snapshot = torch_module().cuda.memory._snapshot()
        if "external_annotations" in snapshot:
            snapshot["external_annotations"] = self.marks.merged_with(snapshot["external_annotations"])
        capacity = card.capacity if card else None
        snapshot["highwater_recorder"] = dict(
            format=FORMAT, rank=self._log.rank, reason=reason, capacity_bytes=capacity
        )
        try:
            add_names(snapshot)
        finally:  # even if the script's handler of a signal raises
            self._store(folder, snapshot)

    def _store(self, folder: RankFolder, snapshot: dict[str, Any]) -> None:
        if self.undumped_failure:
            folder.replace("oom.pickle", snapshot, keep_first_as="oom-first.pickle")
            (folder.path / "snapshot.pickle").unlink(missing_ok=True)
            return
        # What led up to a failure is in oom.pickle, and would otherwise be counted twice.
        for trace in snapshot["device_traces"] if (folder.path / "oom.pickle").exists() else ():
            del trace[:max((i + 1 for i, event in enumerate(trace) if event["action"] == "oom"), default=0)]
        folder.replace("snapshot.pickle", snapshot)
