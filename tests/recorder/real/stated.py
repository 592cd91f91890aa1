"""Usage: stated.py JOB. Small jobs whose passes are known, for the launcher."""

import sys

import torch
import torch.nn.functional as F
from torch import nn


class Block(nn.Module):
    def __init__(self, width):
        super().__init__()
        self.norm = nn.LayerNorm(width)
        self.up, self.down = nn.Linear(width, 4 * width), nn.Linear(4 * width, width)

    def forward(self, x):
        hidden = self.up(self.norm(x))
        return x + self.down(F.gelu(hidden))


class Decoder(nn.Module):
    def __init__(self, width=512):
        super().__init__()
        self.embed, self.head = nn.Embedding(8000, width), nn.Linear(width, 8000)
        self.blocks = nn.ModuleList(Block(width) for _ in range(4))

    def forward(self, ids):
        x = self.embed(ids) + torch.arange(ids.shape[1], device="cuda")[:, None]
        for block in self.blocks:
            x = block(x)
        return self.head(x)


def loop(lengths=(300, 340, 320, 200_000)):
    """Trains under autocast on 6 rows, and evaluates 10 without it. The last step fails."""
    model = Decoder().cuda()
    optimizer = torch.optim.SGD(model.parameters(), lr=0.1, momentum=0.9)
    for length in lengths:
        ids = torch.zeros(6, length, dtype=torch.long, device="cuda")
        with torch.autocast("cuda", torch.bfloat16):
            loss = nn.CrossEntropyLoss()(model.train()(ids).flatten(0, 1), ids.flatten())
        loss.backward()
        optimizer.step()
        optimizer.zero_grad()
        with torch.no_grad():
            model.eval()(torch.zeros(10, 280, dtype=torch.long, device="cuda"))


def first_step():
    """Fails within the first layer, before any backward pass or optimizer has shown."""
    loop([3_000_000])


def llama():
    import transformers

    config = transformers.LlamaConfig(
        hidden_size=256, intermediate_size=512, num_hidden_layers=2, num_attention_heads=4, vocab_size=1000,
        pad_token_id=0, eos_token_id=None,
    )
    return transformers.LlamaForCausalLM(config)


def trainer():
    import transformers

    arguments = transformers.TrainingArguments(
        "out", max_steps=2, per_device_train_batch_size=3, bf16=True, gradient_checkpointing=True, report_to=[],
        save_strategy="no",
    )
    transformers.Trainer(llama(), arguments, train_dataset=[{"input_ids": [1] * 40, "labels": [1] * 40}] * 6).train()


def generate():
    model, tokens = llama().cuda().eval(), iter(range(3))
    # Without kernels, every sequence seems to have ended.
    model._has_unfinished_sequences = lambda *args, **kwargs: next(tokens, None) is not None
    model.generate(torch.ones(5, 40, dtype=torch.long, device="cuda"), max_new_tokens=3)


def lightning():
    import lightning
    from lightning.fabric.plugins.environments import LightningEnvironment

    class Task(lightning.LightningModule):
        def __init__(self):
            super().__init__()
            self.net = Decoder()

        def training_step(self, batch):
            return self.net(batch).sum()

        def configure_optimizers(self):
            return torch.optim.AdamW(self.parameters(), amsgrad=True)

    lightning.Trainer(
        accelerator="gpu", devices=1, max_epochs=1, precision="16-mixed", logger=False, enable_checkpointing=False,
        plugins=[LightningEnvironment()],
    ).fit(Task(), torch.utils.data.DataLoader(torch.zeros(14, 40, dtype=torch.long), batch_size=7))


globals()[sys.argv[1]]()
