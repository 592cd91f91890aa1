"""Usage: changes.py rows|unfreeze|validate [ROWS]. A small language model, whose sixth step differs from the others."""

import random
import sys

import highwater_recorder
import torch
from torch import nn

VOCABULARY, WIDTH = 64_000, 2048
change = sys.argv[1]
usual_rows = int(sys.argv[2]) if len(sys.argv) > 2 else 8


class Model(nn.Module):
    def __init__(self):
        super().__init__()
        self.embedding = nn.Embedding(VOCABULARY, WIDTH)
        self.layers = nn.ModuleList(
            nn.Sequential(nn.Linear(WIDTH, 8 * WIDTH), nn.GELU(), nn.Linear(8 * WIDTH, WIDTH)) for _ in range(6)
        )
        self.head = nn.Linear(WIDTH, VOCABULARY, bias=False)

    def forward(self, tokens):
        hidden = self.embedding(tokens)
        for layer in self.layers:
            hidden = hidden + layer(hidden)
        return self.head(hidden)


def loss_of(rows, length):
    tokens = torch.randint(VOCABULARY, (rows, length)).cuda()
    return nn.functional.cross_entropy(model(tokens).view(-1, VOCABULARY), tokens.view(-1))


def validate():
    total = 0
    for _ in range(20):
        total = total + loss_of(8, 1200)


highwater_recorder.start("run")
with torch.device("cuda"):
    model = Model()
optimizer = torch.optim.AdamW(model.parameters())
if change == "unfreeze":
    model.embedding.requires_grad_(False)
    model.layers.requires_grad_(False)

random.seed(2)
for number in range(1, 8):
    rows = 40 if change == "rows" and number >= 6 else usual_rows
    lengths = [random.randint(1000, 1400) for _ in range(rows)]
    highwater_recorder.step(number, ids=[f"doc-{number}-{row}" for row in range(rows)], lengths=lengths)
    if number == 6:
        model.requires_grad_(True)
    loss_of(rows, max(lengths)).backward()
    optimizer.step()
    optimizer.zero_grad()
    if change == "validate" and number == 6:
        validate()
