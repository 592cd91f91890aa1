# SPDX-License-Identifier: MIT
# Copyright (c) 2026 The Highwater contributors
"""The parts of a batch, and how the ranks come to the same number of them."""

from __future__ import annotations

from typing import Any, Callable, Iterator, NamedTuple, Sequence

from ._pytorch import distributed_module, torch_module


class Part(list):  # type: ignore[type-arg]
    """Indices into the batch, in their order. Multiply the part's mean loss by `share`."""

    share = 1.0


class Parts(list):  # type: ignore[type-arg]
    """A list of Part. Going through it gives each part an empty cache, which the limits assume."""

    before_part: Callable[[], None] | None = None

    def __iter__(self) -> Iterator[Part]:
        for part in super().__iter__():
            if self.before_part is not None:
                self.before_part()
            yield part


class Proposal(NamedTuple):
    batch: int  # a hash of the lengths
    room: float  # the longest sample that fits
    fits: bool  # as one part
    parts: list[list[int]]  # in case some rank's batch does not


class Ranks:
    def __init__(self) -> None:
        self._cpu_groups: dict[Any, Any] = {}

    def any_of(self, flag: bool, group: Any) -> bool:
        if (distributed := distributed_module()) is None:
            return flag
        flags = torch_module().tensor([int(flag)], device="cpu")
        distributed.all_reduce(flags, group=self._on_cpu(distributed, group))
        return bool(flags.item())

    def gather(self, own: Proposal, group: Any) -> list[Proposal]:
        if (distributed := distributed_module()) is None:
            return [own]
        group = self._on_cpu(distributed, group)
        proposals = [own] * distributed.get_world_size(group)
        distributed.all_gather_object(proposals, own, group=group)
        return proposals

    def _on_cpu(self, distributed: Any, group: Any) -> Any:
        """NCCL would make the call wait for the GPU, and allocate on it."""
        group = group or distributed.group.WORLD
        if group not in self._cpu_groups:
            ranks = distributed.get_process_group_ranks(group)
            self._cpu_groups[group] = group if "gloo" in distributed.get_backend_config(group) else (
                distributed.new_group(
                    ranks, backend="gloo", use_local_synchronization=len(ranks) < distributed.get_world_size()
                )
            )
        return self._cpu_groups[group]


def settle(own: Proposal, proposals: Sequence[Proposal], lengths: Sequence[int], weights: Sequence[float]) -> Parts:
    """Every rank gets the same number of parts. Ranks with the same batch, as in tensor parallelism, the same parts."""
    if not all(each.parts for each in proposals):
        return Parts()
    twins = (each for each in proposals if each.batch == own.batch)
    rows = [list(part) for part in min(twins, key=lambda each: (each.room, -len(each.parts))).parts]
    count = max(len(each.parts) for each in proposals)
    if all(each.fits for each in proposals):
        rows, count = [[row for part in rows for row in part]], 1
    while len(rows) < count and len(fullest := max(rows, key=len)) > 1:
        rows.append(fullest[len(fullest) // 2:])
        del fullest[len(fullest) // 2:]
    kept = [row for part in rows for row in part]
    total = sum(weights[row] for row in kept)
    parts = Parts(Part(sorted(part)) for part in rows)
    for part in parts:
        part.share = sum(weights[row] for row in part) / total if total else len(part) / len(kept)
    while len(parts) < count:
        parts.append(Part([min(kept, key=lengths.__getitem__)]))
        parts[-1].share = 0.0
    return parts
