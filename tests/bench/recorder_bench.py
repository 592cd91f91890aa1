"""Measures the recorder's cost per step, beyond PyTorch's own recording, and the time of a dump. It needs CUDA.

Two processes take turns at the same steps, one with the recorder, so that the machine's noise reaches both alike.
"""

import argparse
import gc
import importlib
import multiprocessing
import resource
import statistics
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[2] / "packaging" / "recorder"))
recorder = importlib.import_module("highwater_recorder")
ENTRIES = recorder.start.__kwdefaults__["max_entries"]
STEP_SECONDS = 0.1


def set_up(folder):
    global torch, weight, optimizer, ballast
    import torch

    torch.set_num_threads(1)
    if folder:
        recorder.start(folder)
    else:
        torch.cuda.memory._record_memory_history(stacks="python", max_entries=ENTRIES)
    weight = torch.ones(8, device="cuda", requires_grad=True)
    optimizer = torch.optim.SGD([weight], lr=0.1)
    ballast = torch.ones(4 << 20)


def time_step(number, micro_batches, samples, recorded):
    """The step's 100 ms of work is not timed. It is there to leave the caches as cold as training does."""
    ids, lengths = [f"doc-{index:06d}" for index in range(samples)], [1000] * samples
    passes = [lambda: (weight * 2).sum().backward()] * micro_batches
    parts = [lambda: recorded and recorder.step(number, ids=ids, lengths=lengths), *passes, optimizer.step]
    seconds = 0
    for part in parts:
        until = time.perf_counter() + STEP_SECONDS / len(parts)
        while (began := time.perf_counter()) < until:
            ballast.sum()
        part()
        seconds += time.perf_counter() - began
    return seconds


def time_pass(modules):
    """Of a model that only calls its modules, so that the difference is not lost in their work."""
    model = torch.nn.Sequential(torch.nn.Linear(8, 8, device="cuda"), *(torch.nn.Identity() for _ in range(modules)))
    inputs, seconds = torch.ones(4, 8, device="cuda"), []
    for _ in range(200):
        began = time.perf_counter()
        model(inputs)
        seconds.append(time.perf_counter() - began)
    return statistics.median(seconds)


def fill_history(depth):
    if depth > 0:
        return fill_history(depth - 1)
    for _ in range(ENTRIES // 3 + 1):
        torch.empty(8, device="cuda")


def time_dump():
    held = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    began = time.perf_counter()
    recorder.dump()
    return time.perf_counter() - began, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss - held


def time_names(layers):
    """For a model of that many layers of 12 parameters, with gradients and Adam's state."""
    with torch.device("cuda"):
        model = torch.nn.ModuleList(torch.nn.TransformerEncoderLayer(8, 2, 8) for _ in range(layers))
    for parameter in model.parameters():
        parameter.grad = torch.zeros_like(parameter)
    adam = torch.optim.Adam(model.parameters())
    adam.step()
    snapshot, seconds = torch.cuda.memory._snapshot(), []
    gc.collect()
    gc.disable()  # as in a dump
    for _ in range(5):
        began = time.perf_counter()
        importlib.import_module("highwater_recorder._names").add_names(snapshot)
        seconds.append(time.perf_counter() - began)
    gc.enable()
    return statistics.median(seconds), len(snapshot["highwater"]["tensors"]), len(gc.get_objects())


def worker(folder):
    return ProcessPoolExecutor(1, multiprocessing.get_context("spawn"), set_up, (folder,))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--steps", type=int, default=100)
    parser.add_argument("--samples", type=int, default=64, help="in a step")
    parser.add_argument("--depth", type=int, default=60, help="frames in a stack")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder, worker(None) as plain, worker(folder) as recorded:
        for micro_batches in (1, 4):
            costs = []
            for number in range(options.steps):
                alone = plain.submit(time_step, number, micro_batches, options.samples, False).result()
                costs.append(recorded.submit(time_step, number, micro_batches, options.samples, True).result() - alone)
            cost = statistics.median(costs)
            print(f"micro-batches {micro_batches}: {cost * 1e3:.2f} ms, {cost / STEP_SECONDS:.2%} of a 100 ms step")

        for modules in (0, 400):
            alone, watched = (each.submit(time_pass, modules).result() for each in (plain, recorded))
            print(f"a pass through {modules + 2} modules: {(watched - alone) * 1e3:.3f} ms")

        recorded.submit(fill_history, options.depth).result()
        seconds, kibibytes = recorded.submit(time_dump).result()
        size = next(Path(folder).glob("*/snapshot.pickle")).stat().st_size
        print(f"dump of {ENTRIES:,} events with {options.depth} frames: {seconds:.1f} s, {size / 2**20:.0f} MiB on "
              f"disk, {kibibytes / 1024:.0f} MiB more at the peak of resident memory")
        for layers in (32, 1000):
            seconds, tensors, objects = recorded.submit(time_names, layers).result()
            print(f"names of {tensors:,} tensors among {objects:,} objects: {seconds:.2f} s")


if __name__ == "__main__":
    main()
