"""Pastes the code of each fix into a script, reruns it, and prints the real peak beside the prediction.

It needs the rig's interpreter. The scripts are in pasting/. Some also run on the CPU, with real
kernels and a tiny model, where the weights must come out as they do without the fix.
"""

import argparse
import contextlib
import fnmatch
import importlib
import json
import multiprocessing
import os
import re
import runpy
import subprocess
import sys
import textwrap
from pathlib import Path

from check_predictions import CONTEXT_MIB, MIB, ask

SCRIPTS = Path(__file__).resolve().parent / "pasting"
OPTIMIZERS = "optimizer=adafactor optimizer=sgd optimizer=muon"
# Name: the script, its model and faults, and the sets of changes. A * marks those that must not alter what is learned.
# `first` is the first advice after a failure, on a card with three quarters of what the script needs.
RUNS = {
    "plain": ("plain_loop", "gpt", "", f"""first *checkpointing *checkpointing=4 *split_batch=4 batch_size=4
        *chunked_loss=8 *offload_optimizer bf16 autocast compile lora=16 offload_activations {OPTIMIZERS} shard=4
        *checkpointing+split_batch=8+fused_optimizer *checkpointing+chunked_loss=8+split_batch=2+offload_optimizer
        autocast+split_batch=2+checkpointing offload_activations+autocast conf=expandable_segments:True"""),
    "plain-wasteful": ("plain_loop", "gpt", "attention late", "*fused_attention *early_zero_grad"),
    "plain-padded": ("plain_loop", "gpt", "padding", "packing packing+split_batch=2 length=256"),
    "plain-rmsprop": ("plain_loop", "gpt", "rmsprop", "checkpointing+split_batch=8+fused_optimizer"),
    "plain-compiled": ("plain_loop", "gpt", "compiled", "first checkpointing"),
    "plain-unet": ("plain_loop", "unet", "", "first checkpointing split_batch=2 bf16"),
    "plain-convnext": ("plain_loop", "convnext", "", "checkpointing"),
    "generate": ("generate_loop", "llama", "", "first split_batch=4 bf16"),
    "trainer": ("hf_loop", "llama", "", f"""first *checkpointing *checkpointing=4 *split_batch=4 *chunked_loss=8
        *offload_optimizer bf16 autocast compile lora=16 offload_activations {OPTIMIZERS} shard=4
        *checkpointing+split_batch=8+fused_optimizer *checkpointing=6+chunked_loss=8+split_batch=2
        autocast+chunked_loss=8+offload_optimizer lora=16+checkpointing=6+bf16"""),
    "trainer-eager": ("hf_loop", "llama", "attention", "*fused_attention"),
    "trainer-padded": ("hf_loop", "llama", "padding", "packing"),
    "trainer-checkpointed": ("hf_loop", "llama", "checkpointed", "no_checkpointing no_checkpointing=4"),
    "lightning": ("lightning_loop", "vit", "", f"""first checkpointing checkpointing=6 split_batch=4 early_zero_grad
        offload_optimizer bf16 autocast compile lora=16 offload_activations {OPTIMIZERS} shard=4
        early_zero_grad+offload_optimizer+checkpointing checkpointing+compile checkpointing+shard=8"""),
    "lightning-resnet": ("lightning_loop", "resnet", "fp16", """first checkpointing split_batch=2 offload_optimizer
        split_batch=8+fused_optimizer"""),
}


def pasted(script: str, code: str) -> str:
    """Each section goes where its comment says, with no change but its indentation."""
    lines = script.splitlines()
    for section in code.split("\n\n") if code else ():
        comment = section.splitlines()[0]
        if comment.startswith("# In the shell"):
            continue
        starts = {i: line.strip().replace("HERE ", "") for i, line in enumerate(lines) if "# HERE" in line}
        marks = [i for i, start in starts.items() if comment.startswith(start)]
        if not marks:
            raise LookupError(f"the script has no place for: {comment}")
        first = last = marks[0]
        depth = int("In place of" in comment)
        while depth:
            last += 1
            depth += ("# HERE In place of" in lines[last]) - ("# END" in lines[last])
        lines[first:last + 1] = textwrap.indent(section, lines[first].partition("#")[0]).splitlines()
    return "\n".join(lines) + "\n"


def run_here(path: Path, variables: dict[str, str]) -> None:
    with open(path.parent / "train.log", "w") as log:
        os.dup2(log.fileno(), 1)
        os.dup2(log.fileno(), 2)
    os.environ.update(variables)
    sys.path.insert(0, str(SCRIPTS))
    runpy.run_path(str(path), run_name="__main__")


