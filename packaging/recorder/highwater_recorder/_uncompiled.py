# SPDX-License-Identifier: MIT
# Copyright (c) 2026 The Highwater contributors
"""Keeps the recorder's code from Dynamo, which after a graph break compiles whatever Python code runs."""

from __future__ import annotations

from typing import Any, Callable

from ._harmless import harmless
from ._imports import after_import
from ._pytorch import torch_module

_set_compiler: Callable[[object], object] = id  # until Dynamo is imported, there is nothing to switch off


def uncompiled(work: Callable[..., None], *arguments: object) -> None:
    """Runs `work` and all that it calls as plain Python, and raises nothing of theirs."""
    compiler = _set_compiler(None)
    try:
        with harmless:
            work(*arguments)
    finally:
        _set_compiler(compiler)


def never_compile(*functions: Callable[..., Any]) -> None:
    """This holds for their own frames. What they call must go through uncompiled()."""
    def skip(dynamo: Any) -> None:
        global _set_compiler
        for function in (uncompiled, *functions):
            dynamo.skip_code(function.__code__)
        _set_compiler = torch_module()._C._dynamo.eval_frame.set_eval_frame

    after_import("torch._dynamo.eval_frame", skip)
