"""Shows Highwater the beginnings of the logs of long_runs.py, and sets its `risk` beside each run's real end.

    python3 tests/rig/check_forecasts.py BINARY FOLDER [-v]

The peer is a plain regression of the peaks on the step. Its range runs from where the highest step so
far would fill 80% of the GPU to where a usual one would fill all of it.
"""

import collections
import json
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

GIB = 2**30
SHARES = 0.5, 0.75, 0.95
# What a log may have of each step.
FORMS = {
    "peak and length": "max_len {max_len} | tokens {tokens} | peak_mem {peak:.2f} GiB",
    "peak alone": "peak_mem {peak:.2f} GiB",
    "the recorder's figures": "max_len {max_len} | tokens {tokens} | allocated_between_steps {allocated:.6f} GiB | "
                              "max_allocated_since_start {highest:.6f} GiB | inactive_split {inactive_split:.6f} GiB",
}


def risk_of(binary, run, count, form):
    highest, lines = 0, []
    for step, row in enumerate(run["steps"][:count], 1):
        sizes = {name: row[name] / GIB for name in ("peak", "allocated", "inactive_split")}
        highest = max(highest, sizes["peak"])
        lines.append(f"step {step} | loss 1.5 | " + form.format(**{**row, **sizes}, highest=highest) + "\n")
    with tempfile.NamedTemporaryFile("w", suffix=".log") as log:
        log.writelines(lines)
        log.flush()
        words = [binary, "analyze", "--json", log.name, "--card", str(run["capacity"])]
        return json.loads(subprocess.run(words, capture_output=True, check=True).stdout)["risk"] or {}


def plain_range(run, count):
    steps, peaks = range(3, count + 1), [row["peak"] for row in run["steps"][2:count]]
    slope, start = statistics.linear_regression(steps, peaks)
    highest = max(peak - slope * step for step, peak in zip(steps, peaks))
    if slope <= 0:
        return None
    earliest = max(count + 1, (0.8 * run["capacity"] - highest) / slope)
    return (earliest, (run["capacity"] - start) / slope) if earliest < 5 * count else None


def main():
    binary, folder, verbose = sys.argv[1], Path(sys.argv[2]), "-v" in sys.argv
    runs = {path.stem: json.loads(path.read_text()) for path in sorted(folder.glob("*.json"))}
    for name, form in {**FORMS, "plain regression": None}.items():
        counts, widths = collections.defaultdict(collections.Counter), collections.defaultdict(list)
        for key, run in runs.items():
            if bool(run["failed"]) != bool(run["cause"]) or len(run["steps"]) < 40:
                continue  # it did not end as it was meant to
            for share in SHARES:
                count, group = int(len(run["steps"]) * share), run["cause"] or "none"
                if form:
                    risk = risk_of(binary, run, count, form)
                    span = (risk["earliest_step"], risk["latest_step"]) if risk.get("at_risk") else None
                else:
                    risk, span = {}, plain_range(run, count)
                holds = bool(span and run["failed"] and span[0] <= run["failed"] <= span[1])
                right = bool(run["cause"]) and risk.get("cause") == run["cause"]
                counts[group].update(logs=1, warned=bool(span), holds=holds, cause=bool(span) and right)
                if span and run["failed"]:
                    widths[group].append((span[1] - span[0]) / run["failed"])
                if verbose and form and (not holds or not right if run["failed"] else span):
                    print(f"  {key} after {count}: failed in {run['failed']}, {risk.get('cause')} {span}")
        print(name)
        for group, count in sorted(counts.items()):
            width = f", median width {statistics.median(widths[group]):.0%} of the run" if widths[group] else ""
            print(f"  {group}: {count['logs']} logs, {count['warned']} warned, {count['cause']} with the cause, "
                  f"{count['holds']} ranges hold the failure{width}")


if __name__ == "__main__":
    main()
