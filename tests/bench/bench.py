"""Measures Highwater beside its peers. Inputs that are not given are made, and kept in the data folder."""

import argparse
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

HERE = Path(__file__).resolve().parent
# The peers leave without freeing what they read, which would take seconds more.
PEER = "import gc, os, sys, {0}; gc.disable(); data = {0}.load(open(sys.argv[1], 'rb')); os._exit(0)"
API = "import highwater, sys; highwater._PROGRAM = sys.argv[1]; highwater.{}(*sys.argv[2:])"

COMMANDS = [
    "analyze RUN",
    "analyze RUN --full --json",
    "fit RUN",
    "fit RUN --card 40GB",
    "whatif RUN --change checkpointing split_batch=2",
    "whatif RUN --conf expandable_segments:True",
    "limits RUN -o OUT.json",
    "compare RUN RUN",
    "watch RUN",
    "digest RUN -o OUT.digest",
    "analyze OUT.digest",
    "export RUN --to bundle -o OUT.highwater",
    "analyze OUT.highwater",
    "export RUN --to perfetto -o OUT.perfetto.json",
    "export RUN --to folded -o OUT.folded",
    "export RUN --to csv -o OUT.csv",
    "export RUN --to snapshot -o OUT.pickle",
    "report RUN -o OUT.png",
]


@dataclass
class Cost:
    seconds: float
    mebibytes: float

    def __str__(self):
        return f"{self.seconds:.2f} s, {self.mebibytes:,.0f} MiB"


def warm(path):
    for each in path.iterdir() if path.is_dir() else [path]:
        with open(each, "rb", buffering=0) as file:
            while file.read(1 << 20):
                pass


def measure_once(command):
    """Files are read first, so that they are cached."""
    for path in command[1:]:
        if isinstance(path, Path):
            warm(path)
    start = time.perf_counter()
    # Not to /dev/null, where grep stops at its first match.
    process = subprocess.Popen([str(part) for part in command], stdout=subprocess.PIPE)
    process.stdout.read()
    _, status, usage = os.wait4(process.pid, 0)
    if os.waitstatus_to_exitcode(status) != (1 if "watch" in command else 0):  # it ends at the run's failure
        raise ChildProcessError(f"failed: {command}")
    kibibytes = usage.ru_maxrss / (1024 if sys.platform == "darwin" else 1)
    return Cost(time.perf_counter() - start, kibibytes / 1024)


def measure(commands, repeats):
    """Each command's median time and highest peak of memory. They run in turns, so that a busy host slows all alike."""
    rounds = [[measure_once(command) for command in commands] for _ in range(repeats)]
    return [Cost(statistics.median(cost.seconds for cost in costs), max(cost.mebibytes for cost in costs))
            for costs in zip(*rounds)]


