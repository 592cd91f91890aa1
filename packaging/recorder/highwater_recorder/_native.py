# SPDX-License-Identifier: MIT
# Copyright (c) 2026 The Highwater contributors
"""The system's side of signals, which Python's signal module does not reach."""

from __future__ import annotations

import contextlib
import functools
import os
import signal
import sys
from typing import Any, Callable, Iterator

# Linux's layout of struct sigaction, in words, and its flags.
_FLAGS, _INT_MASK = 17, 0xFFFFFFFF
_SA_RESTORER, _SA_RESETHAND = 0x04000000, 0x80000000
_MARK = 1  # SA_NOCLDSTOP means nothing for these signals, so it tells the recorder's action from a library's
_ONCE = _SA_RESETHAND | _MARK
_IS_LINUX = sys.platform == "linux" and sys.maxsize > 1 << 32


@functools.lru_cache(maxsize=None)
def _library(name: str | None = None) -> Any:
    import ctypes

    return ctypes.PyDLL(name)


def sigaction(number: int, action: Any = None) -> Any:
    """Returns the system's action for a signal, and sets it if one is given. Its first item is the native handler.

    Python's own table knows nothing of what faulthandler or a library has installed.
    """
    import ctypes

    previous = (ctypes.c_size_t * 32)()
    _library().sigaction(int(number), action, previous)
    return previous


@contextlib.contextmanager
def termination_ignored() -> Iterator[None]:
    """A program that is started meanwhile ignores SIGTERM too."""
    ignore = sigaction(signal.SIGTERM)
    ignore[0] = signal.SIG_IGN
    previous = sigaction(signal.SIGTERM, ignore)
    try:
        yield
    finally:
        sigaction(signal.SIGTERM, previous)


def kill_by_default(number: int) -> None:
    """Unlike signal.signal, this works on any thread."""
    action = sigaction(number)
    action[0] = signal.SIG_DFL
    sigaction(number, action)
    os.kill(os.getpid(), number)


def handle_once(number: int) -> Callable[[], bool]:
    """Has the system restore the default when the signal arrives. Returns a test of whether it has.

    Any thread can see that, whoever holds the wakeup descriptor.
    """
    if not _IS_LINUX:
        return lambda: False
    armed = sigaction(number)
    armed[_FLAGS] |= _ONCE
    sigaction(number, armed)

    def has_arrived() -> bool:
        action = sigaction(number)
        flags = action[_FLAGS] & _INT_MASK
        # A library that restores the default sets its own flags. Linux keeps ours, and gVisor clears even libc's.
        return not action[0] and bool(flags & _ONCE == _ONCE or (not flags and armed[_FLAGS] & _SA_RESTORER))

    return has_arrived


def mark_faulthandler(number: int) -> Callable[[], bool]:
    """The same test for faulthandler, which installs itself anew once it has passed a signal on."""
    if not _IS_LINUX:
        return lambda: False
    action = sigaction(number)
    action[_FLAGS] &= ~_MARK
    unmarked = action[0], action[_FLAGS] & _INT_MASK
    action[_FLAGS] |= _MARK
    sigaction(number, action)
    return lambda: ((now := sigaction(number))[0], now[_FLAGS] & _INT_MASK) == unmarked


def send_after(number: int, seconds: int) -> None:
    """Has the system send the signal after a time, and then again and again.

    No Python thread could, since a dump that waits for the allocator's lock holds the interpreter's.
    """
    import ctypes

    with contextlib.suppress(OSError, AttributeError):
        if _IS_LINUX:
            timers, timer = _library("librt.so.1"), ctypes.c_void_p()
            event, times = (ctypes.c_int * 16)(0, 0, number), (ctypes.c_long * 4)(0, 50_000_000, seconds, 0)
            if timers.timer_create(1, event, ctypes.byref(timer)) == 0:  # CLOCK_MONOTONIC
                timers.timer_settime(timer, 0, times, None)
