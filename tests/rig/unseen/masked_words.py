"""DeBERTa with Accelerate, in float16, on masked words. One document of the fourth step is long."""

import random

import accelerate
import torch
import transformers

random.seed(2)
documents = [torch.randint(5, 50000, (1900 if i == 100 else random.randint(100, 300),)) for i in range(160)]


def collate(samples):
    ids = torch.nn.utils.rnn.pad_sequence(samples, batch_first=True)
    return {"input_ids": ids, "attention_mask": (ids != 0).long(), "labels": ids}


def compute_loss(batch):
    return model(**batch).loss


accelerator = accelerate.Accelerator(mixed_precision="fp16")
config = transformers.DebertaV2Config(
    hidden_size=768, num_hidden_layers=12, num_attention_heads=12, intermediate_size=3072, relative_attention=True,
    position_biased_input=False, pos_att_type=["p2c", "c2p"], position_buckets=256,
)
model = transformers.DebertaV2ForMaskedLM(config)
optimizer = torch.optim.AdamW(model.parameters(), lr=5e-5)
loader = torch.utils.data.DataLoader(documents, batch_size=32, collate_fn=collate)
model, optimizer, loader = accelerator.prepare(model, optimizer, loader)
for step, batch in enumerate(loader, 1):
    loss = compute_loss(batch)
    accelerator.backward(loss)
    optimizer.step()
    optimizer.zero_grad()
    print(f"step {step} loss {loss.item():.3f}")
print("peak", torch.cuda.max_memory_allocated())
