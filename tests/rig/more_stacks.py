"""stacks.py with more kinds of model, on which the predictions of changes are measured."""

import argparse
import random

import stacks
import torch
import torch.nn.functional as F
import transformers
import transformers.initialization
from torch import Tensor, nn
from workloads import WORKLOADS, Batch, Workload, chunked_log_probs, collate, upload


class Library(Workload):
    """A model of transformers, by the name of its type."""

    factory: type = transformers.AutoModelForCausalLM

    def __init__(self, args: argparse.Namespace) -> None:
        super().__init__(args)
        self.net = self.from_config(self.factory, self.config(args))

    def config(self, args: argparse.Namespace) -> transformers.PretrainedConfig:
        return transformers.AutoConfig.for_model(
            args.workload, hidden_size=args.hidden, num_hidden_layers=args.layers, vocab_size=args.vocab,
            num_attention_heads=args.hidden // 64, max_position_embeddings=16384, use_cache=False,
            **OPTIONS.get(args.workload, lambda width: {})(args.hidden),
        )

    def blocks(self) -> list[nn.Module]:
        return [m for m in self.net.modules() if isinstance(m, transformers.GradientCheckpointingLayer)]

    def loss(self, labels: Tensor, **inputs: Tensor) -> Tensor:
        if not self.args.chunked_loss:
            return self.net(**inputs, labels=labels).loss
        hidden = self.net.base_model(**inputs).last_hidden_state
        return -chunked_log_probs(self.net.get_output_embeddings(), hidden, labels, self.args.chunked_loss).mean()

    def forward(self, samples: Batch) -> Tensor:
        ids = collate([s.size for s in samples], self.args.packing)
        return self.loss(ids, input_ids=ids)


