"""Writes a made-up training run as PyTorch would: a snapshot that ends in an OOM, a log and a table of samples."""

import argparse
import gc
import json
import pickle
import random
from dataclasses import dataclass, fields
from pathlib import Path

from event_writer import EventWriter

MIB = 1 << 20
TOKEN_BYTES = 2048
USUAL_TOKENS = 1024
START_US = 1_800_000_000_000_000


@dataclass
class Shape:
    events: int = 6_000_000
    steps: int = 150
    stacks: int = 500
    blocks: int = 1000  # that live throughout
    segments: int = 100
    depth: int = 30  # of a stack
    streamed: int = 0  # 1 writes the events as they come, and the segments after them
    rank: int = 0
    failing: int = 0  # the rank that gets the long sample


def frame(name, file, line):
    return {"name": name, "filename": file, "line": line}


class Trace:
    """Activations are freed in reverse order within one segment, so each lies where the real allocator puts it."""

    def __init__(self, shape, events):
        self.events = events
        self.segments = []
        self.next_address = 1 << 46
        self.time = START_US
        self.loop = [frame(f"call_{n}", "/job/torch/nn/modules/module.py", n + 1) for n in range(shape.depth - 3)]
        self.loop.append(frame("main", "/job/train.py", 40))
        self.layers = [frame("forward", "/job/model.py", 100 + n) for n in range(shape.stacks)]
        self.embedding = frame("embedding", "/job/torch/nn/functional.py", 2500)

    def add(self, action, address, size, frames, **more):
        self.time += 7
        self.events.append({"action": action, "addr": address, "size": size, "stream": 0, "time_us": self.time,
                            "frames": frames, **more})

    def free(self, address, size):
        frames = self.loop[:12]
        self.add("free_requested", address, size, frames)
        self.add("free_completed", address, size, frames)

    def segment(self, size, block_size=0, count=0):
        """Holds `count` parameters for good."""
        address, self.next_address = self.next_address, self.next_address + size
        frames = [frame("__init__", "/job/torch/nn/modules/linear.py", 106), frame("build", "/job/train.py", 10)]
        self.add("segment_alloc", address, size, frames)
        blocks = []
        self.segments.append({"device": 0, "address": address, "total_size": size, "stream": 0, "blocks": blocks,
                              "segment_type": "small" if size == 2 * MIB else "large"})
        for n in range(count):
            self.hold(address + n * block_size, block_size, frames)
            self.add("alloc", address + n * block_size, block_size, frames)
        return address

    def hold(self, address, size, frames):
        self.segments[-1]["blocks"].append({"address": address, "size": size, "requested_size": size,
                                            "state": "active_allocated", "frames": frames})

    def micro_batch(self, start, room, tokens, count, first_layer):
        """Returns whether it fitted."""
        size = tokens * TOKEN_BYTES
        made = []
        for n in range(count):
            inner = [self.layers[(first_layer + n) % len(self.layers)]] if n else [self.embedding, self.layers[0]]
            if (n + 1) * size > room:
                self.add("oom", 0, size, inner + self.loop, device_free=MIB)
                for address, frames in made:
                    self.hold(address, size, frames)
                return False
            made.append((start + n * size, inner + self.loop))
            self.add("alloc", made[-1][0], size, made[-1][1])
        for address, _ in reversed(made):
            self.free(address, size)
        return True


def write_run(folder, shape):
    gc.disable()
    folder.mkdir(parents=True, exist_ok=True)
    path = folder / f"snapshot_rank{shape.rank}.pickle"
    trace = Trace(shape, EventWriter(path) if shape.streamed else [])
    for first in range(0, shape.blocks, 4096):
        trace.segment(2 * MIB, 512, min(4096, shape.blocks - first))
    for _ in range(shape.segments):
        trace.segment(12 * MIB, 12 * MIB, 1)
    per_step = max(8, shape.events // shape.steps // 3)
    per_batch = min(per_step, 1000)
    room = per_batch * USUAL_TOKENS * TOKEN_BYTES * 4
    start = trace.segment(room)

    lengths = random.Random(shape.rank)
    annotations, samples, lines = [], [], []
    for step in range(1, shape.steps + 1):
        is_long = step == shape.steps and shape.rank == shape.failing
        tokens = USUAL_TOKENS * 15 if is_long else USUAL_TOKENS + lengths.randrange(-200, 200)
        samples.append({"step": step, "rank": shape.rank, "sample_id": f"doc-{shape.rank}-{step}", "seq_len": tokens})
        firsts = range(step * per_step, (step + 1) * per_step - per_batch + 1, per_batch)
        if not all(trace.micro_batch(start, room, tokens, per_batch, first) for first in firsts):
            break
        for stage in ("START", "END"):
            trace.time += 7
            annotations.append({"stage": stage, "name": "Optimizer.step#SGD.step", "device": 0, "time_us": trace.time})
        lines.append(f"step {step} | loss {1 + 1 / step:.4f}\n")

    if shape.streamed:
        trace.events.finish({"segments": trace.segments, "external_annotations": annotations})
    else:
        with open(path, "wb") as file:
            pickle.dump({"segments": trace.segments, "device_traces": [trace.events],
                         "external_annotations": annotations}, file, protocol=4)
    with open(folder / "samples.jsonl", "a" if shape.rank else "w") as file:
        file.writelines(json.dumps(sample) + "\n" for sample in samples)
    if shape.rank == shape.failing:
        (folder / "train.log").write_text("".join(lines))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--ranks", type=int, default=1)
    for field in fields(Shape):
        if field.name != "rank":
            parser.add_argument("--" + field.name, type=int, default=field.default)
    arguments = vars(parser.parse_args())
    folder, ranks = arguments.pop("folder"), arguments.pop("ranks")
    for rank in range(ranks):
        write_run(folder, Shape(rank=rank, **arguments))


if __name__ == "__main__":
    main()
