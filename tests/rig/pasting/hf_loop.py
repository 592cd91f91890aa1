"""A Llama under the Hugging Face Trainer, which clips its gradients by default."""

# HERE At the very top
import random

import common
from transformers import Trainer, TrainerCallback, TrainingArguments, default_data_collator

# HERE With the imports
# HERE After the imports


class Steps(TrainerCallback):
    def on_step_begin(self, args, state, control, **rest):
        if "padding" in common.FAULTS:
            common.note_samples(state.global_step + 1)


def pad(samples: list[dict]) -> dict:
    rows = [sample["input_ids"] for sample in samples]
    filled = [[row + [fill] * (max(map(len, rows)) - len(row)) for row in rows] for fill in (0, -100)]
    return default_data_collator([{"input_ids": ids, "labels": labels} for ids, labels in zip(*filled)])


rng = random.Random(0)
data = [{"input_ids": rng.choices(range(1, common.VOCABULARY), k=length)} for length in common.lengths()]
model = common.language_model()
# HERE After `model` is built
args = TrainingArguments(str(common.OUT / "checkpoints"), **dict(
    dict(per_device_train_batch_size=common.BATCH, max_steps=common.STEPS, optim="adamw_torch", learning_rate=1e-3),
    train_sampling_strategy="sequential", use_cpu=common.DEVICE == "cpu", dataloader_pin_memory=False,
    save_strategy="no", report_to="none", logging_steps=1, gradient_checkpointing="checkpointed" in common.FAULTS,
) | dict(
    # HERE In TrainingArguments
))
# HERE After the TrainingArguments
trainer = Trainer(model, args, train_dataset=data, callbacks=[Steps()], **dict(
    {"data_collator": pad},
    # HERE In Trainer
))
# HERE After `trainer` is created
trainer.train()
common.finish(model)