def grouped(width: int) -> dict:
    return {"intermediate_size": width * 3, "num_key_value_heads": width // 256, "head_dim": 64}


OPTIONS = {
    "gemma2": grouped,
    "qwen3": grouped,
    "mistral": grouped,
    "gpt_neox": lambda width: {"intermediate_size": width * 4},
    "bert": lambda width: {"intermediate_size": width * 4},
    "opt": lambda width: {"ffn_dim": width * 4},
}


class Masked(Library):
    factory = transformers.AutoModelForMaskedLM


class Speech(Library):
    """Whisper: thirty seconds of audio for the encoder, and a transcript whose length is the sample's size."""

    factory = transformers.AutoModelForSpeechSeq2Seq

    def config(self, args: argparse.Namespace) -> transformers.PretrainedConfig:
        sides = {"layers": args.layers, "attention_heads": args.hidden // 64, "ffn_dim": args.hidden * 4}
        both = {f"{side}_{name}": value for side in ("encoder", "decoder") for name, value in sides.items()}
        return transformers.WhisperConfig(d_model=args.hidden, max_target_positions=8192, use_cache=False, **both)

    def forward(self, samples: Batch) -> Tensor:
        audio = upload(len(samples), 80, 3000, dtype=self.dtype)
        targets = collate([s.size for s in samples], packing=False)
        return self.loss(targets, input_features=audio, decoder_input_ids=targets)


class Images(Library):
    """A classifier of images that all have one size."""

    factory, size_name = transformers.AutoModelForImageClassification, None

    def config(self, args: argparse.Namespace) -> transformers.PretrainedConfig:
        return transformers.AutoConfig.for_model(
            args.workload, hidden_size=args.hidden, num_hidden_layers=args.layers, intermediate_size=args.hidden * 4,
            num_attention_heads=args.hidden // 64, image_size=args.median, num_labels=1000,
            architectures=["DeiTForImageClassification"],  # of the two that DeiT has
        )

    def draw_size(self, rng: random.Random, step: int) -> int:
        return self.args.median

    def forward(self, samples: Batch) -> Tensor:
        images = upload(len(samples), 3, self.args.median, self.args.median, dtype=self.dtype)
        labels = upload(len(samples))
        return F.cross_entropy(self.net(pixel_values=images).logits, labels)


class Block(nn.Module):
    def __init__(self, width: int, fused: bool) -> None:
        super().__init__()
        self.fused, self.heads = fused, width // 64
        self.first, self.second = nn.LayerNorm(width), nn.LayerNorm(width)
        self.project, self.merge = nn.Linear(width, 3 * width), nn.Linear(width, width)
        self.widen = nn.Sequential(nn.Linear(width, 4 * width), nn.GELU(), nn.Linear(4 * width, width))

    def mix(self, x: Tensor) -> Tensor:
        q, k, v = (part.unflatten(-1, (self.heads, -1)).transpose(1, 2) for part in self.project(x).chunk(3, -1))
        if self.fused:
            mixed = F.scaled_dot_product_attention(q, k, v, is_causal=True)
        else:
            weights = F.softmax(q @ k.transpose(-1, -2) / 8, -1)
            mixed = weights @ v
        return self.merge(mixed.transpose(1, 2).flatten(2))

    def forward(self, x: Tensor) -> Tensor:
        x = x + self.mix(self.first(x))
        return x + self.widen(self.second(x))


class Homemade(Workload):
    """A GPT in plain PyTorch, whose head is its embedding."""

    def __init__(self, args: argparse.Namespace) -> None:
        super().__init__(args)
        self.tokens, self.places = nn.Embedding(args.vocab, args.hidden), nn.Embedding(16384, args.hidden)
        self.layers = nn.ModuleList(Block(args.hidden, args.attn == "sdpa") for _ in range(args.layers))
        self.norm, self.head = nn.LayerNorm(args.hidden), nn.Linear(args.hidden, args.vocab, bias=False)
        self.head.weight = self.tokens.weight
        self.to(self.dtype)

    def blocks(self) -> list[nn.Module]:
        return list(self.layers)

    def forward(self, samples: Batch) -> Tensor:
        ids = collate([s.size for s in samples], packing=False)
        x = self.tokens(ids) + self.places(torch.arange(ids.shape[1], device="cuda"))
        for index, layer in enumerate(self.layers):
            x = self.call_layer(index, layer, x)
        x = self.norm(x)
        if self.args.chunked_loss:
            return -chunked_log_probs(self.head, x, ids, self.args.chunked_loss).mean()
        logits = self.head(x)
        return F.cross_entropy(logits.flatten(0, 1), ids.flatten())


class Residual(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.first, self.second = (nn.Conv2d(width, width, 3, padding=1) for _ in range(2))
        self.norm = nn.GroupNorm(8, width)

    def forward(self, x: Tensor) -> Tensor:
        return x + self.second(F.silu(self.norm(self.first(x))))


class Restorer(Workload):
    """A convolutional network from images to images. All images of a step have one size."""

    size_name = "resolution"

    def __init__(self, args: argparse.Namespace) -> None:
        super().__init__(args)
        self.stem, self.head = nn.Conv2d(3, args.hidden, 3, padding=1), nn.Conv2d(args.hidden, 3, 1)
        self.layers = nn.ModuleList(Residual(args.hidden) for _ in range(args.layers))
        self.to(self.dtype)

    def blocks(self) -> list[nn.Module]:
        return list(self.layers)

    def forward(self, samples: Batch) -> Tensor:
        side = max(s.size for s in samples)
        images = upload(len(samples), 3, side, side, dtype=self.dtype)
        x = self.stem(images)
        for index, layer in enumerate(self.layers):
            x = self.call_layer(index, layer, x)
        return F.l1_loss(self.head(x), images)


# It needs a kernel that is compiled at run time, which the stand-in cannot load.
transformers.initialization.trunc_normal_ = lambda tensor, *arguments, **options: tensor
WORKLOADS |= dict.fromkeys(["gpt2", "gemma2", "qwen3", "mistral", "gpt_neox", "opt"], Library)
WORKLOADS |= {"bert": Masked, "whisper": Speech, "vit": Images, "deit": Images, "homemade": Homemade}
WORKLOADS |= {"restorer": Restorer}

if __name__ == "__main__":
    stacks.main()
