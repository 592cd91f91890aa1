"""Times a script's steps without recording, with PyTorch's own, and with the recorder, which includes PyTorch's.

    python tests/bench/step_cost.py SCRIPT [ARGUMENT...]

A step lasts from one call of the optimizer to the next. The three take turns, so that noise reaches them alike.
"""

import importlib
import multiprocessing
import os
import runpy
import statistics
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

ROUNDS = 3


def step_seconds(mode, command, folder):
    import torch
    from torch.optim.optimizer import register_optimizer_step_post_hook

    sys.path[:0] = str(Path(command[0]).parent), str(Path(__file__).resolve().parents[2] / "packaging" / "recorder")
    recorder = importlib.import_module("highwater_recorder")
    if mode == "the recorder":
        recorder.start(folder)
    if mode == "PyTorch's recording":
        torch.cuda.memory._record_memory_history(stacks="python", max_entries=recorder.DEFAULT_MAX_ENTRIES)
    ends = []
    register_optimizer_step_post_hook(lambda *arguments: ends.append(time.perf_counter()))
    sys.argv = command
    os.dup2(os.open(os.devnull, os.O_WRONLY), 1)
    runpy.run_path(command[0], run_name="__main__")
    return statistics.median(b - a for a, b in zip(ends[10:], ends[11:]))


def main():
    times = {"no recording": [], "PyTorch's recording": [], "the recorder": []}
    for _ in range(ROUNDS):
        for mode, seconds in times.items():
            with tempfile.TemporaryDirectory() as folder:
                with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as worker:
                    seconds.append(worker.submit(step_seconds, mode, sys.argv[1:], folder).result())
    for mode, seconds in times.items():
        print(f"{mode}: {statistics.median(seconds) * 1e3:.2f} ms a step")


if __name__ == "__main__":
    main()
