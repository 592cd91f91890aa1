"""A diffusion transformer with adaptive norms and an averaged copy, on latents. Its batch is too large."""

import copy

import torch
import torch.nn.functional as F
from torch import nn

WIDTH, PATCHES = 1152, 1024


class Block(nn.Module):
    def __init__(self):
        super().__init__()
        self.norm = nn.LayerNorm(WIDTH, elementwise_affine=False)
        self.attention = nn.MultiheadAttention(WIDTH, 16, batch_first=True)
        self.mlp = nn.Sequential(nn.Linear(WIDTH, 4 * WIDTH), nn.GELU("tanh"), nn.Linear(4 * WIDTH, WIDTH))
        self.modulation = nn.Sequential(nn.SiLU(), nn.Linear(WIDTH, 6 * WIDTH))

    def forward(self, x, condition):
        shift, scale, gate, shift2, scale2, gate2 = self.modulation(condition)[:, None].chunk(6, -1)
        h = self.norm(x) * (1 + scale) + shift
        x = x + gate * self.attention(h, h, h, need_weights=False)[0]
        return x + gate2 * self.mlp(self.norm(x) * (1 + scale2) + shift2)


class Denoiser(nn.Module):
    def __init__(self):
        super().__init__()
        self.patches, self.time = nn.Conv2d(4, WIDTH, 2, 2), nn.Embedding(1000, WIDTH)
        self.places = nn.Parameter(torch.zeros(PATCHES, WIDTH))
        self.blocks = nn.ModuleList(Block() for _ in range(20))
        self.out = nn.Linear(WIDTH, 16)

    def forward(self, latents, times):
        x, condition = self.patches(latents).flatten(2).mT + self.places, self.time(times)
        for block in self.blocks:
            x = block(x, condition)
        return self.out(x).reshape(latents.shape)


def compute_loss(batch):
    noise, times = torch.randn_like(batch), torch.randint(1000, (len(batch),), device="cuda")
    with torch.autocast("cuda", torch.bfloat16):
        return F.mse_loss(model(batch + noise * times[:, None, None, None] / 1000, times), noise)


model = Denoiser().cuda()
average = copy.deepcopy(model).requires_grad_(False)
optimizer = torch.optim.AdamW(model.parameters(), lr=1e-4)
for step, batch in enumerate(torch.utils.data.DataLoader(torch.randn(384, 4, 64, 64), batch_size=96), 1):
    batch = batch.cuda()
    optimizer.zero_grad()
    loss = compute_loss(batch)
    loss.backward()
    optimizer.step()
    with torch.no_grad():
        torch._foreach_lerp_(list(average.parameters()), list(model.parameters()), 1e-3)
    print(f"step {step}: loss {loss.item():.3f}")
print("peak", torch.cuda.max_memory_allocated())
