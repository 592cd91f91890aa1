"""The Hugging Face Trainer, with one row that is far too long. With --ids, the script names its samples."""

import random
import sys

import highwater_recorder
import torch
from transformers import AutoModelForCausalLM, Qwen2Config, Trainer, TrainingArguments

WITH_IDS = "--ids" in sys.argv


def collate(rows):
    tokens = torch.zeros(len(rows), max(row["length"] for row in rows), dtype=torch.long)
    batch = {"input_ids": tokens, "labels": tokens}
    return {**batch, "row_id": [row["id"] for row in rows]} if WITH_IDS else batch


callbacks = [highwater_recorder.TrainerCallback(id_key="row_id")] if WITH_IDS else []
torch.backends.cuda.enable_cudnn_sdp(False)
rng = random.Random(0)
rows = [{"id": f"row-{index}", "length": rng.randrange(500, 1500)} for index in range(20)]
rows[15]["length"] = 90_000
config = Qwen2Config(hidden_size=256, intermediate_size=512, num_hidden_layers=1, num_attention_heads=2,
                     num_key_value_heads=2, use_cache=False)
with torch.device("cuda"):
    model = AutoModelForCausalLM.from_config(config, dtype=torch.bfloat16)
settings = TrainingArguments(
    "checkpoints", per_device_train_batch_size=1, gradient_accumulation_steps=2, save_strategy="no", report_to="none",
    remove_unused_columns=False, dataloader_pin_memory=False, train_sampling_strategy="sequential",
)
Trainer(model, settings, data_collator=collate, train_dataset=rows, callbacks=callbacks).train()
