"""Usage: loops.py LOOP [unmarked]. Training loops that stray from one like step after another."""

import contextlib
import random
import sys

import highwater_recorder
import torch
from torch import nn

VOCABULARY, WIDTH = 64_000, 2048
highwater_recorder.start("run")
with torch.device("cuda"):
    embedding = nn.Embedding(VOCABULARY, WIDTH)
    layers = [nn.Sequential(nn.Linear(WIDTH, 8 * WIDTH), nn.GELU(), nn.Linear(8 * WIDTH, WIDTH)) for _ in range(3)]
    body = nn.Sequential(embedding, *layers)
    model = nn.Sequential(body, nn.Linear(WIDTH, VOCABULARY, bias=False))
optimizer = torch.optim.AdamW(model.parameters())
random.seed(3)
kept = []


def tokens_of(lengths):
    return torch.randint(VOCABULARY, (len(lengths), max(lengths))).cuda()


def loss_of(lengths):
    tokens = tokens_of(lengths)
    logits = model(tokens)
    return nn.functional.cross_entropy(logits.view(-1, VOCABULARY), tokens.view(-1))


def usual():
    return [random.randint(800, 1400) for _ in range(8)]


def train(number, lengths, epoch=1):
    if "unmarked" not in sys.argv:
        ids = [f"doc-{epoch}-{number}-{row}" for row in range(len(lengths))]
        highwater_recorder.step(number, ids=ids, lengths=lengths)
    loss_of(lengths).backward()
    optimizer.step()
    optimizer.zero_grad()
    print(f"step {number} | loss 2.5 | peak_mem {torch.cuda.max_memory_allocated() / 2**30:.2f} GiB", flush=True)
    torch.cuda.reset_peak_memory_stats()


def validate():
    total = 0
    for _ in range(20):
        total = total + loss_of(usual())


def validation():
    for number in range(1, 7):
        train(number, usual())
    validate()


def kept_error():
    for number in range(1, 9):
        try:
            train(number, [*usual()[1:], 12_500] if number == 6 else usual())
        except torch.OutOfMemoryError as error:
            if kept:
                raise
            kept.append(error)


def skipped_step():
    for number in range(1, 9):
        try:
            train(number, [*usual()[1:], 9000] if number == 6 else usual())
        except torch.OutOfMemoryError as error:
            kept.append(error)


def ramp():
    for number in range(1, 20):
        train(number, [1024] * (4 + 6 * number))


def epochs():
    for epoch in 1, 2:
        for number in range(1, 8):
            train(number, [*usual()[1:], 12_000] if (epoch, number) == (2, 4) else usual(), epoch)


def leak_and_long_sample():
    for number in range(1, 12):
        train(number, [*usual()[1:], 7000] if number == 9 else usual())
        kept.append(body(tokens_of([1000] * 6)).norm())


def emptied_list():
    for number in range(1, 25):
        train(number, usual())
        with torch.no_grad():
            kept.append(body(tokens_of([1000] * 2)))
        if number == 16:
            kept.clear()


def micro_batches():
    for number in range(1, 7):
        for part, lengths in enumerate(([12_000], [*usual()[1:], 11_000]) if number == 6 else ([1000], usual())):
            highwater_recorder.step(number, ids=[f"doc-{part}-{row}" for row in range(len(lengths))], lengths=lengths)
            loss_of(lengths).backward()
        optimizer.step()
        optimizer.zero_grad()


def one_line():
    layers = nn.Sequential(nn.Linear(3, 256), nn.GELU(), nn.Linear(256, 256)).cuda()
    plain = torch.optim.SGD(layers.parameters(), 0.1, momentum=0.9)
    for number in range(1, 7):
        layers(torch.empty(4096, 8192 if number == 6 else 512, 3, device="cuda")).mean().backward()
        plain.step()
        plain.zero_grad()


def resumed():
    """Prints only every fifth step."""
    for number in range(1200, 1220):
        with contextlib.redirect_stdout(None if number % 5 else sys.stdout):
            train(number, [*usual()[1:], 12_000] if number == 1213 else usual())


def epoch_start():
    for epoch in 1, 2:
        for number in range(1, 7):
            train(number, [*usual()[1:], 12_000] if epoch == 2 else usual(), epoch)


def progress_bar():
    from tqdm import tqdm

    for number in tqdm(range(9), mininterval=0):
        with contextlib.redirect_stdout(None):
            train(number, [*usual()[1:], 12_000] if number == 6 else usual())


def several_skips():
    for number in range(1, 12):
        with contextlib.suppress(torch.OutOfMemoryError):
            train(number, [*usual()[1:], {5: 11_000, 6: 11_500, 10: 12_000}.get(number, 1000)])
        optimizer.zero_grad()


def retry_in_except():
    for number in range(1, 7):
        lengths = [*usual(), *usual(), *usual(), 4000 if number == 6 else 1000]
        try:
            train(number, lengths)
        except torch.OutOfMemoryError:
            loss_of(lengths[:12]).backward()


def long_validation_sample():
    @torch.no_grad()
    def evaluate():
        for lengths in usual(), usual(), [*usual()[1:], 30_000]:
            loss_of(lengths)

    for number in range(1, 7):
        train(number, usual())
    evaluate()


globals()[sys.argv[1]]()
