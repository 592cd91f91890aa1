# SPDX-License-Identifier: MIT
# Copyright (c) 2026 The Highwater contributors
"""A rank's recorder.log."""

from __future__ import annotations

import os
import re
import sys
import time
from datetime import datetime

from ._folder import FORMAT, RankFolder
from ._harmless import harmless
from ._pytorch import Card, rank_and_world, statistic, torch_module
from ._settings import Settings

_FAILURES_ALL_LOGGED = 1000


class Log:
    """It opens the rank's folder, and finds the card that the readings are of. The caller holds the recorder's lock."""

    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.has_cuda = False  # CUDA is initialised
        self.folder: RankFolder | None = None
        self.rank = 0
        self._lines: list[str] = []  # not yet written
        self._card: Card | None = None
        self._unlogged_oom = ""
        self._failures = 0
        self._next_failure = 0.0

    def claim_folder(self) -> RankFolder:
        """As late as possible, since a Ray actor may learn its rank long after it starts."""
        if self.folder is None:
            self.rank, world = rank_and_world()
            self.folder = RankFolder(self.settings.folder, self.rank, world)
            version = getattr(torch_module(), "__version__", "unknown")
            header = [
                f"recorder format {FORMAT}, rank {self.rank}, process {os.getpid()}, PyTorch {version}, "
                f"{self.settings.max_entries} entries, {self.settings.stacks} stacks"
            ]
            if 1 < world < sys.maxsize:
                header.append(f"the job has {world} ranks")
            for name, value in sorted(os.environ.items()):
                if re.fullmatch(r"PYTORCH_\w*ALLOC_CONF", name) and value:
                    header.append(f"{name}={value.replace(' ', '')}")
            self.folder.append("recorder.log", "".join(f"highwater: {line}\n" for line in header))
        return self.folder

    def add(self, text: str) -> None:
        self._lines.append(f"{datetime.now().isoformat(' ', 'microseconds')} highwater: {text}\n")

    def add_plain(self, text: str) -> None:
        self._lines.append(text)

    def flush(self) -> None:
        if self._lines:
            text, self._lines = "".join(self._lines), []
            with harmless:
                self.claim_folder().append("recorder.log", text)

    def find_card(self, index: int | None = None) -> Card | None:
        if self.has_cuda and (self._card is None or index not in (None, self._card.index)):
            with harmless:
                index = Card.in_use() if index is None else index
                if index is not None:
                    self._card = Card(index)
                    self.add(f"card {index} is {self._card.name} | capacity_bytes {self._card.capacity}")
        return self._card

    def hold_oom(self, device: int, requested: int, allowed: int, free: int) -> None:
        """Keeps a line on the allocator's failure, in case the script catches the exception."""
        with harmless:
            if (card := self.find_card(device)) is not None:
                allocated, reserved = statistic(device, "allocated_bytes"), statistic(device, "reserved_bytes")
                cap = f"{allowed} bytes allowed; " if allowed < card.capacity else ""
                self._unlogged_oom = (
                    f"caught: CUDA out of memory. Tried to allocate {requested} bytes. GPU {device} has a total "
                    f"capacity of {card.capacity} bytes of which {free} bytes is free. {cap}Of the allocated "
                    f"memory {allocated} bytes is allocated by PyTorch, and {reserved - allocated} bytes is "
                    "reserved by PyTorch but unallocated."
                )

    def drop_oom(self) -> None:
        self._unlogged_oom = ""

    def add_caught_oom(self) -> None:
        """PyTorch's own message says more, so this one is only for an exception that never came by."""
        if self._unlogged_oom:
            text, self._unlogged_oom = self._unlogged_oom, ""
            if self.admit_failure():
                self.add(text)

    def add_error(self, traceback: str, about_memory: bool) -> None:
        if about_memory and (card := self.find_card()) is not None and (free := card.free()) is not None:
            self.add(f"failure | device_used_bytes {card.capacity - free}")
        self.add_plain(traceback)
        self.flush()

    def admit_failure(self) -> bool:
        """A loop that retries for ever must not fill the disk, so after many failures it gets one a second."""
        if self._failures >= _FAILURES_ALL_LOGGED and time.monotonic() < self._next_failure:
            return False
        self._failures, self._next_failure = self._failures + 1, time.monotonic() + 1
        return True
