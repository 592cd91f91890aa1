"""Sets the gradients of a split batch beside the whole batch's, on the CPU. Its argument is a table of limits."""

import json
import os
import sys

import highwater_recorder
import torch
import torch.distributed as dist
from torch import nn

RANK, WORLD = int(os.environ.get("RANK", 0)), int(os.environ.get("WORLD_SIZE", 1))
LENGTHS = [[40, 5000, 90, 2500, 2400, 7], [30, 11]][RANK]


def mean_loss(model, samples):
    padded = nn.utils.rnn.pad_sequence(samples, batch_first=True)
    labels = nn.utils.rnn.pad_sequence(samples, batch_first=True, padding_value=-100)
    return nn.functional.cross_entropy(model(padded.flatten()), labels.flatten())


def compare(norm):
    torch.manual_seed(0)
    model = nn.Sequential(nn.Embedding(50, 8), norm(8), nn.Tanh(), nn.Linear(8, 50)).double()
    if WORLD > 1:
        model = nn.parallel.DistributedDataParallel(model)
    samples = [torch.randint(50, (length,)) for length in LENGTHS]
    mean_loss(model, samples).backward()
    whole = [weight.grad for weight in model.parameters()]
    model.zero_grad()
    parts = highwater_recorder.split(LENGTHS, weights=LENGTHS)
    for rows in parts:
        (mean_loss(model, [samples[i] for i in rows]) * rows.share).backward()
    equal = all(torch.allclose(a, b.grad, rtol=1e-9, atol=1e-12) for a, b in zip(whole, model.parameters()))
    return len(parts), equal


def main():
    highwater_recorder.start("run", limits=sys.argv[1])
    if WORLD > 1:
        dist.init_process_group("gloo")
    (count, equal), (_, equal_with_batch_norm) = compare(nn.LayerNorm), compare(nn.BatchNorm1d)
    counts = [count] * WORLD
    if WORLD > 1:
        dist.all_gather_object(counts, count)
        dist.destroy_process_group()
    if RANK == 0:
        print(json.dumps({"parts": counts, "equal": equal, "equal_with_batch_norm": equal_with_batch_norm}))


main()
