"""DeepLab on a ResNet-101 under Lightning, in float32. The crops grow in the fourth step."""

import lightning
import torch
import torch.nn.functional as F
import torchvision


class Crops(torch.utils.data.Dataset):
    def __len__(self):
        return 80

    def __getitem__(self, index):
        side = 384 if index < 48 else 1024
        return torch.randn(3, side, side), torch.zeros(side, side, dtype=torch.long)


class Segmenter(lightning.LightningModule):
    def __init__(self):
        super().__init__()
        self.net = torchvision.models.segmentation.deeplabv3_resnet101(weights_backbone=None, num_classes=21)

    def training_step(self, batch, index):
        images, masks = batch
        return F.cross_entropy(self.net(images)["out"], masks)

    def configure_optimizers(self):
        optimizer = torch.optim.SGD(self.parameters(), lr=0.01, momentum=0.9)
        return optimizer


model = Segmenter()
loader = torch.utils.data.DataLoader(Crops(), batch_size=16)
trainer = lightning.Trainer(accelerator="gpu", devices=1, max_epochs=1, logger=False, enable_checkpointing=False)
trainer.fit(model, loader)
print("peak", torch.cuda.max_memory_allocated())
