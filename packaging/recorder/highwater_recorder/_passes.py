# SPDX-License-Identifier: MIT
# Copyright (c) 2026 The Highwater contributors
"""The outermost calls of models: when each ran, on what, and how."""

from __future__ import annotations

import collections
import functools
import time
import weakref
from types import FrameType
from typing import Any, Callable

from ._inputs import Inputs
from ._models import Lines, Model, is_pytorchs
from ._pytorch import is_compiling, torch_module

_MOST_PASSES = 4096
_MOST_COMPILED = 64
_ANCHOR_NANOSECONDS = 250_000_000  # too short for the allocator's clock to drift from Python's


def _autocast_type() -> str:
    torch = torch_module()
    if not torch.is_autocast_enabled():
        return ""
    dtype = torch.get_autocast_dtype("cuda") if hasattr(torch, "get_autocast_dtype") else torch.get_autocast_gpu_dtype()
    return str(dtype).rpartition(".")[2]


def _has_gradients() -> int | None:
    torch = torch_module()
    if torch.is_grad_enabled():
        return 1
    # A custom autograd function, such as a reentrant checkpoint, switches both kinds off and yet trains.
    return 0 if torch._C._is_fwd_grad_enabled() or torch.is_inference_mode_enabled() else None


def _name_of(function: object) -> str:
    return str(getattr(function, "__qualname__", type(function).__name__))[:200]


class Pass:
    """It holds no tensor and no module. Without a model, it is the call of a compiled function."""

    def __init__(self, passes: Passes, name: str, model: Model | None) -> None:
        self.began = time.perf_counter_ns()
        self.ended: int | None = None  # it stays so if an exception ends the call
        self.autocast = _autocast_type()
        self.compiled = "" if model else "whole"
        self.learns = False  # the names of its modules, which are the same in each pass
        self.gradients: int | None = None
        self.training: int | None = None
        self.inputs = Inputs()
        self._passes, self._name, self._model = passes, name, model

    def see_module(self, frame: FrameType, outer: FrameType) -> None:
        self.autocast = self.autocast or _autocast_type()  # Accelerate enters it within the model's call
        if self.learns and self._model is not None:
            self._passes.lines.add(frame, outer, self._model.name_of(frame.f_locals["self"]))

    def see_compiled(self, frame: FrameType, outer: FrameType) -> None:
        if self._model is None or self.compiled == "whole":
            return
        module = outer.f_locals["self"]
        if frame.f_back is None or not is_pytorchs(frame.f_back):
            self.compiled, name = "parts", _name_of(frame.f_locals.get("fn"))
        elif self._model.is_whole(module):
            self.compiled, name = "whole", self._name
        else:
            self.compiled, name = "parts", self._model.name_of(module)
        self._passes.add_compiled(name)

    def end(self) -> None:
        self.ended = time.perf_counter_ns()

    def stated(self, clock: Callable[[int], int]) -> dict[str, Any]:
        return {
            "name": self._name, "start_us": clock(self.began), "end_us": self.ended and clock(self.ended),
            "gradients": self.gradients, "training": self.training, "compiled": self.compiled or "no",
            # Compiled code may enter autocast unseen.
            "autocast": self.autocast or (None if self.compiled == "whole" else "off"),
            "sequence_first": int(self._model.sequence_first) if self._model else None,
            **self.inputs.stated(),
        }


class Passes:
    def __init__(self, anchor: Callable[[], object]) -> None:
        self.lines = Lines()
        self.compiled: dict[str, None] = {}  # in order
        self._anchor, self._next_anchor = anchor, 0
        self._latest: collections.deque[Pass] = collections.deque(maxlen=_MOST_PASSES)
        self._models: dict[int, tuple[Model, object]] = {}

    def begin(self, frame: FrameType, is_module: bool) -> Pass | None:
        """None for a call that is traced, or that the backward pass repeats."""
        native = torch_module()._C
        if native._current_graph_task_id() != -1 or native._get_tracing_state() or is_compiling():
            return None
        variables = frame.f_locals
        if is_module:
            module = variables["self"]
            model = self._model_of(module)
            current = Pass(self, model.name, model)
            # A loss, a metric or a transform of the data is no model, and vmap hides the batch.
            if not model.has_parameters or native._are_functorch_transforms_active():
                return current
            current.gradients, current.training = _has_gradients(), int(bool(vars(module).get("training")))
            current.learns = model.is_new_in(current.gradients, current.training)
            current.inputs.add(model.arguments, variables["args"], variables["kwargs"])
        else:
            current = Pass(self, name := _name_of(variables.get("fn")), None)
            current.inputs.add((), variables["args"], variables["kwargs"])
            self.add_compiled(name)
        if current.began >= self._next_anchor:
            self._next_anchor = current.began + _ANCHOR_NANOSECONDS
            self._anchor()
        self._latest.append(current)
        return current

    def _model_of(self, module: Any) -> Model:
        if (key := id(module)) not in self._models:
            self._models[key] = Model(module), weakref.ref(module, functools.partial(self._models.pop, key))
        return self._models[key][0]

    def add_compiled(self, name: str) -> None:
        if name and len(self.compiled) < _MOST_COMPILED:
            self.compiled[name] = None

    def stated(self, clock: Callable[[int], int]) -> list[dict[str, Any]]:
        return [each.stated(clock) for each in list(self._latest)]
