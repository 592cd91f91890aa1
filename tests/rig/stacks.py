"""Trains one of several modern stacks; the flags plant one fault or none, and apply any change.

Convolutions run without cuDNN, which the stand-in driver lacks, so their scratch is im2col's.
"""

import argparse
import contextlib
import json
import logging
import random
import time
import traceback
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

import torch
from recording import Truth, dump_snapshot
from torch import Tensor, nn
from workloads import WORKLOADS, Batch, Sample, Workload, split

log = logging.getLogger("train")


def device_bytes(tensors: Iterable[Tensor | None]) -> int:
    """What this rank holds of the tensors on its device."""
    shards = (getattr(t, "_local_tensor", t) for t in tensors if t is not None)
    return sum(t.nbytes for t in shards if t.is_cuda)


def distribute(workload: Workload, kind: str | None, ranks: int) -> nn.Module:
    """Makes the workload rank 0 of a job whose collectives do nothing."""
    if kind is None:
        return workload
    from torch.distributed.algorithms.ddp_comm_hooks.debugging_hooks import noop_hook
    from torch.distributed.fsdp import fully_shard
    from torch.testing._internal.distributed.fake_pg import FakeStore

    torch.distributed.init_process_group("fake", rank=0, world_size=ranks, store=FakeStore())
    if kind == "ddp":
        # Finding unused parameters stops the rebuild of buckets, which reads its indices back from the device.
        replica = nn.parallel.DistributedDataParallel(workload, init_sync=False, find_unused_parameters=True)
        replica.register_comm_hook(None, noop_hook)  # the fake group's all-reduce returns nothing to the reducer
        return replica
    mesh = torch.distributed.device_mesh.init_device_mesh("cuda", (ranks,))
    for module in (*workload.blocks(), workload):
        fully_shard(module, mesh=mesh)
    return workload


class Trainer:
    """The loop, which also knows the phase that it is in and the most that each part has held."""

    def __init__(self, args: argparse.Namespace) -> None:
        self.args, self.phase = args, "init"
        with torch.device("cuda"):
            self.workload = WORKLOADS[args.workload](args)
        self.model = distribute(self.workload, args.parallel, args.ranks)
        trained = [p for p in self.workload.parameters() if p.requires_grad]
        if args.offload_optimizer:  # on the device, an offloaded optimizer is one without state
            self.optimizer = torch.optim.SGD(trained)
        else:
            self.optimizer = torch.optim.AdamW(trained, fused=args.fused_optimizer or None)
        self.parts = dict.fromkeys(self.held(), 0)

    def held(self) -> dict[str, int]:
        return {
            "parameters": device_bytes(self.workload.parameters()),
            "gradients": device_bytes(p.grad for p in self.workload.parameters()),
            "optimizer_state": device_bytes(t for state in self.optimizer.state.values() for t in state.values()),
        }

    def autocast(self) -> contextlib.AbstractContextManager:
        return torch.autocast("cuda", torch.bfloat16, enabled=self.args.precision == "amp")

    def time_forward(self, samples: Batch) -> None:
        """A benchmark's pass: nothing is trained."""
        self.phase = "forward"
        with self.autocast(), torch.set_grad_enabled(not self.args.no_grad):
            result = self.model(samples)
        self.result = result if self.args.keep_output and not self.args.free_outputs else None
        self.parts = self.held()

    def train_step(self, samples: Batch) -> None:
        late = self.args.late_zero_grad and not self.args.early_zero_grad
        self.phase = "rollout"
        with self.autocast():
            self.workload.prepare(samples)
        batches = split(samples, self.args.micro_batch)
        for batch in batches:
            self.phase = "forward"
            with self.autocast():
                loss = self.model(batch) / len(batches)
            if late and batch is batches[0]:
                self.optimizer.zero_grad()
            self.phase = "backward"
            loss.backward()
        self.phase = "optimizer"
        nn.utils.clip_grad_norm_(self.workload.parameters(), 1.0)
        self.optimizer.step()
        self.parts = self.held()
        if not late:
            self.optimizer.zero_grad()

    @torch.no_grad()
    def evaluate(self, samples: Batch) -> None:
        self.phase = "evaluation"
        self.workload.eval()
        for batch in split(samples, self.args.eval_batch):
            with self.autocast():
                self.model(batch).item()
        self.workload.train()

    def running_module(self, error: BaseException) -> str | None:
        """The innermost module of the model that was being called, from the traceback's frames."""
        names = {id(module): name for name, module in self.workload.named_modules()}
        calls = [f for f, _ in traceback.walk_tb(error.__traceback__) if f.f_code.co_name == "_call_impl"]
        running = [names[id(f.f_locals["self"])] for f in calls if id(f.f_locals["self"]) in names]
        return running[-1] if running else None


def draw_steps(args: argparse.Namespace, workload: Workload) -> Iterator[tuple[int, Batch, Batch]]:
    """Yields each step's number, its samples, and those of the evaluation after it, if any."""

    def draw(rng: random.Random, step: int, count: int, planted: int | None) -> Batch:
        sizes = [workload.draw_size(rng, step) for _ in range(count)]
        victim = rng.randrange(count)
        sizes[victim] = planted or sizes[victim]
        return [Sample(f"doc-{rng.randrange(10**6):06d}", min(size, args.cap)) for size in sizes]

    training, held_out = random.Random(args.seed), random.Random(args.seed + 1000)
    for step in range(1, args.steps + 1):
        evaluates = args.eval_every and step % args.eval_every == 0
        evaluation = draw(held_out, step, 24, dict(args.eval_long).get(step)) if evaluates else []
        yield step, draw(training, step, args.batch, dict(args.long).get(step)), evaluation