class Bench:
    def __init__(self, arguments):
        self.arguments = arguments
        self.program = arguments.build / "highwater-cli"

    def made(self, name, script, *arguments):
        path = self.arguments.data / name
        if not path.exists():
            path.parent.mkdir(parents=True, exist_ok=True)
            draft = path.with_name(path.name + ".part")
            kind = [name.split("-")[0]] if script == "make_text.py" else []
            subprocess.run([sys.executable, "-B", HERE / script, *kind, draft, *map(str, arguments)], check=True)
            draft.rename(path)
        return path

    def measure(self, *commands):
        return measure(commands, self.arguments.repeats)

    def run(self, *arguments):
        return self.measure([self.program, *arguments])[0]

    def peer(self, module, path):
        cost = measure_once([sys.executable, "-c", PEER.format(module), path])
        print(f"{module}.load: {cost}")
        return cost

    @staticmethod
    def beside(label, ours, peer):
        print(f"{label}: {ours}: {peer.seconds / ours.seconds:.1f}x faster, "
              f"in 1/{peer.mebibytes / ours.mebibytes:.1f} of the memory")

    def given_run(self):
        return self.arguments.paths or sorted(self.made("run", "make_snapshot.py").iterdir(), key=os.path.getsize)[::-1]

    def window(self):
        """Needs a display, such as xvfb-run's."""
        program, given = self.arguments.build / "tests" / "window_bench", self.given_run()
        print(f"the demo's verdict, painted: {self.measure([program, 'verdict'])[0]}")
        printed, painted = self.measure([self.program, "analyze", *given], [program, "verdict", *given])
        print(f"analyze: {printed}; painted: {painted}: {painted.seconds / printed.seconds:.2f}x the time", flush=True)
        subprocess.run([program, "all", *given], check=True)

    def snapshot(self):
        """PATH is a snapshot, plain or zstd, and any others are its logs. Python runs what a pickle tells it to."""
        given = self.given_run()
        packed = given[0].suffix == ".zst"
        other = self.arguments.data / ("unpacked.pickle" if packed else "packed.pickle.zst")
        other.parent.mkdir(parents=True, exist_ok=True)
        subprocess.run(["zstd", "-qf", *(["-d", "--long=31"] if packed else []), given[0], "-o", other], check=True)
        plain, zstd = (other, given[0]) if packed else (given[0], other)
        peer = self.peer("pickle", plain)
        self.beside("analyze, plain", self.run("analyze", plain, *given[1:]), peer)
        ours, limit = self.measure([self.program, "analyze", zstd, *given[1:]], ["zstd", "-tqq", "--long=31", zstd])
        self.beside("analyze, zstd", ours, peer)
        print(f"zstd -t: {limit}; analyze takes {ours.seconds / limit.seconds:.1f}x the time")
        other.unlink()

    def profile(self):
        path = self.arguments.paths[0] if self.arguments.paths else self.made("profile-1g.json", "make_text.py")
        peer = self.peer("json", path)
        self.beside("analyze", self.run("analyze", path), peer)

    def log(self):
        for path in self.arguments.paths or [self.made(f"log-1-in-{n}.log", "make_text.py", "--lines-per-step", n)
                                             for n in (200, 10)]:
            peer, ours = self.measure(["grep", "-cF", "out of memory", path], [self.program, "analyze", path])
            print(f"{path.name}: grep -c: {peer}; analyze: {ours}: {ours.seconds / peer.seconds:.1f}x the time")

    def scaling(self):
        base = {"events": 300_000, "steps": 200, "stacks": 5000, "blocks": 20_000, "segments": 2000}

        def cost(shape):
            name = "scaling-" + "-".join(map(str, shape.values()))
            return self.run("analyze", self.made(name, "make_snapshot.py", *(f"--{k}={v}" for k, v in shape.items())))

        once = cost(base)
        print(f"{base}: {once}")
        for key, value in base.items():
            tenfold = cost({**base, key: 10 * value})
            print(f"10x the {key}: {tenfold}: {tenfold.seconds / once.seconds:.1f}x the time, "
                  f"{tenfold.mebibytes / once.mebibytes:.1f}x the memory")

    def tenfold(self, label, commands):
        small, large = self.measure(*commands)
        print(f"{label}: {small} | {large} | {large.seconds / small.seconds:.1f}x the time", flush=True)

    def commands(self):
        """Times each way to ask about two runs: those given, or one of 0.6 and one of 6 million events."""
        runs = self.arguments.paths or [self.made(f"run-{events}", "make_snapshot.py", "--events", events, "--steps",
                                                  events // 40_000) for events in (600_000, 6_000_000)]
        os.environ["PYTHONPATH"] = str(HERE.parent.parent / "packaging" / "python")
        with tempfile.TemporaryDirectory() as scratch:
            for line in COMMANDS:
                def words(run):
                    return [run if word == "RUN" else word.replace("OUT", f"{scratch}/{runs.index(run)}")
                            for word in line.split()]

                program = self.program.with_name("highwater") if line.startswith("report") else self.program
                try:
                    self.tenfold(line, [[program, *words(run)] for run in runs])
                except ChildProcessError:
                    print(f"{line}: refused")
        for name, count in ("analyze", 1), ("fit", 1), ("compare", 2):
            self.tenfold(f"Python: {name}",
                         [[sys.executable, "-Bc", API.format(name), self.program, *[run] * count] for run in runs])
        for shown in ("verdict", "fixes") if "DISPLAY" in os.environ else ():
            self.tenfold(f"the window's {shown}",
                         [[self.arguments.build / "tests" / "window_bench", shown, run] for run in runs])

    def sweep(self):
        runs = [self.made(f"sweep/run-{i}", "make_snapshot.py", "--events", 200_000, "--steps", 20 + i)
                for i in range(30)]
        self.tenfold("compare, 3 and 30 runs", [[self.program, "compare", *runs[:count]] for count in (3, 30)])

    def wandb(self):
        paths = [self.made(f"wandb-{size}.wandb", "make_text.py", "--bytes", size) for size in (10**7, 10**8)]
        self.tenfold("analyze, 10 and 100 MB", [[self.program, "analyze", path] for path in paths])

    def huge(self):
        def cost(gigabytes):
            run = self.made(f"run-{gigabytes}g", "make_snapshot.py", "--streamed", 1, "--events", gigabytes * 7_300_000,
                            "--steps", gigabytes * 150)
            ours = self.run("analyze", run)
            print(f"{run}: {(run / 'snapshot_rank0.pickle').stat().st_size / 1e9:.1f} GB: {ours}", flush=True)
            return ours

        once, tenfold = cost(1), cost(10)
        print(f"{tenfold.seconds / once.seconds:.1f}x the time, {tenfold.mebibytes / once.mebibytes:.1f}x the memory")

    def ranks(self):
        """One healthy rank's snapshot stands for all but the one that fails."""
        pair = self.made("two-ranks", "make_snapshot.py", "--ranks", 2, "--events", 1_000_000)
        many = self.arguments.data / "many-ranks"
        shutil.rmtree(many, ignore_errors=True)
        shutil.copytree(pair, many, copy_function=os.link)
        for rank in range(2, 64):
            os.link(pair / "snapshot_rank1.pickle", many / f"snapshot_rank{rank}.pickle")
        print(f"2 ranks: {self.run('analyze', pair)}")
        print(f"64 ranks: {self.run('analyze', many)}")

    def digests(self):
        run = self.made("1024-ranks", "make_snapshot.py", "--ranks", 1024, "--events", 9000, "--failing", 700)
        digests = self.arguments.data / "digests"
        shutil.rmtree(digests, ignore_errors=True)
        digests.mkdir()
        for snapshot in run.glob("*.pickle"):
            subprocess.run([self.program, "digest", snapshot, "-o", digests / (snapshot.stem + ".digest")], check=True)
        logs = [run / "train.log", run / "samples.jsonl"]
        print(f"1,024 digests: {self.run('analyze', digests)}")
        print(f"with the log and the samples: {self.run('analyze', digests, *logs)}")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("what", choices=["snapshot", "window", "profile", "log", "scaling", "huge", "ranks", "digests",
                                         "commands", "sweep", "wandb"])
    parser.add_argument("paths", nargs="*", type=Path, metavar="PATH", help=Bench.snapshot.__doc__)
    parser.add_argument("--build", type=Path, default=HERE.parent.parent / "build")
    parser.add_argument("--data", type=Path, help="by default, bench in the build folder")
    parser.add_argument("--repeats", type=int, default=5)
    arguments = parser.parse_args()
    arguments.data = arguments.data or arguments.build / "bench"
    getattr(Bench(arguments), arguments.what)()


if __name__ == "__main__":
    main()
