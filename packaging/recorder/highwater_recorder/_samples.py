# SPDX-License-Identifier: MIT
# Copyright (c) 2026 The Highwater contributors
"""A step's samples, as a row of samples.jsonl."""

from __future__ import annotations

import json
from typing import Any, Iterable, SupportsIndex

from ._folder import FORMAT
from ._harmless import warn_once

_to_json = json.JSONEncoder(separators=(",", ":"), check_circular=False).encode


def as_lengths(lengths: Iterable[SupportsIndex]) -> list[int]:
    return list(map(int, as_list(lengths)))


def as_ids(ids: Iterable[object] | None, count: int) -> list[str] | None:
    if ids is None:
        return None
    names = [ids] if isinstance(ids, str) else as_list(ids)
    if len(names) != count:
        warn_once("samples", f"{len(names)} ids do not match {count} lengths, and are left out")
        return None
    return names if set(map(type, names)) <= {str} else list(map(_id_as_text, names))


def samples_row(step: int, lengths: list[int], ids: list[str] | None) -> str:
    row = {"highwater_recorder": FORMAT, "step": step, "lengths": lengths}
    return _to_json(row if ids is None else {**row, "ids": ids}) + "\n"


def lengths_of(batch: dict[str, Any]) -> list[int] | None:
    """Counted on the host, so that nothing is allocated on the device."""
    mask, positions = batch.get("attention_mask"), batch.get("position_ids")
    if mask is not None and getattr(mask, "ndim", 0) == 2:
        lengths: list[int] = mask.cpu().count_nonzero(dim=1).tolist()
        if any(lengths):
            return lengths
    tokens = next((batch[key] for key in ("input_ids", "inputs_embeds") if batch.get(key) is not None), None)
    if tokens is None:
        return None
    if positions is not None and positions.ndim == 2 and positions.shape[0] == tokens.shape[0] == 1:
        # In a packed row, each sample counts its positions from 0.
        row = positions.tolist()[0]
        edges = [0, *(i for i in range(1, len(row)) if row[i] == 0 and row[i - 1] != 0), len(row)]
        return [end - begin for begin, end in zip(edges, edges[1:])]
    return [int(tokens.shape[1])] * int(tokens.shape[0])


def as_list(values: Any) -> list[Any]:
    return list(values.tolist() if hasattr(values, "tolist") else values)


def _id_as_text(name: Any) -> str:
    return str(name.item() if hasattr(name, "item") else name)
