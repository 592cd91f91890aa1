# SPDX-License-Identifier: MIT
# Copyright (c) 2026 The Highwater contributors
"""Tells failures from probes: cuDNN's search asks for workspaces that are too large, and catches the OOM."""

from __future__ import annotations

from typing import Callable

from ._history import History
from ._log import Log


class Probes:
    """An OOM within a pass is in doubt until the pass goes on or fails. The caller holds the recorder's lock."""

    def __init__(self, log: Log, history: History, dump: Callable[[str], None], fail_step: Callable[[], None]) -> None:
        self.device_in_doubt: int | None = None
        self._log, self._history, self._dump, self._fail_step = log, history, dump, fail_step
        self._survived = 0  # in this pass

    def add_oom(self, device: int, in_pass: bool) -> None:
        if in_pass:
            self.device_in_doubt = device
        else:
            self._fail_step()
        self._history.add_failure(self._dump, may_be_probe=in_pass)

    def settle(self, survived: bool) -> None:
        device, self.device_in_doubt = self.device_in_doubt, None
        if device is not None and survived:
            self._survived += 1
            self._log.drop_oom()
            self._history.withdraw_failure(device)
        elif device is not None:
            self._fail_step()
            self._history.confirm_failure(self._dump)

    def end_pass(self, survived: bool) -> None:
        self.settle(survived)
        count, self._survived = self._survived, 0
        if count and survived and self._log.admit_failure():
            self._log.add(f"the pass went on after {count} refused requests")
