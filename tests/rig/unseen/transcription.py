"""A stack of bidirectional GRUs after two convolutions, with CTC. One recording of the fifth step is long."""

import random

import torch
import torch.nn.functional as F
from torch import nn

random.seed(3)
recordings = [torch.randn(14000 if i == 270 else random.randint(600, 1500), 80) for i in range(384)]


class Recurrent(nn.Module):
    def __init__(self, inputs):
        super().__init__()
        self.norm, self.gru = nn.LayerNorm(inputs), nn.GRU(inputs, 1024, batch_first=True, bidirectional=True)

    def forward(self, x):
        return F.dropout(self.gru(F.gelu(self.norm(x)))[0], 0.1)


class Transcriber(nn.Module):
    def __init__(self):
        super().__init__()
        self.front = nn.Sequential(nn.Conv1d(80, 512, 5, 2), nn.ReLU(), nn.Conv1d(512, 2048, 5), nn.ReLU())
        self.layers = nn.Sequential(*(Recurrent(2048) for _ in range(5)))
        self.letters = nn.Linear(2048, 29)

    def forward(self, features):
        return self.letters(self.layers(self.front(features.mT).mT)).log_softmax(-1)


def compute_loss(batch):
    scores = model(batch).transpose(0, 1)
    text = torch.randint(1, 29, (len(batch), 60), device="cuda")
    return F.ctc_loss(scores, text, [len(scores)] * len(batch), [60] * len(batch), zero_infinity=True)


model = Transcriber().cuda()
optimizer = torch.optim.RAdam(model.parameters(), lr=1e-4)
loader = torch.utils.data.DataLoader(
    recordings, batch_size=64, collate_fn=lambda samples: nn.utils.rnn.pad_sequence(samples, batch_first=True),
)
for step, batch in enumerate(loader, 1):
    batch = batch.cuda()
    optimizer.zero_grad()
    loss = compute_loss(batch)
    loss.backward()
    optimizer.step()
    print(f"step {step} loss {loss.item():.3f}")
print("peak", torch.cuda.max_memory_allocated())
