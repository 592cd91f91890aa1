"""Two steps catch an OOM, and a third dies of one. Each has one planted sample."""

import highwater_recorder
import torch

LONG = {4: 300_000, 7: 400_000, 10: 500_000}

highwater_recorder.start("run")
model = torch.nn.Sequential(
    torch.nn.Linear(1024, 32768), torch.nn.GELU(), torch.nn.Linear(32768, 1024)
).cuda()
optimizer = torch.optim.AdamW(model.parameters())
for number in range(1, 11):
    lengths = [900 + 37 * number, 800, 700, LONG.get(number, 600)]
    highwater_recorder.step(number, ids=[f"doc-{number}-{row}" for row in range(4)], lengths=lengths)
    try:
        model(torch.zeros(4, max(lengths), 1024, device="cuda")).sum().backward()
        optimizer.step()
    except torch.OutOfMemoryError:
        if number == 10:
            raise
    optimizer.zero_grad()
