# SPDX-License-Identifier: MIT
# Copyright (c) 2026 The Highwater contributors
"""The allocator's history, and the snapshots of it."""

from __future__ import annotations

import collections
import functools
import gc
import time
from typing import Any, Callable, NamedTuple

from ._facts import Facts
from ._folder import FORMAT, RankFolder
from ._imports import after_import
from ._log import Log
from ._marks import Marks
from ._names import add_names
from ._pytorch import statistic, torch_module


def _count_allocations() -> int:
    return sum(statistic(device, "allocation", "allocated") for device in range(torch_module().cuda.device_count()))


def _keep_settings_from(cycles: Any) -> None:
    """warn_tensor_cycles() would restart the history with C++ stacks, which can take minutes to dump."""
    observe, memory = cycles.observe_tensor_cycles, torch_module().cuda.memory

    @functools.wraps(observe)
    def observe_tensor_cycles(*args: Any, **kwargs: Any) -> Any:
        record, memory._record_memory_history = memory._record_memory_history, lambda *args, **kwargs: None
        try:
            return observe(*args, **kwargs)
        finally:
            memory._record_memory_history = record

    cycles.observe_tensor_cycles = observe_tensor_cycles


class _Failures(NamedTuple):
    undumped: bool = False
    allocations: int | None = None  # at the latest
    dumps: int = 0
    next_dump: float = 0.0


class History:
    """The caller holds the recorder's lock."""

    def __init__(self, log: Log) -> None:
        self.marks = Marks(0)
        self.facts = Facts()
        self._log = log
        self._recording = False
        self._failures = _Failures()
        self._before_probe: _Failures | None = None
        self._probes: collections.Counter[int] = collections.Counter()  # by device, since the latest failure
        self._has_probed = False  # from then on, an OOM in a pass is dumped only when its exception shows
        self._allocations_at_dump = 0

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
        after_import("torch.utils.viz._cycles", _keep_settings_from)

    def add_failure(self, dump: Callable[[str], None], may_be_probe: bool = False) -> None:
        """If it may be a probe, either withdraw_failure() or confirm_failure() follows."""
        self._before_probe = self._failures if may_be_probe else None
        self._failures = self._failures._replace(undumped=True, allocations=_count_allocations())
        if not may_be_probe:
            self._probes.clear()
        if not (may_be_probe and self._has_probed):
            self._dump_failure(dump)

    def _dump_failure(self, dump: Callable[[str], None]) -> None:
        # A loop that survives many failures spends at most a tenth of its time on dumps.
        if self._failures.dumps < 3 or time.monotonic() >= self._failures.next_dump:
            began = time.monotonic()
            dump("failure")
            next_dump = time.monotonic() + 9 * (time.monotonic() - began)
            self._failures = self._failures._replace(dumps=self._failures.dumps + 1, next_dump=next_dump)

    def withdraw_failure(self, device: int) -> None:
        if self._before_probe is not None:
            self._failures, self._before_probe = self._before_probe, None
            self._has_probed, self._allocations_at_dump = True, -1
            self._probes[device] += 1
            if self._log.folder is not None:
                self._log.folder.roll_back()

    def confirm_failure(self, dump: Callable[[str], None]) -> None:
        self._before_probe = None
        self._probes.clear()
        if self._log.folder is not None:
            self._log.folder.drop_backups()
        if self._has_probed and self.undumped_failure:
            self._dump_failure(dump)

    def count_events(self) -> int:
        """About as many as a snapshot would have."""
        return min(3 * _count_allocations(), self._log.settings.max_entries)

    @property
    def undumped_failure(self) -> bool:
        return self._failures.undumped

    def ends_in_failure(self) -> bool:
        return self._failures.allocations is not None and self._failures.allocations == _count_allocations()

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
        self._allocations_at_dump, self._failures = allocations, self._failures._replace(undumped=False)

    def _write_snapshot(self, reason: str) -> None:
        folder = self._log.claim_folder()
        card = self._log.find_card()
        self._log.flush()
        snapshot = torch_module().cuda.memory._snapshot()
        clock = Marks.clock_of(snapshot.get("external_annotations", []))
        if "external_annotations" in snapshot:
            snapshot["external_annotations"] = self.marks.merged_with(snapshot["external_annotations"])
        capacity = card.capacity if card else None
        snapshot["highwater_recorder"] = dict(
            format=FORMAT, rank=self._log.rank, reason=reason, capacity_bytes=capacity
        )
        try:
            self.facts.add_to(snapshot, clock, optimizers=add_names(snapshot))
        finally:  # even if the script's handler of a signal raises
            self._store(folder, snapshot)

    def _store(self, folder: RankFolder, snapshot: dict[str, Any]) -> None:
        if self.undumped_failure:
            if self._before_probe is not None:
                folder.back_up("oom.pickle", "oom-first.pickle", "snapshot.pickle")
            folder.replace("oom.pickle", snapshot, keep_first_as="oom-first.pickle")
            (folder.path / "snapshot.pickle").unlink(missing_ok=True)
            return
        # What led up to a failure is in oom.pickle, and would otherwise be counted twice.
        for device, trace in enumerate(snapshot["device_traces"] if (folder.path / "oom.pickle").exists() else ()):
            ends = [i + 1 for i, event in enumerate(trace) if event["action"] == "oom"]
            if (failures := len(ends) - self._probes[device]) > 0:
                del trace[:ends[failures - 1]]
        folder.replace("snapshot.pickle", snapshot)
