"""Usage: compiled.py WAY [--record]. Trains with torch.compile, and prints what Dynamo made of it as JSON."""

import json
import sys
import warnings

import highwater_recorder
import torch
from torch import nn
from torch._dynamo.utils import counters

way, graphs = sys.argv[1], []
if "--record" in sys.argv:
    highwater_recorder.start("run")


class Block(nn.Module):
    def __init__(self):
        super().__init__()
        self.up, self.down = nn.Linear(64, 256), nn.Linear(256, 64)

    def forward(self, x):
        hidden = self.up(x).relu()
        if way == "broken":
            torch._dynamo.graph_break()
        return x + self.down(hidden)


class Net(nn.Module):
    def __init__(self):
        super().__init__()
        self.embed, self.blocks = nn.Embedding(100, 64), nn.ModuleList(Block() for _ in range(3))

    def forward(self, ids):
        x = self.embed(ids)
        for block in self.blocks:
            x = block(x)
        return x


def backend(graph, inputs):
    graphs.append(len(graph.graph.nodes))
    return graph.forward


def loss_of(ids):
    return model(ids).sum()


def train_step(ids):
    loss_of(ids).backward()
    optimizer.step()


model = Net().cuda()
optimizer = torch.optim.SGD(model.parameters(), lr=0.1)
if way in ("whole", "broken"):
    model = torch.compile(model, backend=backend, fullgraph=way == "whole")
for module in {"in place": [model], "layers": getattr(model, "blocks")}.get(way, ()):
    module.compile(backend=backend, fullgraph=True)
if way == "function":
    loss_of = torch.compile(loss_of, backend=backend, fullgraph=True)
if way in ("step", "autograd"):
    torch._dynamo.config.compiled_autograd = way == "autograd"
    train_step = torch.compile(train_step, backend=backend)
with warnings.catch_warnings(record=True) as caught:
    warnings.simplefilter("always")
    for _ in range(4):
        train_step(torch.zeros(4, 32, dtype=torch.long, device="cuda"))
print(json.dumps({
    "graphs": graphs, "captured": counters["stats"], "breaks": sum(counters["graph_break"].values()),
    "warnings": sorted({str(each.message) for each in caught}),
}))