def run(folder: Path, script: str, card: int = 0, **settings: object) -> dict:
    """In a fork, which saves the imports. Another card or allocator setting needs a process of its own."""
    folder.mkdir(parents=True)
    (path := folder / "train.py").write_text(script)
    variables = {f"PASTE_{name.upper()}": str(value) for name, value in {**settings, "out": folder}.items()}
    if card or "ALLOC_CONF" in script:
        with open(folder / "train.log", "w") as log:
            environment = os.environ | variables | ({"NOGPU_MIB": str(card)} if card else {})
            environment["PYTHONPATH"] = os.pathsep.join([str(SCRIPTS), *sys.path[1:]])
            subprocess.run([sys.executable, path], env=environment, stdout=log, stderr=log)
    else:
        child = multiprocessing.get_context("fork").Process(target=run_here, args=(path, variables))
        child.start()
        child.join()
    if not (folder / "result.json").exists():
        raise RuntimeError((folder / "train.log").read_text().strip().splitlines()[-1][:200])
    return json.loads((folder / "result.json").read_text())


def check(binary: Path, out: Path, name: str, wanted: str) -> int:
    """Returns how many fixes failed."""
    file, model, faults, sets = RUNS[name]
    chosen = [each for each in sets.split() if fnmatch.fnmatch(f"{name}/{each.lstrip('*')}", wanted)]
    if not chosen:
        return 0
    script, settings, failures = (SCRIPTS / f"{file}.py").read_text(), {"model": model, "faults": faults}, 0
    before = run(out / "recorded", script, record=1, **settings)
    learned = run(out / "cpu", script, device="cpu", **settings) if "*" in "".join(chosen) else {}
    for each in chosen:
        changes = each.lstrip("*")
        card = before["peak"] * 3 // 4 // MIB + CONTEXT_MIB if each == "first" else 0
        try:
            if card:
                with contextlib.suppress(RuntimeError):
                    run(out / "failed", script, card, record=1, **settings)
                answer = ask(binary, "analyze", out / "failed")["verdict"]["advice_items"][0]
                changes = "+".join(answer["changes"])
            else:
                answer = ask(binary, "whatif", out / "recorded", "--change", changes)
            if not answer["code"]:
                raise LookupError("no code")
            fixed, ranks = pasted(script, answer["code"]), re.search(r"shard=(\d+)", changes)
            after = run(out / each.lstrip("*"), fixed, card, ranks=ranks[1] if ranks else 0, **settings)
            if after["keys"] != before["keys"] and "lora" not in changes:
                raise RuntimeError("the keys of the state dict changed")
            if after["expandable"] != ("expandable" in changes):
                raise RuntimeError("the allocator's setting had no effect")
            said, real = answer["demand_bytes"], after["peak"]
            cells = [f"{before['peak'] / MIB:,.0f}", "none", f"{real / MIB:,.0f}", "", ""]
            if said and "up to the failed request" not in answer.get("text", ""):
                cells[1], cells[3] = f"{said / MIB:,.0f}", f"{said / real - 1:+.1%}"
            if card:
                cells[-1] = "first advice, " + ("fitted as promised" if answer["fits"] else "fitted without a promise")
            if each.startswith("*"):
                weights = run(out / f"{changes}-cpu", fixed, device="cpu", **settings)["weights"]
                drift = sum(abs(a - b) for a, b in zip(weights, learned["weights"])) / len(weights)
                if not drift < 1e-6:  # a step moves a weight by about 1e-3
                    raise RuntimeError(f"the weights differ by {drift:.1e} on average")
                cells[-1] = "learns the same"
        except (LookupError, RuntimeError) as error:
            cells, failures = ["", "", "", "", f"FAILED: {error}"], failures + 1
        print("|", " | ".join([name, f"`{changes}`", *cells]), "|", flush=True)
    return failures


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("binary", type=Path)
    parser.add_argument("out", type=Path, help="a new folder for the scripts and their logs")
    parser.add_argument("names", nargs="*", default=["*"], help="patterns, such as 'trainer/check*'")
    arguments = parser.parse_args()
    os.environ["OMP_NUM_THREADS"] = "1"
    for module in ("torch._dynamo", "transformers.models.llama.modeling_llama", "timm", "peft", "lightning"):
        importlib.import_module(module)
    print("| Script | Changes | Before, MiB | Predicted | Real | Error | |\n|---|---|---|---|---|---|---|", flush=True)
    jobs = [(name, i, wanted) for i, wanted in enumerate(arguments.names) for name in RUNS]
    binary, out = arguments.binary.resolve(), arguments.out.resolve()
    sys.exit(sum(check(binary, out / f"{name}-{i}", name, wanted) for name, i, wanted in jobs) > 0)


if __name__ == "__main__":
    main()
