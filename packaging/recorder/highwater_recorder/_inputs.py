# SPDX-License-Identifier: MIT
# Copyright (c) 2026 The Highwater contributors
"""The shapes and types of a call's tensors. Their values are never read, so nothing waits for the device."""

from __future__ import annotations

import collections
import itertools
from typing import Any, Iterable, Sequence

from ._pytorch import torch_module

_MOST_TENSORS = 16
_MOST_VALUES = 64
_DEEPEST = 3
_PLAIN = type(None), bool, int, float, str


class Inputs:
    def __init__(self) -> None:
        self._tensors: list[tuple[str, tuple[int, ...], object]] = []
        self._has_others = False  # that may hold tensors, such as a graph or a cache
        self._values = 0

    def add(self, names: Sequence[str], args: Sequence[object], kwargs: dict[str, object]) -> None:
        with torch_module()._C.DisableTorchFunction():
            positions = itertools.chain(names, range(len(names), len(args)))
            self._add_all("", itertools.chain(zip(positions, args), kwargs.items()), _DEEPEST)

    def _add_all(self, prefix: str, items: Iterable[tuple[object, object]], depth: int) -> None:
        for key, value in items:
            self._values += 1
            if self._values > _MOST_VALUES:
                self._has_others = True
                return
            if type(value) not in _PLAIN:
                # To print a key that is a tensor would wait for the device.
                self._add(f"{prefix}{key if type(key) in (str, int) else '_'}"[:100], value, depth)

    def _add(self, name: str, value: Any, depth: int) -> None:
        kind = type(value)  # isinstance() would ask a proxy for its class
        if issubclass(kind, torch_module().Tensor):
            shape = None if value.is_nested else tuple(value.shape)
            # To read a symbolic size would add a guard.
            if shape is not None and len(self._tensors) < _MOST_TENSORS and all(type(each) is int for each in shape):
                self._tensors.append((name, shape, value.dtype))
            else:
                self._has_others = True
        elif depth and issubclass(kind, dict):
            self._add_all(f"{name}.", dict.items(value), depth - 1)
        elif depth and issubclass(kind, collections.UserDict):  # what a tokenizer returns
            self._add(name, vars(value).get("data"), depth - 1)
        elif depth and kind in (list, tuple):
            self._add_all(f"{name}.", enumerate(value), depth - 1)
        else:
            self._has_others = True

    def stated(self) -> dict[str, Any]:
        tensors = [
            {"name": name, "shape": list(shape), "dtype": str(dtype).rpartition(".")[2]}
            for name, shape, dtype in self._tensors
        ]
        return {"inputs": tensors, "other_inputs": int(self._has_others)}
