"""As much of PyTorch as the recorder uses, with an allocator that only counts."""

import collections
import contextlib
import os
import time
from types import SimpleNamespace

from . import nn
from .optim import optimizer

__version__ = "0.0+fake"
Tensor = nn.Tensor
CAPACITY = 1 << 30
calls = []
_queued, _observers, _annotations = [], [], []
_state = SimpleNamespace(initialised=False, events=None, device=0, allocated=collections.Counter(), count=0, peak=0)


class OutOfMemoryError(RuntimeError):
    pass


def _record(action, **fields):
    if _state.events is not None:
        _state.events.append({"action": action, "time_us": time.time_ns() // 1000, **fields})


def allocate(size, device=0):
    """Stands for making a tensor on the GPU."""
    if not _state.initialised:
        _state.initialised = True
        for call in _queued:
            call()
    free = CAPACITY - _state.allocated[device]
    if size > free:
        _record("oom", size=size, device_free=free)
        for observer in _observers:
            observer(device, size, CAPACITY, free)
        raise OutOfMemoryError(f"CUDA out of memory. Tried to allocate {size} bytes.")
    _state.allocated[device] += size
    _state.count += 1
    _state.peak = max(_state.peak, _state.allocated[device])
    _record("alloc", size=size)


def _record_memory_history(max_entries, stacks, global_record_annotations=False):
    calls.append(("history", max_entries, stacks))
    _state.events = collections.deque(maxlen=max_entries)


def _snapshot():
    calls.append(("snapshot",))
    return {"segments": [], "device_traces": [list(_state.events)], "external_annotations": list(_annotations)}


def release(size, device=0):
    _state.allocated[device] -= size


def _stats(device):
    held = {"all": {"current": _state.allocated[device], "peak": _state.peak}}
    return {
        "allocated_bytes": held, "reserved_bytes": held, "inactive_split_bytes": {"all": {"current": 0}},
        "allocation": {"all": {"allocated": _state.count}},
    }


def _mem_get_info(device):
    calls.append(("context", device))
    return CAPACITY - _state.allocated[device], CAPACITY


def _annotate(name, stage):
    _annotations.append({"name": name, "stage": stage, "time_us": time.perf_counter_ns() // 1000})
    return name


def optimizer_step():
    for hook in optimizer.hooks:
        hook(optimizer.Optimizer([]), (), {})


def is_grad_enabled():
    return True


cuda = SimpleNamespace(
    _lazy_call=lambda call: call() if _state.initialised else _queued.append(call),
    is_initialized=lambda: _state.initialised,
    device_count=lambda: int(os.environ.get("FAKE_DEVICES", 1)),
    current_device=lambda: _state.device,
    get_device_name=lambda device: "Fake GPU",
    cudart=lambda: SimpleNamespace(cudaMemGetInfo=_mem_get_info),
    memory_stats_as_nested_dict=_stats,
    reset_peak_memory_stats=lambda: setattr(_state, "peak", _state.allocated[0]),
    empty_cache=lambda: calls.append(("empty_cache",)),
    memory=SimpleNamespace(_record_memory_history=_record_memory_history, _snapshot=_snapshot),
)
_C = SimpleNamespace(
    DisableTorchFunction=contextlib.nullcontext,
    _has_storage=lambda tensor: True,
    _cuda_attach_out_of_memory_observer=_observers.append,
    _cuda_memoryStats=_stats,
    _cuda_isCurrentStreamCapturing=lambda: False,
    _autograd=SimpleNamespace(
        _record_function_with_args_enter=lambda name: _annotate(name, "START"),
        _record_function_with_args_exit=lambda handle: _annotate(handle, "END"),
    ),
)
autograd = SimpleNamespace(backward=lambda work=int: work())
distributed = SimpleNamespace(is_available=lambda: False)
