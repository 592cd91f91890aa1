"""T5 under the Seq2SeqTrainer. One article of the fifth step is very long."""

import random

import torch
import transformers

random.seed(1)
lengths = [3000 if i == 35 else random.randint(200, 500) for i in range(48)]
articles = [{"input_ids": [5] * length, "labels": [7] * random.randint(40, 90)} for length in lengths]


def collate(samples):
    def padded(key, value):
        rows = [torch.tensor(sample[key]) for sample in samples]
        return torch.nn.utils.rnn.pad_sequence(rows, batch_first=True, padding_value=value)

    ids = padded("input_ids", 0)
    return {"input_ids": ids, "attention_mask": (ids != 0).long(), "labels": padded("labels", -100)}


config = transformers.T5Config(d_model=768, d_ff=3072, num_layers=12, num_heads=12, decoder_start_token_id=0)
model = transformers.T5ForConditionalGeneration(config)
args = transformers.Seq2SeqTrainingArguments(
    "/tmp/summaries",
    per_device_train_batch_size=8,
    num_train_epochs=1, bf16=True, logging_steps=1, save_strategy="no", report_to="none",
    train_sampling_strategy="sequential",
)
trainer = transformers.Seq2SeqTrainer(model, args, collate, articles)
trainer.train()
print("peak", torch.cuda.max_memory_allocated())
