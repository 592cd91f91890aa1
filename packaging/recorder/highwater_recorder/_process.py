# SPDX-License-Identifier: MIT
# Copyright (c) 2026 The Highwater contributors
"""The recorder of one process: its steps, phases and failures."""

from __future__ import annotations

import atexit
import os
import signal
import sys
import threading
import traceback
from typing import Callable, Iterable, SupportsIndex

from ._calls import CallWatch
from ._errors import is_memory_error, watch_errors
from ._guard import Guard
from ._harmless import Harmless, harmless, warn_once
from ._history import History
from ._imports import after_import
from ._log import Log
from ._probes import Probes
from ._pytorch import torch_module
from ._readings import Readings
from ._risk import RiskWarning
from ._samples import as_ids, as_lengths, samples_row
from ._schedule import FIRST_STEP, Schedule
from ._settings import Settings
from ._signals import Signals
from ._verdict import Verdict

_MOST_LOOSE_MARKS = 64


class Recorder:
    def __init__(self, settings: Settings) -> None:
        self._log = Log(settings)
        self._history = History(self._log)
        self._probes = Probes(self._log, self._history, self.dump, self._fail_step)
        self._calls = CallWatch(self._history.facts.passes, self._see_outcome)
        self._signals = Signals(self.dump, self._say_stopped)
        self._verdict = Verdict(settings.folder)
        self._readings = Readings(self._log)
        self._schedule = Schedule(self._dump_and_learn, self._history.count_events)
        self._risk = RiskWarning()
        self.guard = Guard(self._readings, self._dump_and_learn)
        self._lock = threading.RLock()
        self._stopped = False
        self._is_numbered = False  # by the script. Otherwise, a step ends with the optimizer's.
        self._counted = 0
        self._told_guarded = False
        self._has_gradients = False  # since the optimizer's latest step
        self._has_samples = False  # in this step
        self._split_lengths: list[int] = []  # in this step
        self._step: int | None = None
        self._step_failed = False
        self._in_backward = False
        self._open_phases: list[str] = []
        self._last_phase = ""

    def configure(self, settings: Settings) -> None:
        if not self._log.has_cuda:
            if self._log.folder is None and settings.folder != self._log.settings.folder:
                self._verdict = Verdict(settings.folder)
            self._log.settings = settings

    def install(self, watch_phases: Callable[[], None]) -> None:
        atexit.register(self._finish)
        if hasattr(os, "register_at_fork"):
            os.register_at_fork(after_in_child=self._leave_to_parent)
        after_import("torch", lambda torch: torch.cuda._lazy_call(lambda: self._begin(watch_phases)))

    def _begin(self, watch_phases: Callable[[], None]) -> None:
        """Runs inside PyTorch's initialisation of CUDA, before the first allocation."""
        self._log.has_cuda = True
        with harmless:
            watch_errors(self.see_error)
            self._signals.install()
            self._history.begin(self._see_oom)
            if self._step is not None:
                self._history.marks.add("START", f"step {self._step}")
                self._history.marks.tie()
            watch_phases()
            self._calls.install()

    def _leave_to_parent(self) -> None:
        self._lock = threading.RLock()
        self._stopped = self._stopped or self._log.has_cuda or self._log.folder is not None
        self._signals.uninstall()
        self._calls.uninstall()
        self._risk.leave_to_parent()
        self.guard.source.leave_to_parent()
        if self._log.folder is not None:
            self._log.folder.close()

    def _is_active(self) -> bool:
        torch = torch_module()
        # Unlike is_available(), device_count() leaves CUDA usable in a forked child.
        if not self._log.has_cuda and not self._stopped and torch is not None and torch.cuda.device_count() == 0:
            self._stopped = True
            warn_once("gpu", "there is no CUDA device, so nothing is recorded")
        return not self._stopped

    def _flush(self) -> None:
        with harmless:
            self._history.marks.tie()
        self._log.flush()

    def begin_step(self, number: int) -> None:
        with self._lock:
            if number == self._step or not self._is_active():
                return
            if self._counted and not self._is_numbered:
                self._log.add_plain("highwater: the script numbers its steps\n")
            self._is_numbered = True
            if self._end_step():
                self._between_steps()
            self._step, self._step_failed, self._last_phase = number, False, ""
            self._log.add(f"start step {number}")
            self._history.marks.add("START", f"step {number}")
            self._flush()
            if self._log.has_cuda:
                self._signals.install()  # CUDA may have been initialised off the main thread

    def _end_step(self) -> bool:
        """Returns whether a step has ended well."""
        self._log.add_caught_oom()
        if self._step is None:
            return False
        self._history.marks.add("END", f"step {self._step}")
        number, self._step = self._step, None
        return not self._step_failed and self._log_end_of(number)

    def _log_end_of(self, step: int) -> bool:
        if figures := self._readings.after_step():
            if self._split_lengths and not self._has_samples:
                figures += f" | max_len {max(self._split_lengths)} | tokens {sum(self._split_lengths)}"
            self._log.add(f"end step {step}{figures}")
        self._has_samples, self._split_lengths = False, []
        return bool(figures)

    def _count_step(self) -> None:
        if not self._counted:
            self._log.add_plain("highwater: the optimizer's steps are counted\n")
        self._counted += 1
        if self._log_end_of(self._counted):
            self._flush()
            self._between_steps()

    def _between_steps(self) -> None:
        with harmless:
            self._schedule.end_step()
        with Harmless("there is no warning of a risk"):
            if self._schedule.steps == FIRST_STEP:
                self._risk.begin(self._log.claim_folder().path, self._log.rank)
            self._risk.poll()
        if self._readings.available is not None:
            self.guard.source.check_against(self._readings.available, self._readings.held)

    def _dump_and_learn(self) -> None:
        self.dump("schedule")
        if self.guard.has_batches:
            self.guard.source.learn(self._log.claim_folder().path, self._readings.held)

    def add_samples(self, ids: Iterable[object] | None, lengths: Iterable[SupportsIndex] | None) -> None:
        if self._stopped or self._step is None or (ids is None and lengths is None):
            return
        if lengths is None:
            return warn_once("samples", "ids without lengths are not recorded")
        counts = as_lengths(lengths)
        names = as_ids(ids, len(counts))
        with self._lock:
            self._has_samples = True
            self._log.claim_folder().append("samples.jsonl", samples_row(self._step, counts, names))
            self.guard.warn_of(self._step, counts, names)

    def see_split(self, lengths: list[int]) -> None:
        with self._lock:
            if self._log.has_cuda and not self._stopped:
                self._split_lengths += lengths
                if not self._told_guarded and self.guard.source.current() is not None:
                    self._told_guarded = True
                    self._log.add_plain("highwater_splits_batches=True\n")

    def add_plan(self, steps: int) -> None:
        with self._lock:
            if steps > 0 and self._is_active():
                self._log.add_plain(f"highwater: the job plans {steps} steps\n")

    def add_settings(self, settings: dict[str, object]) -> None:
        with self._lock:
            if self._is_active():
                self._log.add_plain("".join(f"{name}={value}\n" for name, value in settings.items()))

    def enter_phase(self, name: str) -> None:
        with self._lock:
            if self._is_active():
                self._log.add_caught_oom()
                self._open_phases.append(name)
                self._history.marks.add("START", f"phase {name}")
                self._log.add_plain(f"highwater: enter {name}\n")
                self._log.flush()  # the phase is known even if the process is killed in it

    def leave_phase(self, name: str) -> None:
        with self._lock:
            if name in self._open_phases and not self._stopped:
                self._open_phases.remove(name)
                self._history.marks.add("END", f"phase {name}")
                self._end_phase("leave", name)
                self._log.flush()

    def end_stretch(self, name: str) -> None:
        """Names what has run since the last mark. Only its end tells what it was."""
        with harmless, self._lock:
            if name != self._last_phase and name not in self._open_phases and self._log.has_cuda and not self._stopped:
                self._history.marks.add_stretch(f"phase {name}")
                self._end_phase("after", name)

    def end_optimizer(self, optimizer: object) -> None:
        self.end_stretch("optimizer")
        with harmless:
            self._history.facts.see_step(optimizer)
        with harmless, self._lock:
            if self._has_gradients and not self._is_numbered and not self._stopped:
                self._count_step()
            self._has_gradients = False

    def _end_phase(self, verb: str, name: str) -> None:
        self._log.add_caught_oom()
        self._last_phase = name
        self._log.add_plain(f"highwater: {verb} {name}{self._readings.after_phase(name)}\n")
        if len(self._history.marks.loose) >= _MOST_LOOSE_MARKS:  # the script may never call step()
            self._flush()

    def _see_oom(self, device: int, requested: int, allowed: int, free: int) -> None:
        """Dumps before the exception exists: nothing has been freed yet, and no launcher has seen a rank fail."""
        with harmless, self._lock:
            if self._stopped:
                return
            in_pass = self._in_backward or self._calls.await_outcome()
            self._probes.settle(survived=in_pass)
            self._log.add_caught_oom()
            self._log.hold_oom(device, requested, allowed, free)
            self._probes.add_oom(device, in_pass)

    def begin_backward(self) -> None:
        self.end_stretch("forward")
        self._in_backward = True

    def end_backward(self, error: BaseException | None) -> None:
        self._in_backward = False
        self._see_outcome(error)
        if error is None:
            self._has_gradients = True
            self.guard.end_backward()
            self.end_stretch("backward")
        else:
            self.see_error(error)

    def _see_outcome(self, error: BaseException | None) -> None:
        if self._probes.device_in_doubt is not None:
            with harmless, self._lock:
                self._probes.end_pass(survived=not is_memory_error(error))

    def _fail_step(self) -> None:
        self._step_failed = True

    def see_error(self, error: BaseException | None, fatal: bool = False, last_chance: bool = False) -> None:
        with harmless, self._lock:
            if self._stopped or not self._log.has_cuda or not isinstance(error, Exception):
                return
            about_memory = is_memory_error(error)
            if about_memory:
                self._probes.settle(survived=False)
            # The exception is flagged and not kept, since its traceback holds the step's tensors.
            if (about_memory or fatal) and not vars(error).get("_highwater_logged"):
                self._step_failed = True
                text = "".join(traceback.format_exception(type(error), error, error.__traceback__))
                from_allocator = "out of memory. Tried" in text
                if from_allocator:
                    self._log.drop_oom()
                self._log.add_caught_oom()
                if fatal or self._log.admit_failure():
                    vars(error)["_highwater_logged"] = True
                    self._log.add_error(text, about_memory)
                if about_memory and not from_allocator:
                    self._history.add_failure(self.dump)
            if self._history.undumped_failure and (fatal or last_chance):
                self.dump("failure")

    def dump(self, reason: str) -> None:
        with harmless, self._lock, self._signals.held():
            if self._stopped:
                return
            if reason != "failure":
                self._log.add_caught_oom()
            self._flush()
            self._history.dump(reason)

    def _say_stopped(self, number: int) -> None:
        with harmless, self._lock:
            if not self._stopped and self._log.folder is not None:
                self._log.add_plain(f"highwater: the job is stopped by signal {int(number)}\n")
                self._log.flush()

    def _finish(self) -> None:
        # The script may have replaced sys.excepthook.
        error = None if hasattr(sys, "ps1") else getattr(sys, "last_value", None)
        with harmless, self._lock:
            self._risk.stop()
            self.guard.source.stop()
            if self._is_active():
                self._probes.settle(survived=False)
                self.see_error(error, fatal=True)
                self._end_step()
                self.dump("exit")
                if isinstance(error, KeyboardInterrupt):
                    self._say_stopped(signal.SIGINT)
                if error is None and self._log.folder is not None and not self._history.ends_in_failure():
                    self._log.add("the job ended")
                    self._log.flush()
        with Harmless("there is no verdict"):
            if self._stopped or not self._log.has_cuda or self._log.folder is None:
                return
            # Hydra and torch.multiprocessing catch the error and then exit, with a status that cannot be seen here.
            out_of_memory = self._history.ends_in_failure() or is_memory_error(error) or isinstance(error, MemoryError)
            if out_of_memory or isinstance(error, Exception):
                self._verdict.tell(self._log.folder.path, out_of_memory)
