"""What the scripts share. Highwater's code goes below a line `# HERE its comment`, in place of all up to `# END`."""

import json
import os
import sys
from pathlib import Path

import torch
import torch.nn.functional as F
from torch import Tensor, nn

OUT = Path(os.environ["PASTE_OUT"])
# On the CPU, the kernels are real, so a tiny model shows whether the code changes what is learned.
DEVICE = os.environ.get("PASTE_DEVICE", "cuda")
WIDTH, LENGTH, VOCABULARY = (512, 512, 16384) if DEVICE == "cuda" else (64, 12, 96)
LAYERS, BATCH, STEPS = 8, 8, 4
FAULTS = os.environ.get("PASTE_FAULTS", "").split()

torch.manual_seed(0)
torch.backends.cudnn.enabled = False  # the rig lacks it
torch.backends.cuda.enable_cudnn_sdp(False)
if os.environ.get("PASTE_RECORD"):
    sys.path.insert(0, str(Path(__file__).parents[3] / "packaging" / "recorder"))
    import highwater_recorder

    highwater_recorder.start(OUT / "run")
if ranks := int(os.environ.get("PASTE_RANKS", 0)):
    from torch.testing._internal.distributed.fake_pg import FakeStore

    os.environ.update(RANK="0", LOCAL_RANK="0", WORLD_SIZE=str(ranks), MASTER_ADDR="127.0.0.1", MASTER_PORT="0")
    torch.distributed.init_process_group("fake", rank=0, world_size=ranks, store=FakeStore())


def lengths() -> list[int]:
    """Of all samples. With the fault `padding`, one in each batch is four times as long as the others."""
    return [LENGTH // 4 if "padding" in FAULTS and i % BATCH else LENGTH for i in range(BATCH * STEPS)]


def note_samples(step: int, sizes: list[int] | None = None) -> None:
    if os.environ.get("PASTE_RECORD"):
        highwater_recorder.step(step, lengths=sizes or lengths()[:BATCH])


def finish(model: nn.Module) -> None:
    result: dict = {"keys": list(model.state_dict())}
    if DEVICE == "cuda":
        result["peak"] = torch.cuda.max_memory_allocated()
        result["expandable"] = any(segment["is_expandable"] for segment in torch.cuda.memory_snapshot())
    else:
        result["weights"] = torch.cat([w.detach().flatten().float() for w in model.parameters()])[::97].tolist()
    (OUT / "result.json").write_text(json.dumps(result))
    if os.environ.get("PASTE_RECORD"):
        highwater_recorder.dump()


def language_model() -> nn.Module:
    import transformers

    config = transformers.LlamaConfig(
        hidden_size=WIDTH,
        intermediate_size=4 * WIDTH,
        num_hidden_layers=LAYERS,
        num_attention_heads=WIDTH // 32,
        vocab_size=VOCABULARY,
        pad_token_id=0,
        eos_token_id=None,
    )
    attention = "eager" if "attention" in FAULTS else "sdpa"
    with torch.device(DEVICE):
        return transformers.AutoModelForCausalLM.from_config(config, attn_implementation=attention)


class Stage(nn.Sequential):
    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__()
        for width in (inputs, outputs):
            self.extend([nn.Conv2d(width, outputs, 3, padding=1), nn.GroupNorm(4, outputs), nn.ReLU(inplace=True)])


class UNet(nn.Module):
    def __init__(self, widths: tuple[int, ...] = (16, 32, 64, 128)) -> None:
        super().__init__()
        self.down = nn.ModuleList(Stage(a, b) for a, b in zip((3, *widths), widths))
        self.up = nn.ModuleList(Stage(a + b, a) for a, b in reversed(list(zip(widths, widths[1:]))))
        self.head = nn.Conv2d(widths[0], 10, 1)

    def forward(self, x: Tensor) -> Tensor:
        skips: list[Tensor] = []
        for block in self.down:
            x = block(F.max_pool2d(x, 2) if skips else x)
            skips.append(x)
        skips.pop()
        for block in self.up:
            x = block(torch.cat([skips.pop(), F.interpolate(x, scale_factor=2)], 1))
        return self.head(x).mean((2, 3))


def classifier(name: str) -> tuple[nn.Module, Tensor]:
    """A network for images, and one image."""
    import timm

    image = torch.randn(3, 224, 224)
    if name == "unet":
        return UNet(), image
    names = {"resnet": "resnet50", "vit": "vit_small_patch16_224", "convnext": "convnext_tiny"}
    return timm.create_model(names[name], num_classes=10), image
