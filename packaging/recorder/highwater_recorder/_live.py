# SPDX-License-Identifier: MIT
# Copyright (c) 2026 The Highwater contributors
"""Finds the live models and optimizers, and reads tensors without touching the device."""

from __future__ import annotations

import gc
import itertools
import sys
from typing import Any, Iterator, NamedTuple

from ._pytorch import torch_module

_FSDP_MODULES = "torch.distributed.fsdp._fully_shard._fsdp_param", "torch.distributed._composable.fsdp._fsdp_param"


class Live(NamedTuple):
    modules: list[Any]
    optimizers: list[Any]
    shards: dict[int, Any]  # by the id of the gathered copy that FSDP 2 puts in a module while it runs


class Piece(NamedTuple):
    """A tensor's part of one storage on a GPU."""

    suffix: str
    device: int
    address: int
    storage_bytes: int
    offset: int
    size: int
    shape: list[int]
    dtype: str


def find_live() -> Live:
    modules = _subclasses("torch.nn", "Module")
    optimizers = _subclasses("torch.optim.optimizer", "Optimizer")
    sharded = {key for name in _FSDP_MODULES for key in _subclasses(name, "FSDPParam")}
    live = Live([], [], {})
    for found in _instances(modules | optimizers | sharded):
        if id(type(found)) in modules:
            live.modules.append(found)
        elif id(type(found)) in optimizers:
            live.optimizers.append(found)
        else:
            for name in ("_unsharded_param", "_sharded_post_forward_param"):
                if (copy := attribute(found, name)) is not None:
                    live.shards[id(copy)] = attribute(found, "sharded_param")
    return live


def _subclasses(module: str, name: str) -> set[int]:
    """By id, since a metaclass may make its classes unhashable."""
    base = getattr(sys.modules.get(module), name, None)
    found, waiting = set(), [base] if isinstance(base, type) else []
    while waiting:
        if id(kind := waiting.pop()) not in found:
            found.add(id(kind))
            waiting += type.__subclasses__(kind)
    return found


def _instances(classes: set[int]) -> list[Any]:
    """One call of list() gathers, picks and lets go, with no Python code between, so no other thread runs meanwhile.

    A thread that is building a tuple would get a SystemError from an extra reference to it. And isinstance() would ask
    proxies and lazy modules for their __class__.
    """
    objects: list[Any] = []
    gather = map(objects.extend, itertools.starmap(gc.get_objects, [()]))
    pick = itertools.compress(objects, map(classes.__contains__, map(id, map(type, objects))))
    let_go = itertools.starmap(objects.clear, [()])
    try:
        return list(itertools.chain(filter(None, gather), pick, filter(None, let_go)))
    finally:
        objects.clear()  # it holds itself, and so would keep every tensor alive


def attribute(holder: object, name: str) -> Any:
    """Runs no property or __getattr__, which on some models would gather a parameter."""
    return object.__getattribute__(holder, "__dict__").get(name)


def entries(holder: object, name: str) -> list[tuple[Any, Any]]:
    """A copy, since another thread may change the table. An object that is still being built may lack it."""
    table = attribute(holder, name)
    return [] if table is None else list(table.items())


def walk_modules(root: Any) -> Iterator[tuple[str, Any]]:
    """As named_modules(), which a model may override."""
    seen, waiting = set(), [("", root)]
    while waiting:
        path, module = waiting.pop()
        if module is not None and id(module) not in seen:
            seen.add(id(module))
            yield path, module
            prefix = f"{path}." if path else ""
            waiting += [(f"{prefix}{name}", child) for name, child in reversed(entries(module, "_modules"))]


def is_tensor(value: object) -> bool:
    return issubclass(type(value), torch_module().Tensor)


def training_state(parameter: Any) -> tuple[bool, list[Any]]:
    """Whether it is trained, and its gradients. Megatron keeps those in main_grad."""
    with torch_module()._C.DisableTorchFunction():
        gradients = parameter.grad if parameter.is_leaf else None, attribute(parameter, "main_grad")
        return bool(parameter.requires_grad), list(filter(is_tensor, gradients))


def pieces(tensor: Any, suffix: str = "") -> list[Piece]:
    """No piece for a tensor that holds no memory of a GPU, and several for one that wraps several."""
    native = torch_module()._C
    with native.DisableTorchFunction():
        if hasattr(type(tensor), "__tensor_flatten__"):  # DTensor, and quantised weights
            inner = [(name, getattr(tensor, name)) for name in tensor.__tensor_flatten__()[0]]
            inner = [(f"{suffix}.{name}", each) for name, each in inner if is_tensor(each)]
            return [piece for name, each in inner for piece in pieces(each, name if len(inner) > 1 else suffix)]
        if tensor.is_nested or not native._has_storage(tensor):
            return []
        # To ask for the address of a lazy clone would make the copy.
        if hasattr(native, "_is_cow_tensor") and native._is_cow_tensor(tensor):
            return []
        storage = tensor.untyped_storage()
        if (device := storage.device).type != "cuda":  # a fake tensor's own device is not the truth
            return []
        unit, room = tensor.element_size(), storage.nbytes()
        size = min(tensor.numel() * unit, room)  # an expanded tensor has more elements than memory
        if not size or not (address := storage.data_ptr()):
            return []
        dtype = str(tensor.dtype).rpartition(".")[2]
        offset = tensor.storage_offset() * unit
        return [Piece(suffix, device.index, address, room, offset, size, list(map(int, tensor.shape)), dtype)]
