# SPDX-License-Identifier: MIT
# Copyright (c) 2026 The Highwater contributors
"""The table that `highwater limits` writes, and the division of a batch by it."""

from __future__ import annotations

import bisect
import json
from typing import Any, Sequence

_VERSION = 1


class Limits:
    """A batch is held to the column "whole". A part, which has the gradients of another beside it, to "part"."""

    def __init__(self, text: str | bytes) -> None:
        """Raises ValueError."""
        self.share_left = 1.0  # of the room that batches had when the table was made
        try:
            table = json.loads(text)
            if table["highwater_limits"] != _VERSION:
                raise ValueError(f"it has version {table['highwater_limits']}, which needs a newer highwater_recorder")
            self.packed = {"packed": True, "padded": False}[table["layout"]]
            self.available = _count(table["available_bytes"]) * (1 - float(table["headroom"]))
            self.usual_tokens = _count(table["usual_tokens"])
            self.keeps_results = bool(table["keeps_results"])
            self.expandable = bool(table["expandable_segments"])
            self._multiple = max(1, _count(table["length_multiple"]))
            rows = sorted(table["limits"], key=lambda row: _count(row.get("samples", 1)))
            self._samples = [_count(row.get("samples", 1)) for row in rows]
            self._lengths = {column: [_count(row[column]) for row in rows] for column in ("whole", "part")}
            if self._samples[0] != 1 or len(set(self._samples)) < len(rows):
                raise KeyError("samples")
        except (LookupError, TypeError, AttributeError, json.JSONDecodeError) as error:
            raise ValueError("it is not a table from `highwater limits`") from error

    def longest(self, samples: int, column: str) -> int:
        """The length to which that many samples may be padded, or the most tokens of a pack."""
        return round(self._listed(samples, column) * self.share_left) // self._multiple * self._multiple

    def _listed(self, samples: int, column: str) -> int:
        counts, lengths = self._samples, self._lengths[column]
        above = bisect.bisect_left(counts, samples)
        if self.packed or above < len(counts) and counts[above] == samples:
            return lengths[0 if self.packed else above]
        # Between two rows, the smaller number of tokens holds. Past the last, tokens that were falling go on falling.
        above = min(above, len(counts) - 1)
        below = max(0, above - 1)
        low, high = counts[below] * lengths[below], counts[above] * lengths[above]
        if samples < counts[above]:
            tokens = min(low, high)
        else:
            tokens = high + min(0, high - low) * (samples - counts[above]) // max(1, counts[above] - counts[below])
        return max(0, tokens // samples)

    def size(self, lengths: Sequence[int]) -> int:
        """What is compared with longest()."""
        return sum(lengths) if self.packed else max(lengths)

    def tokens(self, lengths: Sequence[int]) -> int:
        return sum(lengths) if self.packed else max(lengths) * len(lengths)

    def fits(self, lengths: Sequence[int], column: str) -> bool:
        return self.size(lengths) <= self.longest(len(lengths), column)

    def divide(self, lengths: Sequence[int], rows: Sequence[int]) -> list[list[int]]:
        """Into few parts, with the longest sample in the first. A sample over the limit is a part of its own."""
        parts: list[list[int]] = []
        sizes: list[int] = []
        for row in sorted(rows, key=lambda row: -lengths[row]):
            for index, part in enumerate(parts):
                size = sizes[index] + (lengths[row] if self.packed else 0)
                if size <= self.longest(len(part) + 1, "part"):
                    part.append(row)
                    sizes[index] = size
                    break
            else:
                parts.append([row])
                sizes.append(lengths[row])
        return parts


def _count(value: Any) -> int:
    if type(value) is not int or value < 0:
        raise TypeError(value)
    return value
