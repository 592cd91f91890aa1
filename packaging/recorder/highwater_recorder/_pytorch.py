# SPDX-License-Identifier: MIT
# Copyright (c) 2026 The Highwater contributors
"""Questions to PyTorch, which only the script imports."""

from __future__ import annotations

import functools
import os
import sys
from typing import Any

from ._harmless import harmless

_RANK_VARIABLES = [
    ("RANK", "WORLD_SIZE"),
    ("OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE"),
    ("SLURM_PROCID", "SLURM_NTASKS"),
]


def torch_module() -> Any:
    return sys.modules.get("torch")


def is_compiling() -> bool:
    try:
        return bool(sys.modules["torch"].compiler.is_compiling())
    except AttributeError:  # before PyTorch 2.3
        return False


def distributed_module() -> Any:
    """None unless a process group has been made."""
    distributed = getattr(torch_module(), "distributed", None)
    is_there = distributed is not None and distributed.is_available() and distributed.is_initialized()
    return distributed if is_there else None


def rank_and_world() -> tuple[int, int]:
    if (distributed := distributed_module()) is not None:
        return distributed.get_rank(), distributed.get_world_size()
    for names in _RANK_VARIABLES:
        rank, world = (os.environ.get(name, "") for name in names)
        if rank.isdecimal():
            return int(rank), int(world) if world.isdecimal() else sys.maxsize
    return 0, 1


def statistic(device: int, name: str, which: str = "current") -> int:
    return int(torch_module().cuda.memory_stats_as_nested_dict(device)[name]["all"][which])


def empty_cache() -> None:
    if (torch := torch_module()) is not None and torch.cuda.is_initialized():
        torch.cuda.empty_cache()


class Card:
    """A GPU that this process uses. Asking about another would create a context on it."""

    def __init__(self, index: int) -> None:
        torch = torch_module()
        self.index = index
        self.name: str = torch.cuda.get_device_name(index)
        # Bound once, since torch.cuda's wrappers cost more than the calls.
        self._capturing = torch._C._cuda_isCurrentStreamCapturing
        self._ask_driver = torch.cuda.cudart().cudaMemGetInfo
        self.statistics = functools.partial(torch._C._cuda_memoryStats, index)
        self._fraction = getattr(torch._C, "_cuda_getMemoryFraction", lambda index: 1)  # from PyTorch 2.6
        self.capacity: int = self._ask_driver(index)[1]

    @staticmethod
    def in_use() -> int | None:
        cuda = torch_module().cuda
        indices = cuda.current_device(), *range(cuda.device_count())
        return next((index for index in indices if statistic(index, "reserved_bytes")), None)

    def allowed(self) -> int:
        return int(self.capacity * self._fraction(self.index))

    def free(self) -> int | None:
        with harmless:
            if not self._capturing():
                free: int = self._ask_driver(self.index)[0]
                return free
        return None
