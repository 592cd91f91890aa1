"""The models that stacks.py trains, each with its inputs and its loss."""

import argparse
import random
from collections.abc import Sequence
from dataclasses import dataclass

import torch
import torch.nn.functional as F
import transformers
from torch import Tensor, nn
from torch.utils.checkpoint import checkpoint


@dataclass(frozen=True)
class Sample:
    id: str
    size: int  # in the workload's unit: tokens, pixels a side, or nodes


Batch = Sequence[Sample]


def split(samples: Batch, rows: int) -> list[Batch]:
    return [samples[i:i + rows] for i in range(0, len(samples), rows)]


def upload(*shape: int, dtype: torch.dtype = torch.long) -> Tensor:
    return torch.empty(shape, dtype=dtype).to("cuda")


def collate(lengths: Sequence[int], packing: bool) -> Tensor:
    """Token ids: padded rows, or one row without padding."""
    return upload(1, sum(lengths)) if packing else upload(len(lengths), max(lengths))


def token_log_probs(logits: Tensor, targets: Tensor) -> Tensor:
    return logits.float().log_softmax(-1).gather(-1, targets.unsqueeze(-1)).squeeze(-1)


def chunked_log_probs(head: nn.Module, hidden: Tensor, targets: Tensor, chunks: int) -> Tensor:
    """Makes the logits of one chunk of tokens at a time, and makes them again in the backward pass."""

    def one_chunk(rows: Tensor, wanted: Tensor) -> Tensor:
        return -F.cross_entropy(head(rows).float(), wanted, reduction="none")

    pieces = zip(hidden.flatten(0, 1).chunk(chunks), targets.flatten().chunk(chunks))
    return torch.cat([checkpoint(one_chunk, *piece, use_reentrant=False) for piece in pieces]).view_as(targets)


class Workload(nn.Module):
    """The models of one kind of training. Calling it on a micro-batch gives the loss."""

    size_name: str | None = "max_len"  # what the log calls a step's largest sample, if it has it

    def __init__(self, args: argparse.Namespace) -> None:
        super().__init__()
        self.args = args
        self.dtype = torch.bfloat16 if args.precision == "bf16" else torch.float32

    def blocks(self) -> list[nn.Module]:
        """The repeated blocks that a training pass goes through."""
        raise NotImplementedError

    def draw_size(self, rng: random.Random, step: int) -> int:
        return int((self.args.median + self.args.growth * step) * rng.lognormvariate(0, self.args.sigma))

    def prepare(self, samples: Batch) -> None:
        """Does the work that comes before a step's training passes."""

    def checkpoints(self, layer: int) -> bool:
        return self.args.checkpointing is not None and (self.args.checkpointing == 0 or layer < self.args.checkpointing)

    def call_layer(self, index: int, layer: nn.Module, *inputs: Tensor) -> Tensor:
        return checkpoint(layer, *inputs, use_reentrant=False) if self.checkpoints(index) else layer(*inputs)

    def from_config(self, factory: type, config: transformers.PretrainedConfig, frozen: bool = False) -> nn.Module:
        model = factory.from_config(config, dtype=self.dtype, attn_implementation=self.args.attn)
        if frozen:
            return model.requires_grad_(False).eval()
        if self.args.checkpointing is not None:
            model.gradient_checkpointing_enable({"use_reentrant": False})
            layers = [m for m in model.modules() if isinstance(m, transformers.GradientCheckpointingLayer)]
            for index, layer in enumerate(layers):
                layer.gradient_checkpointing = self.checkpoints(index)
        return model.train()

    def llama(self, frozen: bool = False) -> nn.Module:
        config = transformers.LlamaConfig(
            hidden_size=self.args.hidden,
            intermediate_size=self.args.hidden * 7 // 2,
            num_hidden_layers=self.args.layers,
            num_attention_heads=self.args.hidden // 128,
            num_key_value_heads=self.args.hidden // 512,
            vocab_size=self.args.vocab,
            use_cache=False,
        )
        return self.from_config(transformers.AutoModelForCausalLM, config, frozen)

    def log_probs(self, model: nn.Module, ids: Tensor) -> Tensor:
        if self.args.chunked_loss:
            hidden = model.model(input_ids=ids).last_hidden_state
            return chunked_log_probs(model.lm_head, hidden[:, :-1], ids[:, 1:], self.args.chunked_loss)
        return token_log_probs(model(input_ids=ids).logits[:, :-1], ids[:, 1:])

    def language_loss(self, model: nn.Module, labels: Tensor, **inputs: Tensor) -> Tensor:
        """The model's own cross-entropy, or the same in chunks."""
        if not self.args.chunked_loss:
            return model(**inputs, labels=labels).loss
        hidden = model.model(**inputs).last_hidden_state
        return -chunked_log_probs(model.get_output_embeddings(), hidden, labels, self.args.chunked_loss).mean()


