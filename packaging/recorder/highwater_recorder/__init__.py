# SPDX-License-Identifier: MIT
# Copyright (c) 2026 The Highwater contributors
"""Records a PyTorch training run, so that Highwater can explain an out-of-memory failure.

    highwater_recorder.start("run")
    for number, batch in enumerate(loader, 1):
        highwater_recorder.step(number, ids=batch["id"], lengths=batch["length"])

The recorder neither imports torch nor initialises CUDA, since scripts set variables and fork before they do either.
This module is what the script calls. What stays on the stack while the script allocates is here or in __main__, the
two files whose frames every release of Highwater knows not to blame.
"""

from __future__ import annotations

import contextlib
import functools
import operator
import os
import re
import sys
from pathlib import Path
from typing import Any, Callable, Iterable, Iterator, Literal, SupportsIndex

from ._harmless import harmless, warn_once
from ._imports import after_import
from ._parts import Part, Parts
from ._process import Recorder
from ._pytorch import is_compiling, torch_module
from ._samples import as_ids, as_lengths, as_list, lengths_of
from ._settings import DEFAULT_FOLDER, DEFAULT_MAX_ENTRIES, read_settings
from ._uncompiled import never_compile, uncompiled

__all__ = ["TrainerCallback", "dump", "phase", "split", "start", "step"]
__version__ = "1.3.0"

_recorder: Recorder | None = None


def start(
    folder: str | os.PathLike[str] = DEFAULT_FOLDER,
    *,
    max_entries: int = DEFAULT_MAX_ENTRIES,
    stacks: Literal["python", "all"] = "python",
    limits: str | os.PathLike[str] | None = None,
) -> None:
    """Records this process into `folder`, from when it first uses CUDA. Call it before the model is built.

    `limits` is a file from `highwater limits`, for split(). Without one, they are learnt from the run's first steps.
    HIGHWATER_RECORD, HIGHWATER_MAX_ENTRIES and HIGHWATER_STACKS override the arguments.
    """
    global _recorder
    with harmless:
        settings = read_settings(folder, max_entries, stacks)
        if _recorder is None:
            _recorder = Recorder(settings)
            _recorder.install(functools.partial(_watch_phases, _recorder))
        else:
            _recorder.configure(settings)
        if limits is not None:
            _recorder.guard.source.read(Path(limits).expanduser())


def step(
    number: SupportsIndex, *, ids: Iterable[object] | None = None, lengths: Iterable[SupportsIndex] | None = None
) -> None:
    """Begins a step, which lasts until the next. Another call with the same number adds samples to it."""
    if _recorder is not None:
        with harmless:
            _recorder.begin_step(operator.index(number))
            _recorder.add_samples(ids, lengths)


def split(
    lengths: Iterable[SupportsIndex],
    *,
    ids: Iterable[object] | None = None,
    weights: Iterable[float] | None = None,
    group: Any = None,
    skip_too_long: bool = False,
) -> list[Part]:
    """Divides a batch that would not fit into lists of indices. A batch that fits gives one list.

    Multiply each part's mean loss by its `share`. `weights` is what each sample counts in that mean: by default 1.
    Every rank of `group`, by default of the job, must make this call, and gets the same number of parts.
    A sample that does not fit even alone is reported, and with `skip_too_long` it is left out.
    """
    counts = as_lengths(lengths)
    counted = [1] * len(counts) if weights is None else as_list(weights)
    if len(counted) != len(counts):
        raise ValueError(f"split() got {len(counts)} lengths and {len(counted)} weights")
    if _recorder is None:
        warn_once("split", "split() divides no batch before start() is called")
        return Parts([Part(range(len(counts)))] if counts else [])
    parts = _recorder.guard.split(counts, as_ids(ids, len(counts)), counted, group, skip_too_long)
    with harmless:
        _recorder.see_split(counts)
    return parts


@contextlib.contextmanager
def phase(name: str) -> Iterator[None]:
    """Names a part of a step. Forward, backward and the optimizer are marked without it."""
    recorder = _recorder
    if recorder is None:
        yield
        return
    with harmless:
        name = re.sub(r"\W", "_", name, flags=re.ASCII) or "_"
        recorder.enter_phase(name)
    try:
        yield
    except Exception as error:
        recorder.see_error(error)
        raise
    finally:
        with harmless:
            recorder.leave_phase(name)


def dump() -> None:
    """Writes a snapshot now. In an `except` block, it also logs the exception if that is a memory error."""
    if _recorder is not None:
        _recorder.see_error(sys.exc_info()[1])
        _recorder.dump("request")


