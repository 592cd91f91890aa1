"""A network of timm under Lightning."""

# HERE At the very top
import os

import common
import lightning
import torch
from lightning.fabric.plugins.environments import LightningEnvironment

# HERE With the imports
# HERE After the imports


class Classifier(lightning.LightningModule):
    def __init__(self, net: torch.nn.Module) -> None:
        super().__init__()
        self.net = net

    def training_step(self, batch, index):
        return torch.nn.functional.cross_entropy(self.net(batch[0]), batch[1])

    def configure_optimizers(self):
        learning_rate = 1e-3
        # HERE In place of the line that creates the optimizer
        optimizer = torch.optim.AdamW(self.parameters(), lr=learning_rate)
        # END
        # HERE After `optimizer` is created
        return optimizer


class OneOfSeveral(LightningEnvironment):
    """This process stands for all ranks of a fake process group."""

    creates_processes_externally = True
    main_port = 0


if ranks := int(os.environ.get("PASTE_RANKS", 0)):
    lightning.fabric.utilities.device_parser._get_all_available_gpus = lambda **_: list(range(ranks))
net, image = common.classifier(os.environ["PASTE_MODEL"])
model, batch_size = Classifier(net), common.BATCH
# HERE After `model` is built
loader = torch.utils.data.DataLoader([(image, 1)] * len(common.lengths()), **dict(
    {"batch_size": batch_size},
    # HERE In DataLoader
))
settings = {"precision": "16-mixed", "gradient_clip_val": 1.0} if "fp16" in common.FAULTS else {}
trainer = lightning.Trainer(**dict(
    dict(settings, accelerator="gpu", devices=1, max_epochs=1, logger=False, enable_checkpointing=False),
    plugins=[OneOfSeveral()], use_distributed_sampler=False,
    # HERE In Trainer
))
# HERE After `trainer` is created
trainer.fit(model, loader)
common.finish(model)