def pair(text: str) -> tuple[int, int]:
    step, value = text.split(":")
    return int(step), int(value)


def parse_args(argv: Sequence[str] | None) -> argparse.Namespace:
    p = argparse.ArgumentParser(description=__doc__)
    p.add_argument("out", type=Path)
    p.add_argument("workload", choices=WORKLOADS)
    p.add_argument("--no-snapshot", action="store_true")
    p.add_argument("--pause", type=float, default=0.1, help="seconds a step waits for its data")

    p.add_argument("--record-from", type=int, default=0, metavar="STEP", help="0 is before the model is built")
    p.add_argument("--stacks", choices=["python", "all"], default="python")

    job = p.add_argument_group("the job")
    for name, default in dict(
        layers=8, hidden=2048, vocab=128256, batch=4, steps=10, median=900, growth=0, seed=0, eval_every=0, ranks=8
    ).items():
        job.add_argument("--" + name.replace("_", "-"), type=int, default=default)
    job.add_argument("--sigma", type=float, default=0.2)
    job.add_argument("--lora", type=int, metavar="RANK")
    job.add_argument("--parallel", choices=["ddp", "fsdp"])
    job.add_argument("--long", type=pair, action="append", default=[], metavar="STEP:SIZE")
    job.add_argument("--eval-long", type=pair, action="append", default=[], metavar="STEP:SIZE")

    for flag in ("forward-only", "keep-output", "late-zero-grad"):
        job.add_argument("--" + flag, action="store_true")

    changes = p.add_argument_group("the changes")
    changes.add_argument("--micro-batch", type=int, help="samples a pass; by default the whole batch")
    changes.add_argument("--eval-batch", type=int, default=8)
    changes.add_argument("--cap", type=int, default=10**9, help="the largest size of a sample")
    changes.add_argument("--checkpointing", type=int, nargs="?", const=0, metavar="LAYERS", help="the first; or all")
    changes.add_argument("--chunked-loss", type=int, metavar="CHUNKS")
    changes.add_argument("--attn", choices=["sdpa", "eager"], default="sdpa")
    changes.add_argument("--precision", choices=["bf16", "amp", "fp32"], default="bf16")
    for flag in (
        "packing",
        "offload-optimizer",
        "fused-optimizer",
        "no-grad",
        "free-outputs",
        "early-zero-grad",
    ):
        changes.add_argument("--" + flag, action="store_true")

    args = p.parse_args(argv)
    args.micro_batch = args.micro_batch or args.batch
    return args


def log_step(step: int, samples: Batch, size_name: str | None, peak: int) -> None:
    size = f" | {size_name} {max(s.size for s in samples)}" if size_name else ""
    log.info("step %d | loss %.4f%s | peak_mem %.2f GiB", step, 1 + 2 / step**0.3, size, peak / 2**30)


def log_samples(path: Path, step: int, samples: Batch) -> None:
    with open(path, "a") as file:
        file.writelines(json.dumps({"step": step, "sample_id": s.id, "seq_len": s.size}) + "\n" for s in samples)


def record_from(args: argparse.Namespace, step: int) -> None:
    if step == args.record_from and not args.no_snapshot:
        torch.cuda.memory._record_memory_history(stacks=args.stacks)


def run(args: argparse.Namespace, trainer: Trainer, truth: Truth) -> dict:
    """Trains until the end or an OOM, and returns the facts of the latter."""
    size_name = trainer.workload.size_name
    for step, samples, evaluation in draw_steps(args, trainer.workload):
        if size_name == "max_len":
            log_samples(args.out / "samples.jsonl", step, samples)
        time.sleep(args.pause)
        record_from(args, step)
        longest = max(samples, key=lambda s: s.size)
        truth.begin(step, max_len=longest.size, longest_sample=longest.id, sizes=[s.size for s in samples])
        try:
            (trainer.time_forward if args.forward_only else trainer.train_step)(samples)
            if evaluation:
                log.info("evaluating on %d samples", len(evaluation))
                trainer.evaluate(evaluation)
        except torch.OutOfMemoryError as error:
            with open(args.out / "train.log", "a") as file:
                file.write(truth.failed(error))
            return {
                "failing_phase": trainer.phase,
                "failing_module": trainer.running_module(error),
                "parts_at_failure": trainer.held(),
            }
        log_step(step, samples, size_name, truth.end()["peak_allocated_bytes"])
    return {}


def main(argv: Sequence[str] | None = None) -> None:
    args = parse_args(argv)
    args.out.mkdir(parents=True, exist_ok=True)
    (args.out / "samples.jsonl").unlink(missing_ok=True)
    logging.basicConfig(
        filename=args.out / "train.log", filemode="w", level="INFO", format="%(asctime)s %(levelname)s %(message)s"
    )
    torch.backends.cudnn.enabled = False
    torch.backends.cuda.enable_cudnn_sdp(False)
    record_from(args, 0)
    trainer, truth = Trainer(args), Truth(args.out)
    failure = run(args, trainer, truth)
    if not args.no_snapshot:
        dump_snapshot(args.out / "snapshot.pickle")
    truth.save()
    path = args.out / "truth.json"
    facts = {"layers": len(trainer.workload.blocks()), "parts": trainer.parts, **failure}
    path.write_text(json.dumps({**facts, **json.loads(path.read_text())}, indent=1))


if __name__ == "__main__":
    main()
