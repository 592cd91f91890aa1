#pragma once

#include <string_view>

/// The longer texts of recipes.cpp.
namespace hw::snippet {

constexpr std::string_view layersByClass = R"(layers = [m for m in model.modules() if type(m).__name__ == "$class"])";

/// Blocks in a list, or of one class side by side. A block without parts may work in place, which cannot be run twice.
constexpr std::string_view layersByShape = R"(def layers_of(parent):
    lists = (torch.nn.ModuleList, torch.nn.Sequential)
    parts = [m for m in parent.children() if any(list(c.parameters()) for c in m.children())]
    for part in parts:
        repeats = not isinstance(part, lists) and sum(type(m) is type(part) for m in parts) > 1
        is_layer = (repeats or isinstance(parent, lists)) and not isinstance(part, torch.nn.ModuleList)
        yield from [part] if is_layer else layers_of(part)
layers = list(layers_of(model)))";

/// Those may be stages, or an encoder and a decoder, whose own blocks are the layers. The trace's count tells.
constexpr std::string_view layersOfStages =
    R"(finer = [m for stage in layers for m in list(layers_of(stage)) or [stage]]
layers = min(layers, finer, key=lambda found: abs(len(found) - $layers)))";

constexpr std::string_view innerModel =
    "lm = next(m for m in model.modules() if isinstance(m, transformers.PreTrainedModel))";

/// Replacing `forward` keeps the keys of the state dict.
constexpr std::string_view checkpoint = R"(for layer in layers$slice:
    layer.forward = partial(torch.utils.checkpoint.checkpoint, layer.forward, use_reentrant=False))";

constexpr std::string_view chunkedLoss = R"(def chunk_loss(hidden, targets):
    return torch.nn.functional.cross_entropy(head(hidden), targets, reduction="sum")
chunks = zip(hidden.flatten(0, -2).chunk($parts), targets.flatten().chunk($parts))
loss = sum(torch.utils.checkpoint.checkpoint(chunk_loss, *c, use_reentrant=False) for c in chunks)
loss = loss / (targets != -100).sum())";

/// While it trains, the head passes its input on, and the loss makes the logits.
constexpr std::string_view chunkedCausalLoss =
    R"(changes_logits = ("final_logit_softcapping", "logit_scale", "logits_scaling")
assert lm.can_generate() and not lm.config.is_encoder_decoder, "this is for a causal language model"
assert not any(map(lm.config.get_text_config().to_dict().get, changes_logits)), "use Liger's loss"
lm_head, whole_loss = lm.get_output_embeddings(), lm.loss_function
make_logits = lm_head.forward
def chunk_loss(hidden, targets):
    return torch.nn.functional.cross_entropy(make_logits(hidden).float(), targets, reduction="sum")
def chunked_loss(logits, labels, vocab_size, num_items_in_batch=None, **rest):
    if not torch.is_grad_enabled():
        return whole_loss(logits, labels, vocab_size, num_items_in_batch=num_items_in_batch, **rest)
    targets = torch.nn.functional.pad(labels[:, 1:], (0, 1), value=-100).flatten()
    chunks = zip(logits.flatten(0, 1).chunk($parts), targets.chunk($parts))
    loss = sum(torch.utils.checkpoint.checkpoint(chunk_loss, *c, use_reentrant=False) for c in chunks)
    return loss / ((targets != -100).sum() if num_items_in_batch is None else num_items_in_batch)
lm_head.forward = lambda hidden: hidden if torch.is_grad_enabled() else make_logits(hidden)
lm.loss_function = chunked_loss  # in training, the output's logits are now the hidden states)";

constexpr std::string_view slices =
    R"(batch = dict(batch) if hasattr(batch, "keys") else batch  # such as a tokenizer's output
batch_rows = next(len(leaf) for leaf in tree_leaves(batch) if torch.is_tensor(leaf))
part_rows = $size
for row in range(0, batch_rows, part_rows):
    part = tree_map_only(torch.Tensor, lambda tensor: tensor[row:row + part_rows], batch))";

/// A part loses the columns in which all its rows are padding.
constexpr std::string_view guardedRows = R"(mask = batch["attention_mask"]
# `weights` makes the loss a mean over tokens. Leave it out for a mean over samples.
for rows in highwater_recorder.split(mask.sum(1), weights=mask.sum(1)):
    columns = mask[rows].any(0) if len(rows) < len(mask) else slice(None)
    part = {k: v[rows][:, columns] if v.shape[:2] == mask.shape else v[rows] for k, v in batch.items()})";

constexpr std::string_view guardedSamples =
    R"(# `samples` are the batch's samples before `collate` pads or packs them, and moves them to the GPU.
lengths = [len(sample) for sample in samples]
# `weights` makes the loss a mean over tokens. Leave it out for a mean over samples.
for rows in highwater_recorder.split(lengths, weights=lengths):
    part = collate([samples[i] for i in rows]))";

