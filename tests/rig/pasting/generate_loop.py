"""Batches of prompts through transformers' generate."""

# HERE At the very top
import common
import torch
from transformers import BatchEncoding

# HERE With the imports


def infer(prompts: dict) -> torch.Tensor:
    return model.generate(**prompts, max_new_tokens=3, do_sample=False)


model = common.language_model().eval()
# HERE After `model` is built
for step in range(1, common.STEPS + 1):
    length = 3 * common.LENGTH + 101 * step
    common.note_samples(step, [length] * common.BATCH)
    ids = torch.ones(common.BATCH, length, dtype=torch.long).to(common.DEVICE)
    batch = BatchEncoding({"input_ids": ids, "attention_mask": torch.ones_like(ids)})
    # HERE In place of the call of the model
    outputs = infer(batch)
    # END
common.finish(model)
