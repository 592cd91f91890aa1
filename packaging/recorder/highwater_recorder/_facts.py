# SPDX-License-Identifier: MIT
# Copyright (c) 2026 The Highwater contributors
"""What the recorder knows, and Highwater would otherwise infer, for a snapshot's key "highwater_facts"."""

from __future__ import annotations

import itertools
from typing import Any, Callable

from ._harmless import Harmless
from ._live import attribute
from ._marks import Marks
from ._passes import Passes
from ._settings import is_switched_off
from ._sources import source_lines

_VERSION = 1
_MOST_OPTIMIZERS = 16
_MOST_SETTINGS = 32

_or_no_facts = Harmless("the snapshot states nothing of the passes")
_or_no_sources = Harmless("the snapshot has no source lines")


class Facts:
    def __init__(self) -> None:
        self.passes = Passes(Marks.anchor)
        self._stepped: dict[str, dict[str, Any]] = {}  # an optimizer may be gone by the time of the last dump

    def see_step(self, optimizer: object) -> None:
        name = type(optimizer).__name__
        if name not in self._stepped and _is_innermost(optimizer):
            self._stepped[name] = _describe(optimizer)

    def add_to(self, snapshot: dict[str, Any], clock: Callable[[int], int] | None, optimizers: list[Any]) -> None:
        """`clock` turns Python's time into the allocator's. Without it, a pass cannot be placed in the trace."""
        with _or_no_facts:
            live = [_describe(each) for each in optimizers if _is_innermost(each)]
            classes = {each["class"] for each in live}
            gone = [each for name, each in self._stepped.copy().items() if name not in classes]
            snapshot["highwater_facts"] = {
                "version": _VERSION,
                "passes": self.passes.stated(clock) if clock else [],
                "compiled": list(self.passes.compiled),
                "optimizers": (live + gone)[:_MOST_OPTIMIZERS],
                "lines": _lines(snapshot, self.passes.lines.modules.copy()),
            }


def _is_innermost(optimizer: object) -> bool:
    """Accelerate and Lightning wrap an optimizer in another."""
    return bool(attribute(optimizer, "param_groups")) and not any(
        attribute(optimizer, name) is not None for name in ("optimizer", "_optimizer", "optim")
    )


def _describe(optimizer: object) -> dict[str, Any]:
    group = dict(attribute(optimizer, "param_groups")[0])
    plain = ((name, value) for name, value in group.items() if type(name) is str and _is_plain(value))
    return {"class": type(optimizer).__name__, "settings": dict(itertools.islice(plain, _MOST_SETTINGS))}


def _is_plain(value: Any) -> bool:
    if type(value) is tuple:
        return len(value) <= 4 and all(type(each) in (int, float) for each in value)
    return type(value) in (type(None), bool, int, float)


def _lines(snapshot: dict[str, Any], modules: dict[tuple[str, int], list[str]]) -> list[dict[str, Any]]:
    sources: dict[tuple[str, int], str] = {}
    if not is_switched_off("HIGHWATER_SOURCES"):
        with _or_no_sources:
            sources = source_lines(snapshot)
    return [
        {"file": place[0], "line": place[1], "source": sources.get(place), "modules": list(modules.get(place, ()))}
        for place in sorted({*sources, *modules})
    ]