/// Where the Trainer counts a step's labels, each part's loss is its share already.
constexpr std::string_view guardedTrainingStep =
    R"(def training_step(model, batch, num_items_in_batch=None, whole_step=trainer.training_step):
    mask, compute_loss, loss = batch["attention_mask"], trainer.compute_loss, 0
    counted = trainer.model_accepts_loss_kwargs and num_items_in_batch is not None
    labels = (batch["labels"] != -100).reshape(len(mask), -1).sum(1)
    for rows in highwater_recorder.split(mask.sum(1), weights=labels):
        columns = mask[rows].any(0) if len(rows) < len(mask) else slice(None)
        part = {k: v[rows][:, columns] if v.shape[:2] == mask.shape else v[rows] for k, v in batch.items()}
        weight = float(rows.share > 0) if counted else rows.share
        trainer.compute_loss = lambda *args, **kwargs: compute_loss(*args, **kwargs) * weight
        loss += whole_step(model, part, num_items_in_batch)
    trainer.compute_loss = compute_loss
    return loss
trainer.training_step = training_step)";

/// The gradients stay on the GPU until the step, so that clipping, a GradScaler and DDP work as before.
constexpr std::string_view stepOnCpu = R"(def step_on_cpu(self, closure=None):
    loss = closure() if closure else None
    groups = [[w for w in group["params"] if w.grad is not None] for group in self.param_groups]
    copies = {w: w.detach().cpu() for weights in groups for w in weights}
    groups = [{**g, "params": [copies[w] for w in ws]} for g, ws in zip(self.param_groups, groups)]
    inner = type(self)(groups)
    for weight, copy in copies.items():
        copy.grad = weight.grad.cpu()
        self.state[weight] = tree_map_only(torch.Tensor, torch.Tensor.cpu, self.state[weight])
        inner.state[copy] = self.state[weight]
    inner.step()
    for weight, copy in copies.items():
        weight.data.copy_(copy)
    return loss
optimizer.step = types.MethodType(step_on_cpu, optimizer)
optimizer._step_supports_amp_scaling = False  # so that a GradScaler unscales the gradients first)";

/// Lightning calls zero_grad between the forward and the backward pass.
constexpr std::string_view stepAndZero = R"(def step_and_zero(self, closure=None, step=optimizer.step):
    loss = step(closure)
    self.zero_grad()
    return loss
optimizer.step = types.MethodType(step_and_zero, optimizer))";

/// One optimizer, since a scheduler, a checkpoint and a trainer expect one.
constexpr std::string_view muon = R"(class MuonWithAdamW(torch.optim.Optimizer):  # Muon needs PyTorch 2.9
    def __init__(self, matrices, rest, lr):
        muon = torch.optim.Muon(matrices, lr=lr, adjust_lr_fn="match_rms_adamw")
        self.parts = [muon, torch.optim.AdamW(rest, lr=lr)] if rest else [muon]
        super().__init__([part.param_groups[0] for part in self.parts], {"lr": lr})
    def step(self, closure=None):
        loss = closure() if closure else None
        for part, group in zip(self.parts, self.param_groups):
            part.state, part.param_groups = self.state, [group]
            part.step()
        return loss
in_layers = {w for layer in layers for w in layer.parameters() if w.ndim == 2}
trained = [w for w in $model.parameters() if w.requires_grad]
matrices, rest = [w for w in trained if w in in_layers], [w for w in trained if w not in in_layers]
optimizer = MuonWithAdamW(matrices, rest, lr=$lr))";

constexpr std::string_view savingOnCpu = R"(@contextlib.contextmanager
def saving_on_cpu():
    with torch.autograd.graph.save_on_cpu(pin_memory=True):
        yield)";

constexpr std::string_view lora = R"(in_layers = {m for layer in layers for m in layer.modules()}
linear = (torch.nn.Linear, transformers.pytorch_utils.Conv1D)
targets = [name for name, m in model.named_modules() if m in in_layers and isinstance(m, linear)]
peft.get_peft_model(model, peft.LoraConfig(r=$amount, target_modules=targets))  # works in place)";

constexpr std::string_view halfInputs = R"(def to_bfloat16(_, *inputs):
    return tree_map_only(torch.Tensor, lambda t: t.bfloat16() if t.is_floating_point() else t, inputs)
model.register_forward_pre_hook(to_bfloat16, with_kwargs=True))";

constexpr std::string_view packedRow =
    R"(def pack(samples):  # into one row; pass the positions and the lengths on to the model
    positions = torch.cat([torch.arange(len(sample)) for sample in samples])
    lengths = [len(sample) for sample in samples]
    return {"ids": torch.cat(samples)[None], "positions": positions[None], "lengths": lengths})";

constexpr std::string_view packedAttention =
    R"(samples = zip(q.split(lengths, 2), k.split(lengths, 2), v.split(lengths, 2))
y = [torch.nn.functional.scaled_dot_product_attention(*sample, is_causal=True) for sample in samples]
y = torch.cat([each.transpose(1, 2) for each in y], 1).transpose(1, 2))";

} // namespace hw::snippet
