# SPDX-License-Identifier: MIT
# Copyright (c) 2026 The Highwater contributors
"""The names of a snapshot's parameters, buffers, gradients and optimizer state, for its key "highwater"."""

from __future__ import annotations

import collections
import itertools
import time
from typing import Any, Iterator

from ._harmless import Harmless
from ._live import Live, attribute, entries, find_live, is_tensor, pieces, training_state, walk_modules

_VERSION = 1
_MOST_SECONDS = 3.0
_DEEPEST_STATE = 3

_or_no_names = Harmless("the snapshot has no names")
_or_unnamed = Harmless("a tensor in the snapshot has no name")


def add_names(snapshot: dict[str, Any]) -> list[Any]:
    """Leaves the key out if the search fails or is slow. Half a list would be taken for the whole.

    Returns the optimizers that it found.
    """
    live = Live([], [], {})
    with _or_no_names:
        names = _Names()  # its time runs from here
        live = find_live()
        snapshot["highwater"] = names.of(live)
    return live.optimizers


class _Names:
    def __init__(self) -> None:
        self._deadline = time.monotonic() + _MOST_SECONDS
        self._tensors: list[dict[str, Any]] = []
        self._parameters: dict[int, tuple[str, bool, Any]] = {}  # each is held, so that its id stays its own
        self._places: set[tuple[int, int, int, int]] = set()
        self._named_bytes: collections.Counter[tuple[int, int]] = collections.Counter()

    def of(self, live: Live) -> dict[str, Any]:
        models = []
        for tree in self._trees(live.modules):
            first, known = len(self._tensors), len(self._parameters)
            for path, module in tree:
                self._add_module(f"{path}." if path else "", module, live.shards)
            if len(self._tensors) > first:
                added = list(itertools.islice(reversed(self._parameters), len(self._parameters) - known))
                models.append((tree, self._tensors[first:], added))
        modules = []
        roots = _distinct([type(tree[0][1]).__name__ for tree, _, _ in models]) if len(models) > 1 else [""]
        for root, (tree, tensors, parameters) in zip(roots, models):
            modules += [{"name": _join(root, path), "class": type(module).__name__} for path, module in tree]
            for tensor in tensors:
                tensor["name"] = _join(root, tensor["name"])
            for key in parameters:
                name, trainable, parameter = self._parameters[key]
                self._parameters[key] = _join(root, name), trainable, parameter
        for name, optimizer in zip(_distinct([type(each).__name__ for each in live.optimizers]), live.optimizers):
            self._add_optimizer(name, optimizer)
        return {"version": _VERSION, "tensors": self._tensors, "modules": modules}

    def _check_time(self) -> None:
        if time.monotonic() > self._deadline:
            raise RuntimeError(f"finding them took more than {_MOST_SECONDS:g} s")

    def _trees(self, modules: list[Any]) -> list[list[tuple[str, Any]]]:
        """Each root's modules by path. The largest tree comes first, and so names what it shares with another."""
        children = {id(child) for module in modules for _, child in entries(module, "_modules")}
        trees = [list(self._walk(module)) for module in modules if id(module) not in children]
        reached = {id(module) for tree in trees for _, module in tree}
        for module in modules:
            if id(module) not in reached:  # a child has its parent for a child
                trees.append(list(self._walk(module)))
                reached.update(id(each) for _, each in trees[-1])
        return sorted(trees, key=len, reverse=True)

    def _walk(self, root: Any) -> Iterator[tuple[str, Any]]:
        for each in walk_modules(root):
            self._check_time()
            yield each

    def _add_module(self, prefix: str, module: Any, shards: dict[int, Any]) -> None:
        for name, parameter in entries(module, "_parameters"):
            self._add_parameter(f"{prefix}{name}", shards.get(id(parameter), parameter))
        for name, buffer in entries(module, "_buffers"):
            self._add("buffer", f"{prefix}{name}", buffer, False)

    def _add_parameter(self, name: str, parameter: Any) -> None:
        if not is_tensor(parameter) or id(parameter) in self._parameters:
            return
        trainable, gradients = training_state(parameter)
        self._parameters[id(parameter)] = name, trainable, parameter
        shard = attribute(parameter, "_local_shard")  # FSDP 1 points its flat parameter at the gathered copy
        self._add("parameter", name, shard if is_tensor(shard) else parameter, trainable)
        for gradient in gradients:
            self._add("gradient", name, gradient, trainable)

    def _add_optimizer(self, name: str, optimizer: Any) -> None:
        for number, group in enumerate(list(attribute(optimizer, "param_groups") or ())):
            for index, parameter in enumerate(list(group.get("params", ()))):
                self._add_parameter(f"{name}.param_groups.{number}.{index}", parameter)  # if no module has it
        for parameter, state in entries(optimizer, "state"):
            owner, trainable, _ = self._parameters.get(id(parameter), (name, True, None))
            for key, tensor in _tensors_in(state, "", _DEEPEST_STATE):
                self._add("optimizer_state", f"{owner}:{key}", tensor, trainable)

    def _add(self, kind: str, name: str, tensor: Any, trainable: bool) -> None:
        self._check_time()
        with _or_unnamed:
            for piece in pieces(tensor) if is_tensor(tensor) else ():
                storage = piece.device, piece.address
                place = *storage, piece.offset, piece.size
                # A flat buffer and the views into it are the same bytes.
                if place in self._places or self._named_bytes[storage] + piece.size > piece.storage_bytes:
                    continue
                self._places.add(place)
                self._named_bytes[storage] += piece.size
                self._tensors.append({
                    "device": piece.device, "address": piece.address, "bytes": piece.size, "kind": kind,
                    "name": name + piece.suffix, "shape": piece.shape, "dtype": piece.dtype,
                    "trainable": int(trainable),
                })


def _tensors_in(state: Any, path: str, depth: int) -> Iterator[tuple[str, Any]]:
    if is_tensor(state):
        yield path, state
    elif depth and issubclass(type(state), (dict, list, tuple)):
        for key, value in list(state.items() if isinstance(state, dict) else enumerate(state)):
            # To print a key that is a tensor would wait for the device.
            yield from _tensors_in(value, _join(path, f"{key}" if type(key) in (str, int) else "_"), depth - 1)


def _join(prefix: str, name: str) -> str:
    return f"{prefix}.{name}" if prefix and name else prefix or name


def _distinct(names: list[str]) -> list[str]:
    counts: collections.Counter[str] = collections.Counter()
    distinct = []
    for name in names:
        counts[name] += 1
        distinct.append(name if counts[name] == 1 else f"{name}#{counts[name]}")
    return distinct
