# SPDX-License-Identifier: MIT
# Copyright (c) 2026 The Highwater contributors
"""Dumps on a signal, unseen by the script."""

from __future__ import annotations

import contextlib
import faulthandler
import functools
import os
import select
import signal
import sys
import threading
import time
import types
from typing import Any, Callable, Iterator

from ._harmless import harmless, relay_code
from ._native import handle_once, kill_by_default, mark_faulthandler, send_after, sigaction


class Signals:
    """Runs the script's handler of a signal and then dumps, or dumps and then takes the default action.

    Lightning and others install a handler only where they see none. So the signal module is made to show, and to
    change, what would be there without the recorder.
    """

    _MAIN_THREAD_SECONDS = 1.0
    _POLL_MILLISECONDS = 100
    _DUMP_SECONDS = 10  # the longest that a dump may put off a fatal signal

    def __init__(self, dump: Callable[[str], None], say_stopped: Callable[[int], None]) -> None:
        self._dump, self._say_stopped = dump, say_stopped
        # The signal module looks these up on each call, however its own functions were imported.
        self._module: Any = sys.modules["_signal"]
        self._real_signal, self._real_getsignal = self._module.signal, self._module.getsignal
        self._handlers: dict[int, Any] = {}  # as the script sees them
        self._relays: set[int] = set()  # native handlers that pass a signal on only for its default action
        self._python_handler = 0  # the native one, which only notes a signal for the main thread
        self._arrivals: dict[int, list[Callable[[], bool]]] = {}  # tests of whether a fatal signal has come
        self._dying_of: set[int] = set()
        self._pipe: tuple[int, int] | None = None
        self._installed = False
        self._holder: int | None = None
        self._deferred: list[int] = []
        self._taken: set[int] = set()
        self._handled: set[int] = set()

    def install(self) -> None:
        if self._installed or os.name != "posix" or threading.current_thread() is not threading.main_thread():
            return
        self._installed = True
        for number in (signal.SIGTERM, signal.SIGHUP, signal.SIGUSR2):
            handler = self._handlers[number] = self._real_getsignal(number)
            if callable(handler):
                self._set_in_python_only(number, self._handle)
            elif handler == signal.SIG_DFL and not sigaction(number)[0]:
                self._set(number, handler)
        self._module.signal, self._module.getsignal = self._set, self._get
        self._watch_faulthandler()
        self._watch_forks()
        self._start_watching()

    def uninstall(self) -> None:
        with harmless:
            self._arrivals.clear()
            while self._handlers:
                number, handler = self._handlers.popitem()
                if self._real_getsignal(number) != self._handle:
                    continue
                if callable(handler) or sigaction(number)[0] not in (signal.SIG_DFL, *self._relays):
                    self._set_in_python_only(number, handler)
                else:
                    self._real_signal(number, handler)
            if self._pipe is not None:
                (reader, writer), self._pipe = self._pipe, None
                if (other := signal.set_wakeup_fd(-1)) != writer:
                    signal.set_wakeup_fd(other)
                os.close(reader)
                os.close(writer)

    def _get(self, number: int) -> Any:
        handler = self._real_getsignal(number)
        return self._handlers[number] if handler == self._handle else handler

    def _set(self, number: int, handler: Any) -> Any:
        if number not in self._handlers:
            return self._real_signal(number, handler)
        previous = self._get(number)
        if callable(handler) or handler == signal.SIG_DFL:
            self._real_signal(number, self._handle)
            self._python_handler = sigaction(number)[0]
            self._relays.add(self._python_handler)
        else:
            self._real_signal(number, handler)
        self._handlers[number] = handler
        self._arrivals[number] = [handle_once(number)] if self._is_fatal(number) else []
        return previous

    def _set_in_python_only(self, number: int, handler: Any) -> None:
        action = sigaction(number)
        self._real_signal(number, handler)
        sigaction(number, action)

    def _watch_faulthandler(self) -> None:
        register = faulthandler.register

        @functools.wraps(register)
        def register_and_note(signum: int, *args: Any, **kwargs: Any) -> None:
            tests = self._arrivals.pop(signum, [])[:1]
            try:
                before = sigaction(signum)[0] if tests else None
                register(signum, *args, **kwargs)
                self._relays.add(sigaction(signum)[0])
                if before in self._relays:
                    tests.append(mark_faulthandler(signum))
            finally:
                self._arrivals[signum] = tests

        faulthandler.register = register_and_note

    def _watch_forks(self) -> None:
        """A signal to a child that still has the recorder's handler would be lost, and be taken for the parent's."""
        blocked = threading.local()

        def block() -> None:
            numbers = {number for number, handler in self._handlers.items() if handler == signal.SIG_DFL}
            blocked.numbers = numbers - signal.pthread_sigmask(signal.SIG_BLOCK, numbers)

        def unblock() -> None:
            signal.pthread_sigmask(signal.SIG_UNBLOCK, vars(blocked).pop("numbers", ()))

        # A child runs its hooks in order, so uninstall() comes first.
        os.register_at_fork(before=block, after_in_parent=unblock, after_in_child=unblock)

    def _start_watching(self) -> None:
        """A process has one wakeup descriptor, which the recorder holds only while no event loop wants it."""
        reader, writer = self._pipe = os.pipe()
        os.set_blocking(writer, False)
        real_set = signal.set_wakeup_fd

        @functools.wraps(real_set)
        def set_wakeup_fd(fd: int, **options: Any) -> int:
            if self._pipe is None:
                return real_set(fd, **options)
            previous = real_set(writer, warn_on_full_buffer=False) if fd == -1 else real_set(fd, **options)
            if previous == writer:
                return -1
            self._taken.clear()  # the watcher was not told of these
            return previous

        if (other := set_wakeup_fd(-1)) != -1:
            real_set(other)
            os.set_blocking(reader, False)
            with contextlib.suppress(OSError):
                os.write(other, os.read(reader, 64))  # what arrived between the two calls
            os.set_blocking(reader, True)
        signal.set_wakeup_fd = set_wakeup_fd
        threading.Thread(target=self._watch, args=(reader,), name="highwater_recorder", daemon=True).start()

    @contextlib.contextmanager
    def held(self) -> Iterator[None]:
        """A default action that interrupts a dump on its own thread cannot wait for it, so it is taken afterwards."""
        self._holder = threading.get_ident()
        try:
            yield
        finally:
            self._holder = None
            while self._deferred:
                self._dump_and_take_default(self._deferred.pop(0))

    def _handle(self, number: int, frame: types.FrameType | None) -> None:
        self._taken.add(number)
        handler, dumping = self._handlers.get(number), self._holder == threading.get_ident()
        if callable(handler):
            self._handled.add(number)
            try:
                handler(number, frame)  # first, since a dump could outlast the scheduler's grace
            finally:
                if not dumping:
                    self._dump(signal.Signals(number).name)
        elif dumping:
            self._set_deadline(number)
            self._deferred.append(number)
        else:
            self._dump_and_take_default(number)

    def _is_fatal(self, number: int) -> bool:
        # SIGUSR2 only asks for a dump, unless the script has handled it and now raises it again in order to end.
        if self._handlers.get(number) != signal.SIG_DFL or (number == signal.SIGUSR2 and number not in self._handled):
            return False
        # A container's first process is immune. A library's handler may call the one that it replaced, as a courtesy.
        return os.getpid() != 1 and sigaction(number)[0] in (signal.SIG_DFL, *self._relays)

    def _set_deadline(self, number: int) -> None:
        if number not in self._dying_of and self._is_fatal(number):
            self._dying_of.add(number)
            send_after(number, self._DUMP_SECONDS)
            # Slurm and torchrun may each send the signal, so one more is borne.
            action = sigaction(number)
            action[0] = self._python_handler
            sigaction(number, action)
            handle_once(number)

    def _dump_and_take_default(self, number: int) -> None:
        self._set_deadline(number)
        try:
            self._dump(signal.Signals(number).name)
            if number in self._dying_of:
                self._say_stopped(number)
        finally:  # even if the script's handler of another signal raises
            if number in self._dying_of:
                kill_by_default(number)

    def _watch(self, reader: int) -> None:
        """Python runs handlers on the main thread, which may wait in a collective for a rank that has died."""
        pipe = select.poll()
        pipe.register(reader, select.POLLIN)
        due: dict[int, float] = {}  # when the main thread has had its chance
        with harmless:
            while True:
                for number in os.read(reader, 64) if pipe.poll(self._POLL_MILLISECONDS) else ():
                    if number in self._handlers:
                        due.setdefault(number, time.monotonic() + self._MAIN_THREAD_SECONDS)
                for number, tests in self._arrivals.copy().items():
                    # The main thread may be changing the action, and then replaces the tests.
                    if any(test() for test in tests) and self._arrivals.get(number) is tests:
                        self._dump_and_take_default(number)
                for number in [number for number in due if due[number] <= time.monotonic()]:
                    del due[number]
                    if number not in self._taken:
                        self._dump_and_take_default(number)
                    self._taken.discard(number)


relay_code.add(Signals._handle.__code__)
