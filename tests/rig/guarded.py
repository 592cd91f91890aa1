"""Trains on batches with a heavy tail of lengths under highwater_recorder.split, and checks what it did.

    RIG/python tests/rig/guarded.py OUT [--packed] [--unguarded] [--expandable]
    RIG/python -m torch.distributed.run --nproc-per-node 2 tests/rig/guarded.py OUT

The package highwater must be installed. Afterwards, each batch that was split runs whole in 90% of the memory.
"""

import argparse
import os
import random
import statistics
import time

import highwater_recorder
import torch
import torch.distributed as dist
import torch.nn.functional as F
from torch import nn

RANK, WORLD = int(os.environ.get("RANK", 0)), int(os.environ.get("WORLD_SIZE", 1))


class Block(nn.Module):
    def __init__(self, width):
        super().__init__()
        self.norm, self.qkv, self.out = nn.LayerNorm(width), nn.Linear(width, 3 * width), nn.Linear(width, width)
        inner = 4 * width
        self.mlp = nn.Sequential(nn.LayerNorm(width), nn.Linear(width, inner), nn.GELU(), nn.Linear(inner, width))

    def forward(self, x):
        q, k, v = self.qkv(self.norm(x)).unflatten(-1, (3, -1, 64)).permute(2, 0, 3, 1, 4)
        x = x + self.out(F.scaled_dot_product_attention(q, k, v, is_causal=True).transpose(1, 2).flatten(2))
        return x + self.mlp(x)


class Model(nn.Module):
    def __init__(self, width, layers, vocabulary):
        super().__init__()
        self.tokens, self.head = nn.Embedding(vocabulary, width), nn.Linear(width, vocabulary, bias=False)
        self.blocks = nn.Sequential(*(Block(width) for _ in range(layers)))

    def forward(self, ids):
        return F.cross_entropy(self.head(self.blocks(self.tokens(ids))).flatten(0, 1).float(), ids.flatten())


def batches(options):
    rng = random.Random(options.seed + RANK)
    for number in range(1, options.steps + 1):
        yield number, [min(int(options.least * rng.paretovariate(options.tail)), options.longest) for _ in range(8)]


def collate(lengths, options):
    shape = (1, sum(lengths)) if options.packed else (len(lengths), max(lengths))
    return torch.zeros(shape, dtype=torch.long).cuda()


def on_every_rank(flag):
    flags = torch.tensor([int(flag)])
    if WORLD > 1:
        dist.all_reduce(flags, dist.ReduceOp.MIN)
    return bool(flags)


def train(model, optimizer, options):
    divided, seconds = [], []
    for number, lengths in batches(options):
        highwater_recorder.step(number, ids=[f"doc-{number}-{i}" for i in range(len(lengths))], lengths=lengths)
        began = time.perf_counter()
        parts = [range(len(lengths))] if options.unguarded else highwater_recorder.split(lengths, weights=lengths)
        seconds.append(time.perf_counter() - began)
        for rows in parts:
            (model(collate([lengths[i] for i in rows], options)) * getattr(rows, "share", 1)).backward()
            on_every_rank(True)  # as FSDP's collectives do, this hangs if the ranks' numbers of parts differ
        optimizer.step()
        optimizer.zero_grad()
        if len(parts) > 1:
            divided.append(lengths)
    return divided, seconds


def fits_whole(model, optimizer, lengths, options):
    optimizer.zero_grad()
    torch.cuda.empty_cache()
    try:
        model(collate(lengths, options)).backward()
    except torch.OutOfMemoryError:
        return False
    return True


def main():
    parser = argparse.ArgumentParser()
    parser.add_argument("out")
    for flag in "packed", "unguarded", "expandable":
        parser.add_argument(f"--{flag}", action="store_true")
    for name, value in dict(steps=1000, seed=0, least=500, tail=1.6, longest=24000, width=1024, layers=6).items():
        parser.add_argument(f"--{name}", type=type(value), default=value)
    options = parser.parse_args()
    if options.expandable:
        os.environ["PYTORCH_ALLOC_CONF"] = "expandable_segments:True"
    highwater_recorder.start(options.out)
    if WORLD > 1:
        dist.init_process_group("gloo")
    with torch.device("cuda"):
        model = Model(options.width, options.layers, 64_000).bfloat16()
    optimizer = torch.optim.AdamW(model.parameters())
    divided, seconds = train(model, optimizer, options)
    print(f"rank {RANK}: {options.steps} steps, {len(divided)} split; a call of split() takes "
          f"{statistics.median(seconds) * 1e6:.0f} us, and {max(seconds):.2f} s at most", flush=True)

    highwater_recorder._recorder._stopped = True  # the failures below are not the run's
    torch.cuda.empty_cache()
    free, total = torch.cuda.mem_get_info()
    torch.cuda.set_per_process_memory_fraction(0.9 * (free + torch.cuda.memory_reserved()) / total)
    needless = sum(on_every_rank(fits_whole(model, optimizer, lengths, options)) for lengths in divided)
    print(f"rank {RANK}: {needless} of them fit whole on every rank with 10% to spare")


if __name__ == "__main__":
    main()
