"""Sets Highwater's predictions beside real reruns. It needs the rig's interpreter, and runs that remake.py recorded.

errors   prints the table of docs/accuracy.md from the truths' `changes`.
promises reruns each of those changes on the smallest card for which `whatif` promises a fit.
edges    prints tests/fixtures/changes/edges.tsv: for each change, a capacity with which it only just fails.
advice   reruns each run with its first advice.
"""

import argparse
import json
import statistics
import subprocess
from collections import defaultdict
from collections.abc import Callable, Iterator
from pathlib import Path

import measure_changes

MIB = 1 << 20
CONTEXT_MIB = 620  # what the rig's process holds outside the allocator


def ask(binary: Path, *words: object) -> dict:
    done = subprocess.run([binary, *map(str, words), "--json"], capture_output=True, check=True, env={})
    return json.loads(done.stdout)


def runs_in(folders: list[Path]) -> Iterator[tuple[Path, dict]]:
    for folder in folders:
        for path in sorted(folder.glob("*.json")):
            yield path.with_suffix(""), json.loads(path.read_text())


def print_errors(binary: Path, folders: list[Path]) -> None:
    errors: dict[str, list[float]] = defaultdict(list)
    said: dict[tuple[bool, bool], int] = defaultdict(int)
    for run, truth in runs_in(folders):
        for changes, real in truth["changes"].items():
            capacity = truth["capacity_bytes"] - truth.get("outside_bytes", CONTEXT_MIB * MIB)
            answer = ask(binary, "whatif", run, "--change", changes, "--capacity", capacity)
            name = "Several together" if "+" in changes else f"`{changes.partition('=')[0]}`"
            unknown_batch = changes.startswith("batch_size") and answer["fits"] is None and not answer["code"]
            if real["peak_allocated_bytes"] and not unknown_batch:
                errors[name].append(answer["demand_bytes"] / real["peak_allocated_bytes"] - 1)
            said[answer["fits"] is True, real["fits"]] += 1
    errors["All"] = [error for each in errors.values() for error in each]
    print("| Change | Reruns | Within 5% | Median error | Lowest | Highest |\n|---|---|---|---|---|---|")
    for name, each in sorted(errors.items(), key=lambda row: (not row[0].startswith("`"), row[0] == "All", row[0])):
        close, usual = sum(abs(error) <= 0.05 for error in each), statistics.median(map(abs, each))
        print(f"| {name} | {len(each)} | {close} | {usual:.1%} | {min(each):+.1%} | {max(each):+.1%} |")
    fitted = said[True, True] + said[False, True]
    print(f"{fitted} fitted, and {said[True, True]} of those were promised. {said[True, False]} promises failed.")


def edge_of(need: int, holds: Callable[[int], bool]) -> tuple[int, int]:
    """In MiB, a capacity for which something does not hold, and one up to 1% larger for which it does."""
    low, high = need * 3 // 4, need * 2
    while high - low > need / 100:
        middle = (low + high) // 2
        low, high = (low, middle) if holds(middle) else (middle, high)
    return low, high


def finishes(truth: dict, changes: str, capacity_mib: int) -> bool:
    card = {"NOGPU_MIB": str(capacity_mib + CONTEXT_MIB)}
    return not measure_changes.rerun_with(truth, changes, card)["failed_steps"]


def print_edges(_: Path, folders: list[Path]) -> None:
    for run, truth in runs_in(folders):
        for changes, real in truth["changes"].items():
            failing = edge_of(real["peak_allocated_bytes"] // MIB, lambda mib: finishes(truth, changes, mib))[0]
            print(run.name, changes, failing, sep="\t", flush=True)


def check_promises(binary: Path, folders: list[Path]) -> None:
    spares, broken = [], 0
    for run, truth in runs_in(folders):
        for changes, real in truth["changes"].items():
            need = real["peak_allocated_bytes"] // MIB
            question = ("whatif", run, "--change", changes, "--capacity")
            promised = edge_of(need, lambda mib: ask(binary, *question, mib * MIB)["fits"])[1]
            if promised == need * 2:
                print(f"{run.name} {changes}: no promise")
                continue
            failed = not finishes(truth, changes, promised)
            spares.append(promised / need - 1)
            broken += failed
            print(f"{run.name} {changes}: {spares[-1]:.1%} to spare, {'FAILED' if failed else 'finished'}", flush=True)
    print(f"{broken} of {len(spares)} promises failed. The median left {statistics.median(spares):.1%} to spare.")


def follow_advice(binary: Path, folders: list[Path]) -> None:
    for run, truth in runs_in(folders):
        first = ask(binary, "analyze", run)["verdict"]["advice_items"][0]
        changes = "+".join(first["changes"])
        real = measure_changes.outcome_of(truth, changes)
        error = f"{first['demand_bytes'] / real['peak_allocated_bytes'] - 1:+.1%}" if first["demand_bytes"] else "?"
        print(f"{run.name} {changes}: said {first['fits']}, fitted {real['fits']}, error {error}", flush=True)


if __name__ == "__main__":
    jobs = {"errors": print_errors, "promises": check_promises, "edges": print_edges, "advice": follow_advice}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("job", choices=jobs)
    parser.add_argument("binary", type=Path)
    parser.add_argument("folders", type=Path, nargs="+")
    arguments = parser.parse_args()
    jobs[arguments.job](arguments.binary, arguments.folders)
