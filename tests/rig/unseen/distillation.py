"""A Swin transformer learns from a frozen ViT. Its batch is too large."""

import timm
import torch
import torch.nn.functional as F


def compute_loss(batch):
    with torch.autocast("cuda", torch.bfloat16):
        with torch.no_grad():
            targets = teacher(batch).softmax(-1)
        return F.cross_entropy(model(batch), targets)


teacher = timm.create_model("vit_large_patch16_224").cuda().eval().requires_grad_(False)
model = timm.create_model("swin_small_patch4_window7_224").cuda()
optimizer = torch.optim.AdamW(model.parameters(), lr=1e-3)
for step in range(1, 4):
    batch = torch.randn(1024, 3, 224, 224, device="cuda")
    optimizer.zero_grad()
    loss = compute_loss(batch)
    loss.backward()
    optimizer.step()
    print(f"step {step} loss {loss.item():.3f}")
print("peak", torch.cuda.max_memory_allocated())