class TrainerCallback:
    """Marks the Hugging Face Trainer's steps and writes each micro-batch's lengths. It calls start() if nothing has.

    `id_key` names the entry of a batch that holds its samples' ids. The model does not receive that entry.
    """

    _current: TrainerCallback | None = None

    def __init__(self, *, id_key: str | None = None) -> None:
        self._id_key = id_key
        self._hook: Any = None
        if _recorder is None:
            start()

    def __getattr__(self, name: str) -> Callable[..., None]:
        # In place of inheriting from transformers, which is no dependency.
        if not name.startswith("on_"):
            raise AttributeError(name)
        return lambda *args, **kwargs: None

    def on_train_begin(self, args: Any, state: Any, control: Any, model: Any = None, **kwargs: Any) -> None:
        with harmless:
            # The script's own callback comes after the launcher's, and replaces it.
            if TrainerCallback._current is not None:
                TrainerCallback._current._remove_hook()
            # A partial, so that the model can still be pickled.
            self._hook = model.register_forward_pre_hook(functools.partial(_see_batch, self._id_key), with_kwargs=True)
            TrainerCallback._current = self
            if _recorder is not None:
                names = "per_device_train_batch_size", "gradient_accumulation_steps", "gradient_checkpointing"
                _recorder.add_settings({name: getattr(args, name) for name in names if hasattr(args, name)})
                _recorder.add_plan(getattr(state, "max_steps", 0))

    def on_step_begin(self, args: Any, state: Any, control: Any, **kwargs: Any) -> None:
        step(state.global_step + 1)

    def on_evaluate(self, *args: Any, **kwargs: Any) -> None:
        _end_stretch("evaluation")

    def on_save(self, *args: Any, **kwargs: Any) -> None:
        _end_stretch("save")

    def on_train_end(self, *args: Any, **kwargs: Any) -> None:
        # A hook that takes the ids out is still needed by a later evaluate().
        if self._id_key is None:
            self._remove_hook()

    def _remove_hook(self) -> None:
        if self._hook is not None:
            self._hook.remove()
            self._hook = None


def _see_batch(id_key: str | None, model: Any, args: Any, batch: dict[str, Any]) -> tuple[Any, dict[str, Any]]:
    if not is_compiling() and _recorder is not None and model.training and torch_module().is_grad_enabled():
        with harmless:
            _recorder.add_samples(batch.get(id_key or ""), lengths_of(batch))
    return args, {key: value for key, value in batch.items() if key != id_key}


def _end_stretch(name: str) -> None:
    if not is_compiling() and _recorder is not None:
        _recorder.end_stretch(name)


def _end_optimizer(optimizer: object, *arguments: object) -> None:
    if not is_compiling() and _recorder is not None:
        _recorder.end_optimizer(optimizer)


def _watch_phases(recorder: Recorder) -> None:
    autograd = torch_module().autograd
    run_backward, depth = autograd.backward, 0

    @functools.wraps(run_backward)
    def backward(*args: Any, **kwargs: Any) -> Any:
        nonlocal depth
        if is_compiling() or depth:  # reentrant checkpointing nests it
            return run_backward(*args, **kwargs)
        uncompiled(recorder.begin_backward)
        depth += 1
        try:
            result = run_backward(*args, **kwargs)
        except BaseException as error:
            uncompiled(recorder.end_backward, error)
            raise
        finally:
            depth -= 1
        uncompiled(recorder.end_backward, None)
        return result

    never_compile(backward, is_compiling)
    autograd.backward = backward
    after_import("torch.optim.optimizer", lambda module: module.register_optimizer_step_post_hook(_end_optimizer))


def _add_callback(trainer: Any) -> None:
    if TrainerCallback not in trainer.DEFAULT_CALLBACKS:
        trainer.DEFAULT_CALLBACKS.append(TrainerCallback)


def _start_from_environment() -> None:
    first = _recorder is None
    # Children may have another working directory.
    os.environ["HIGHWATER_RECORD"] = os.path.abspath(os.path.expanduser(os.environ["HIGHWATER_RECORD"]))
    start()
    if first:
        after_import("transformers.trainer", _add_callback)
        # ms-swift replaces the Trainer's list when it is imported.
        after_import("swift.trainers.patcher", lambda _: _add_callback(sys.modules["transformers.trainer"]))


if os.environ.get("HIGHWATER_RECORD"):
    _start_from_environment()
