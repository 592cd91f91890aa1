"""Trains small models until they run out of memory, or for good, and writes each step's figures and the real end.

    RIG/python tests/rig/long_runs.py OUT FIRST_SEED COUNT

check_forecasts.py then shows Highwater the beginning of each log.
"""

import json
import os
import random
import sys
from pathlib import Path

import torch
import torch._dynamo  # noqa: F401  (the optimizer would import it in every child)
import torch.nn.functional as F
from torch import nn

KINDS = "leak growth steady leak growth capped tail stairs jump sawtooth plateau pins".split()
CAUSES = dict(leak="leak", stairs="leak", growth="length_growth", tail="outlier_sample", pins="fragmentation")
GIB = 2**30


class Model(nn.Module):
    def __init__(self, width, vocabulary, scores):
        super().__init__()
        self.scores = scores
        self.tokens, self.head = nn.Embedding(vocabulary, width), nn.Linear(width, vocabulary, bias=False)
        self.up, self.down = nn.Linear(width, 16 * width), nn.Linear(16 * width, width)

    def forward(self, ids):
        x = self.tokens(ids)
        if self.scores:
            heads = x.unflatten(-1, (32, -1)).transpose(1, 2)
            x = x + ((heads @ heads.mT).softmax(-1) @ heads).transpose(1, 2).flatten(2)
        x = x + self.down(F.gelu(self.up(x)))
        return F.cross_entropy(self.head(x).flatten(0, 1).float(), ids.flatten())


class Run:
    """`steps` is about when it should fail. A run without a fault stops there."""

    def __init__(self, seed):
        self.rng = rng = random.Random(seed)
        self.kind = KINDS[seed % len(KINDS)]
        self.mib = rng.choice([16000, 24217, 40326, 81079])
        self.expandable = rng.random() < 0.4 and self.kind != "pins"
        self.sigma = 0 if self.kind == "pins" else rng.choice([0, 0.05, 0.1, 0.2, 0.35])
        self.steps, self.rows = rng.randrange(80, 500), rng.choice([1, 4, 8])
        self.packs, self.scores = rng.random() < 0.2, rng.random() < 0.25
        self.multiple = rng.choice([1, 1, 8, 64])
        self.kept = []
        os.environ["NOGPU_MIB"] = str(self.mib)
        os.environ["PYTORCH_ALLOC_CONF"] = "expandable_segments:True" if self.expandable else ""
        with torch.device("cuda"):
            self.model = Model(rng.choice([1024, 2048]), rng.choice([32000, 128256]), self.scores).bfloat16()
        self.optimizer = torch.optim.AdamW(self.model.parameters())

    def train(self, lengths):
        shape = (1, sum(lengths)) if self.packs else (len(lengths), max(lengths))
        ids = torch.zeros(shape[0], -(-shape[1] // self.multiple) * self.multiple, dtype=torch.long, device="cuda")
        self.model(ids).backward()
        self.optimizer.step()
        self.optimizer.zero_grad()

    def find_limit(self):
        """The length at which the peak is the whole GPU, by a parabola through three short batches."""
        peaks = []
        for tokens in 512, 2048, 3072, 4096:
            torch.cuda.reset_peak_memory_stats()
            self.train([tokens // self.rows] * self.rows)
            peaks.append(torch.cuda.max_memory_allocated())
        torch.cuda.empty_cache()
        slope, bend = peaks[2] - peaks[1], peaks[3] - 2 * peaks[2] + peaks[1]
        slope, bend = max(slope, peaks[3] - peaks[2] - bend, 2**27), max(0, bend)
        units = 0
        while peaks[1] + slope * units + bend * units * (units - 1) / 2 < self.mib * 2**20:
            units += 0.05
        return (2 + units) * 1024 / self.rows

    def lengths(self, step, limit):
        rng, part = self.rng, step / self.steps
        top = limit / (1 + 2.5 * self.sigma) / (1 + 2 * self.sigma)
        median = {
            "growth": top * (0.3 + 0.7 * part),
            "capped": top * (0.3 + 2.5 * part),
            "plateau": top * 0.6 * min(1, 0.3 + 2.5 * part),
            "steady": top * (0.6 if self.sigma else 0.82),
            "tail": limit * 0.1,
            "pins": limit * 0.04,
        }.get(self.kind, top * 0.5)
        if self.kind == "tail":
            return [int(median * rng.paretovariate(3)) for _ in range(self.rows)]
        cap = limit * 0.7 if self.kind == "capped" else limit * 10
        return [max(16, int(min(cap, median * rng.lognormvariate(0, self.sigma)))) for _ in range(self.rows)]

    def keep(self, step):
        each = int(self.mib * 2**20 * 0.4 / self.steps)
        size = {
            "leak": each,
            "stairs": 12 * each * (step % 12 == 0),
            "jump": each * self.steps // 4 * (step == self.steps // 3),
            "sawtooth": each,
        }.get(self.kind, 0)
        if self.kind == "sawtooth" and step % (self.steps // 5) == 0:
            self.kept.clear()
        if size:
            self.kept.append(torch.empty(size, dtype=torch.uint8, device="cuda"))
        if self.kind == "pins" and step % (self.steps // 16) == 0:
            # A small block at the end of a segment keeps it, and the rest is too small for the next buffer.
            size = (self.mib // 40 + 2 * len(self.kept)) * 2**21
            torch.empty(size, dtype=torch.uint8, device="cuda")
            scratch = [torch.empty(size - 2**21, dtype=torch.uint8, device="cuda")]
            self.kept.append(torch.empty(2**21, dtype=torch.uint8, device="cuda"))
            scratch.clear()


def record(out, seed):
    run = Run(seed)
    limit, rows, failed = run.find_limit(), [], None
    for step in range(1, run.steps * (4 if run.kind in CAUSES else 1) + 1):
        lengths = run.lengths(step, limit)
        torch.cuda.reset_peak_memory_stats()
        try:
            run.train(lengths)
            run.keep(step)
        except torch.OutOfMemoryError:
            failed = step
            break
        stats = {name: value.get("all") for name, value in torch.cuda.memory_stats_as_nested_dict().items()
                 if name.endswith("_bytes")}
        rows.append(dict(
            max_len=max(lengths), tokens=sum(lengths), peak=stats["allocated_bytes"]["peak"],
            allocated=stats["allocated_bytes"]["current"], reserved=stats["reserved_bytes"]["peak"],
            inactive_split=stats["inactive_split_bytes"]["current"],
        ))
    settings = {name: getattr(run, name) for name in ("kind", "sigma", "rows", "packs", "scores", "expandable")}
    truth = dict(settings, cause=CAUSES.get(run.kind), capacity=run.mib * 2**20, failed=failed, steps=rows)
    (out / f"{seed}-{run.kind}.json").write_text(json.dumps(truth))


def main():
    out, first, count = Path(sys.argv[1]), int(sys.argv[2]), int(sys.argv[3])
    out.mkdir(parents=True, exist_ok=True)
    for seed in range(first, first + count):
        if (child := os.fork()) == 0:  # the GPU's size and the allocator's settings are read once
            try:
                record(out, seed)
            except torch.OutOfMemoryError:
                print(f"{seed}: the model does not fit")
            os._exit(0)
        os.waitpid(child, 0)


if __name__ == "__main__":
    main()
