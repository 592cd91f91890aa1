# SPDX-License-Identifier: MIT
# Copyright (c) 2026 The Highwater contributors
"""What stays the same over a model's passes: its modules' names, and the lines that call them."""

from __future__ import annotations

import os
from types import FrameType
from typing import Any

from ._live import attribute, entries, walk_modules
from ._pytorch import torch_module

_MOST_LINES = 2000
_MOST_NAMES = 8  # of one line


def is_pytorchs_file(path: str) -> bool:
    return path.startswith(os.path.dirname(torch_module().__file__) + os.sep)


def is_pytorchs(frame: FrameType) -> bool:
    return is_pytorchs_file(frame.f_code.co_filename)


def _general(path: str) -> str:
    """All layers of a list are called from one line."""
    return ".".join("*" if part.isdecimal() else part for part in path.split(".") if part != "_orig_mod")[-200:]


def _wrappers_of(root: Any) -> list[Any]:
    """From the root to the model that it wraps, as DDP and torch.compile do."""
    chain = [root]
    while len(children := entries(chain[-1], "_modules")) == 1 and len(chain) < 8:
        if children[0][0] not in ("module", "_orig_mod", "_fsdp_wrapped_module") or children[0][1] is None:
            break
        chain.append(children[0][1])
    return chain


class Model:
    """It knows modules by their ids, and keeps none alive."""

    def __init__(self, root: Any) -> None:
        chain = _wrappers_of(root)
        tree = list(walk_modules(chain[-1]))
        self.name = type(chain[-1]).__name__[:200]
        # Under nn.DataParallel, no GPU gets the whole of the inputs.
        if any(type(each).__name__ == "DataParallel" for each in chain):
            self.name = "DataParallel"
        modules = [*chain, *(module for _, module in tree)]
        self.has_parameters = any(entries(module, "_parameters") for module in modules)
        self.sequence_first = any(attribute(module, "batch_first") is False for module in modules)
        code = getattr(getattr(type(chain[-1]), "forward", None), "__code__", None)
        self.arguments: tuple[str, ...] = code.co_varnames[1:code.co_argcount] if code else ()
        self._whole = set(map(id, chain))
        self._names = {id(module): _general(path) for path, module in tree}
        self._modes: set[object] = set()

    def name_of(self, module: object) -> str:
        return self._names.get(id(module), "")

    def is_whole(self, module: object) -> bool:
        return id(module) in self._whole

    def is_new_in(self, *mode: object) -> bool:
        is_new = mode not in self._modes
        self._modes.add(mode)
        return is_new


class Lines:
    """The modules that each line of the models' code calls."""

    def __init__(self) -> None:
        self.modules: dict[tuple[str, int], list[str]] = {}

    def add(self, call: FrameType, outer: FrameType, name: str) -> None:
        caller = call.f_back
        while caller is not None and caller is not outer:
            if not is_pytorchs(caller) and caller.f_code.co_name != "__call__":
                break
            caller = caller.f_back
        if name and caller is not None and caller is not outer and len(self.modules) < _MOST_LINES:
            names = self.modules.setdefault((caller.f_code.co_filename, caller.f_lineno), [])
            if name not in names and len(names) < _MOST_NAMES:
                names.append(name)
