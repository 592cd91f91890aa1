"""Trains a small language model. On the last rank, step 9 holds one sample that is far too long."""

import os
import random

import highwater_recorder
import torch

RANK, WORLD = int(os.environ.get("RANK", 0)), int(os.environ.get("WORLD_SIZE", 1))


def batches():
    rng = random.Random(RANK)
    for number in range(1, 13):
        samples = {f"doc-{rng.randrange(10**6):06d}": rng.randrange(500, 1500) for _ in range(4)}
        if number == 9 and RANK == WORLD - 1:
            samples.popitem()
            samples["the-long-one"] = 60_000
        yield number, samples


def main():
    highwater_recorder.start("run")
    if WORLD > 1:
        torch.distributed.init_process_group("gloo")
    with torch.device("cuda"):
        model = torch.nn.Sequential(torch.nn.Embedding(64_000, 512), torch.nn.Linear(512, 64_000))
    optimizer = torch.optim.AdamW(model.parameters())
    for number, samples in batches():
        highwater_recorder.step(number, ids=samples.keys(), lengths=samples.values())
        tokens = torch.zeros(len(samples), max(samples.values()), dtype=torch.long).cuda()
        torch.nn.functional.cross_entropy(model(tokens).flatten(0, 1), tokens.flatten()).backward()
        if WORLD > 1:
            torch.distributed.barrier()
        optimizer.step()
        optimizer.zero_grad()


if __name__ == "__main__":
    main()
