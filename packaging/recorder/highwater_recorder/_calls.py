# SPDX-License-Identifier: MIT
# Copyright (c) 2026 The Highwater contributors
"""Watches the calls of modules and of compiled functions, through sys.monitoring (Python 3.12).

A hook or a wrapper would be traced by torch.compile, be copied and saved with the model, and show in every stack.
These events are Python's own, so the model and the code that runs stay as they were.
"""

from __future__ import annotations

import sys
import threading
from types import CodeType, FrameType
from typing import Any, Callable

from ._harmless import warn_once
from ._imports import after_import
from ._passes import Pass, Passes
from ._pytorch import torch_module
from ._uncompiled import never_compile, uncompiled

_FREE_TOOLS = 4, 3  # Python keeps the others for debuggers, coverage, profilers and optimizers
_monitoring: Any = getattr(sys, "monitoring", None)


class _Thread(threading.local):
    open: Pass | None = None
    frame = 0  # the id of its frame. The frame itself would keep the inputs alive.


class CallWatch:
    """`see_outcome` is told how a call ends, with its exception or None, after `await_outcome()`."""

    def __init__(self, passes: Passes, see_outcome: Callable[[BaseException | None], None]) -> None:
        self._passes, self._see_outcome = passes, see_outcome
        self._tool: int | None = None
        self._thread = _Thread()
        self._awaited: Pass | None = None
        self._module_call: CodeType | None = None
        self._compiled_call: CodeType | None = None

    def install(self) -> None:
        torch = torch_module()
        call = getattr(torch.nn.Module, "_wrapped_call_impl", None)
        if _monitoring is None or call is None:
            return
        self._tool = next((tool for tool in _FREE_TOOLS if _monitoring.get_tool(tool) is None), None)
        if self._tool is None:
            return warn_once("monitoring", "other tools hold sys.monitoring, so the passes' inputs are not recorded")
        self._autocasts = torch.is_autocast_enabled
        _monitoring.use_tool_id(self._tool, "highwater_recorder")
        events = _monitoring.events
        _monitoring.register_callback(self._tool, events.PY_START, self._on_start)
        _monitoring.register_callback(self._tool, events.PY_RETURN, self._on_return)
        _monitoring.register_callback(self._tool, events.PY_UNWIND, self._on_unwind)
        never_compile(self._on_start, self._on_return, self._on_unwind)
        self._module_call = call.__code__
        self._watch(self._module_call)
        after_import("torch._dynamo.eval_frame", self._meet_compiler)

    def uninstall(self) -> None:
        if self._tool is not None:
            _monitoring.set_events(self._tool, 0)
            for code in filter(None, (self._module_call, self._compiled_call)):
                _monitoring.set_local_events(self._tool, code, 0)
            self._tool = None

    def _watch(self, code: CodeType | None) -> None:
        if code is not None and self._tool is not None:
            _monitoring.set_local_events(self._tool, code, _monitoring.events.PY_START | _monitoring.events.PY_RETURN)

    def _meet_compiler(self, dynamo: Any) -> None:
        inner = dynamo._TorchDynamoContext.__call__.__code__.co_consts
        names = "compile_wrapper", "_fn"  # the second in older releases
        self._compiled_call = next((code for code in inner if getattr(code, "co_name", "") in names), None)
        self._watch(self._compiled_call)

    # The three callbacks run for every layer, so they call no Python code unless there is news.

    def _on_start(self, code: CodeType, offset: int) -> None:
        frame = sys._getframe(1)
        outer = frame.f_back
        while outer is not None and outer.f_code is not self._module_call and outer.f_code is not self._compiled_call:
            outer = outer.f_back
        if outer is None:
            uncompiled(self._begin, frame)
        elif (current := self._thread.open) is not None:
            if code is self._compiled_call:
                if (current.learns or not current.compiled) and outer.f_code is self._module_call:
                    uncompiled(current.see_compiled, frame, outer)
            elif current.learns or (not current.autocast and self._autocasts()):
                uncompiled(current.see_module, frame, outer)

    def _on_return(self, code: CodeType, offset: int, result: object) -> None:
        if self._thread.frame == id(sys._getframe(1)):
            uncompiled(self._end)

    def _on_unwind(self, code: CodeType, offset: int, error: BaseException) -> None:
        if code is self._module_call or code is self._compiled_call:
            uncompiled(self._tell, error)

    def _begin(self, frame: FrameType) -> None:
        self._thread.open, self._thread.frame = None, 0
        self._thread.open = self._passes.begin(frame, is_module=frame.f_code is self._module_call)
        self._thread.frame = id(frame)

    def _end(self) -> None:
        self._tell(None)
        if self._thread.open is not None:
            self._thread.open.end()
        self._thread.open, self._thread.frame = None, 0

    def await_outcome(self) -> bool:
        """Returns whether this thread is in a call. Python reports exceptions for all code or none, so only now."""
        frame: FrameType | None = sys._getframe()
        while frame is not None and (id(frame) != self._thread.frame or not self._is_watched(frame.f_code)):
            frame = frame.f_back
        if frame is None or self._thread.open is None or self._tool is None:
            return False
        self._awaited = self._thread.open
        _monitoring.set_events(self._tool, _monitoring.events.PY_UNWIND)
        return True

    def _is_watched(self, code: CodeType) -> bool:
        return code is self._module_call or code is self._compiled_call

    def _tell(self, error: BaseException | None) -> None:
        if self._awaited is not None and self._awaited is self._thread.open:
            self._awaited = None
            _monitoring.set_events(self._tool, 0)
            self._see_outcome(error)