class Causal(Workload):
    """Next-token training of a Llama, whole or through LoRA adapters."""

    def __init__(self, args: argparse.Namespace) -> None:
        super().__init__(args)
        self.lm = self.llama()
        if args.lora:
            import peft

            peft.get_peft_model(self.lm, peft.LoraConfig(r=args.lora, target_modules="all-linear"))  # in place

    def blocks(self) -> list[nn.Module]:
        return list(self.lm.model.layers)

    def forward(self, samples: Batch) -> Tensor:
        ids = collate([s.size for s in samples], self.args.packing)
        return self.language_loss(self.lm, ids, input_ids=ids)


class Preference(Workload):
    """DPO. A sample is a pair, and its size is that of the rejected answer, which is the longer."""

    def __init__(self, args: argparse.Namespace) -> None:
        super().__init__(args)
        self.policy, self.reference = self.llama(), self.llama(frozen=True)

    def blocks(self) -> list[nn.Module]:
        return list(self.policy.model.layers)

    def forward(self, samples: Batch) -> Tensor:
        lengths = [min(s.size * 3 // 4, self.args.median) for s in samples] + [s.size for s in samples]
        ids = collate(lengths, self.args.packing)
        ratios = self.log_probs(self.policy, ids)
        with torch.no_grad():
            baseline = self.log_probs(self.reference, ids)
        chosen, rejected = (ratios - baseline).flatten().chunk(2)
        return -F.logsigmoid(0.1 * (chosen.sum() - rejected.sum()))


class GroupPolicy(Preference):
    """GRPO: generates a group, scores it without gradients under both models, then trains on it."""

    PROMPT = 256
    STRIDE = 128  # tokens decoded at a time, which keeps the trace short

    def prepare(self, samples: Batch) -> None:
        self.policy.eval()
        with torch.no_grad():
            self.generate(len(samples), max(s.size for s in samples))
            self.scores = {tuple(batch): self.score(batch) for batch in split(samples, self.args.micro_batch)}
        self.policy.train()

    def generate(self, rows: int, length: int) -> None:
        cache, ids = transformers.DynamicCache(), upload(rows, self.PROMPT)
        while cache.get_seq_length() < length:
            logits = self.policy(input_ids=ids, past_key_values=cache, use_cache=True, logits_to_keep=1).logits
            ids = logits.argmax(-1).repeat(1, self.STRIDE)

    def score(self, samples: Batch) -> tuple[Tensor, Tensor, Tensor]:
        ids = collate([s.size for s in samples], self.args.packing)
        return ids, self.log_probs(self.policy, ids), self.log_probs(self.reference, ids)

    def forward(self, samples: Batch) -> Tensor:
        ids, old, reference = self.scores.pop(tuple(samples))
        new = self.log_probs(self.policy, ids)
        ratio, gap = (new - old).exp(), reference - new
        return (0.04 * (gap.exp() - gap - 1) - torch.minimum(ratio, ratio.clamp(0.8, 1.2))).mean()


class EncoderDecoder(Workload):
    """BART. Sources have 768 tokens, and a sample's size is that of its target."""

    def __init__(self, args: argparse.Namespace) -> None:
        super().__init__(args)
        config = transformers.BartConfig(
            encoder_layers=args.layers, decoder_layers=args.layers, max_position_embeddings=16384, use_cache=False
        )
        self.net = self.from_config(transformers.AutoModelForSeq2SeqLM, config)

    def blocks(self) -> list[nn.Module]:
        return [*self.net.model.encoder.layers, *self.net.model.decoder.layers]

    def sources(self, rows: int) -> dict[str, Tensor]:
        return {"input_ids": upload(rows, 768)}

    def forward(self, samples: Batch) -> Tensor:
        sources = self.sources(len(samples))
        targets = collate([s.size for s in samples], packing=False)
        return self.language_loss(self.net, targets, decoder_input_ids=targets, **sources)


class Diffusion(Workload):
    """A text-conditioned UNet on latents. All images of a step are from one bucket of resolution."""

    size_name = "resolution"
    BUCKETS = (512, 576, 640, 704, 768)

    def __init__(self, args: argparse.Namespace) -> None:
        from diffusers import UNet2DConditionModel
        from diffusers.models.attention_processor import AttnProcessor

        super().__init__(args)
        self.unet = UNet2DConditionModel(
            block_out_channels=(320, 640, 1280),
            layers_per_block=args.layers,
            cross_attention_dim=1024,
            attention_head_dim=(5, 10, 20),
            use_linear_projection=True,
            down_block_types=("DownBlock2D", "CrossAttnDownBlock2D", "CrossAttnDownBlock2D"),
            up_block_types=("CrossAttnUpBlock2D", "CrossAttnUpBlock2D", "UpBlock2D"),
        ).to(self.dtype)
        if args.attn == "eager":
            self.unet.set_attn_processor(AttnProcessor())
        if args.checkpointing is not None:
            self.unet.enable_gradient_checkpointing()

    def blocks(self) -> list[nn.Module]:
        return [m for m in self.modules() if type(m).__name__ in ("ResnetBlock2D", "Transformer2DModel")]

    def draw_size(self, rng: random.Random, step: int) -> int:
        return random.Random(f"{self.args.seed}:{step}").choice(self.BUCKETS)

    def forward(self, samples: Batch) -> Tensor:
        rows, side = len(samples), max(s.size for s in samples) // 8
        latents = upload(rows, 4, side, side, dtype=self.dtype)
        noise = torch.randn_like(latents)
        prediction = self.unet(latents + noise, upload(rows), upload(rows, 77, 1024, dtype=self.dtype)).sample
        return F.mse_loss(prediction.float(), noise.float())


class MessagePassing(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.message = nn.Sequential(nn.Linear(2 * width, width), nn.SiLU(), nn.Linear(width, width))
        self.update = nn.Sequential(nn.LayerNorm(width), nn.Linear(width, width))

    def forward(self, nodes: Tensor, edges: Tensor) -> Tensor:
        messages = self.message(torch.cat([nodes.index_select(0, end) for end in edges], -1))
        return nodes + self.update(messages.new_zeros(nodes.shape).index_add_(0, edges[1], messages))


class Graph(Workload):
    """A message-passing network on graphs joined without padding. A sample's size is its nodes."""

    size_name = None
    EDGES_PER_NODE = 16

    def __init__(self, args: argparse.Namespace) -> None:
        super().__init__(args)
        self.stem, self.head = nn.Linear(64, args.hidden), nn.Linear(args.hidden, 1)
        self.layers = nn.ModuleList(MessagePassing(args.hidden) for _ in range(args.layers))
        self.to(self.dtype)

    def blocks(self) -> list[nn.Module]:
        return list(self.layers)

    def forward(self, samples: Batch) -> Tensor:
        count = sum(s.size for s in samples)
        features, edges = upload(count, 64, dtype=self.dtype), upload(2, count * self.EDGES_PER_NODE)
        nodes = self.stem(features)
        for index, layer in enumerate(self.layers):
            nodes = self.call_layer(index, layer, nodes, edges)
        return self.head(nodes).float().square().mean()


WORKLOADS: dict[str, type[Workload]] = {
    "causal": Causal,
    "dpo": Preference,
    "grpo": GroupPolicy,
    "seq2seq": EncoderDecoder,
    "unet": Diffusion,
    "gnn": Graph,
}
