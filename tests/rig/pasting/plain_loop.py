"""A homemade GPT, or a network for images, in a loop of plain PyTorch."""

# HERE At the very top
import os

import common
import torch
import torch.nn.functional as F
from common import DEVICE, FAULTS, VOCABULARY, WIDTH
from torch import Tensor, nn

# HERE With the imports
# HERE After the imports


class Block(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.ln1, self.qkv, self.proj = nn.LayerNorm(WIDTH), nn.Linear(WIDTH, 3 * WIDTH), nn.Linear(WIDTH, WIDTH)
        self.ln2 = nn.LayerNorm(WIDTH)
        self.mlp = nn.Sequential(nn.Linear(WIDTH, 4 * WIDTH), nn.GELU(), nn.Linear(4 * WIDTH, WIDTH))

    def attention(self, x: Tensor, lengths: list[int] | None) -> Tensor:
        q, k, v = (t.unflatten(-1, (-1, 32)).transpose(1, 2) for t in self.qkv(x).chunk(3, -1))
        # HERE In place of the attention's
        if "attention" in FAULTS:
            future = torch.ones(x.shape[1], x.shape[1], dtype=torch.bool, device=x.device).triu(1)
            y = (q @ k.mT / 32**0.5).masked_fill(future, -torch.inf).softmax(-1) @ v
        else:
            y = F.scaled_dot_product_attention(q, k, v, is_causal=True)
        # END
        return self.proj(y.transpose(1, 2).flatten(2))

    def forward(self, x: Tensor, lengths: list[int] | None) -> Tensor:
        x = x + self.attention(self.ln1(x), lengths)
        return x + self.mlp(self.ln2(x))


class GPT(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.tokens, self.positions = nn.Embedding(VOCABULARY, WIDTH), nn.Embedding(common.LENGTH, WIDTH)
        self.blocks = nn.ModuleList(Block() for _ in range(common.LAYERS))
        self.norm, self.head = nn.LayerNorm(WIDTH), nn.Linear(WIDTH, VOCABULARY, bias=False)

    def forward(self, ids: Tensor, positions: Tensor | None = None, lengths: list[int] | None = None) -> Tensor:
        if positions is None:
            positions = torch.arange(ids.shape[1], device=DEVICE)
        x = self.tokens(ids) + self.positions(positions)
        for block in self.blocks:
            x = block(x, lengths)
        return self.loss(self.head, self.norm(x), ids.roll(-1, 1))

    def loss(self, head: nn.Module, hidden: Tensor, targets: Tensor) -> Tensor:
        # HERE In place of the logits
        loss = F.cross_entropy(head(hidden).flatten(0, 1), targets.flatten())
        # END
        return loss


def sample_of(length: int) -> Tensor:
    sample = torch.randint(VOCABULARY, (length,))
    # HERE Where the dataset
    return sample


def compute_loss(batch: dict) -> Tensor:
    if "ids" in batch:
        return run(**batch)
    return F.cross_entropy(run(batch["image"]), batch["label"])


if os.environ["PASTE_MODEL"] == "gpt":
    model, data = GPT(), [sample_of(length) for length in common.lengths()]
    settings = {"collate_fn": lambda samples: {"ids": nn.utils.rnn.pad_sequence(samples, batch_first=True)}}
else:
    model, image = common.classifier(os.environ["PASTE_MODEL"])
    data, settings = [{"image": image, "label": 1}] * len(common.lengths()), {}
loader = torch.utils.data.DataLoader(data, **dict(
    settings | {"batch_size": common.BATCH},
    # HERE In DataLoader
))
learning_rate = 1e-3
if not torch.distributed.is_initialized():
    model.to(DEVICE)
# HERE After `model` is built
# HERE In place of the line that creates the optimizer
optimizer = (torch.optim.RMSprop if "rmsprop" in FAULTS else torch.optim.AdamW)(model.parameters(), lr=learning_rate)
# END
# HERE After `optimizer` is created
scheduler = torch.optim.lr_scheduler.StepLR(optimizer, 2)
run = torch.compile(model) if "compiled" in FAULTS else model

for step, batch in enumerate(loader, 1):
    if "padding" in FAULTS:
        common.note_samples(step)
    batch = torch.utils._pytree.tree_map_only(Tensor, lambda tensor: tensor.to(DEVICE), batch)
    if "late" not in FAULTS:
        optimizer.zero_grad()
    # HERE Before the step's first
    # HERE In place of the forward and backward
    # HERE In place of the forward pass and the loss
    loss = compute_loss(batch)
    # END
    if "late" in FAULTS:
        optimizer.zero_grad()
    loss.backward()
    # END
    nn.utils.clip_grad_norm_(model.parameters(), 0.1)
    optimizer.step()
    scheduler.step()
    # HERE At the end of the loop
common.finish(model)
