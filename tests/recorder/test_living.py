"""What the recorder does while the job lives: its figures, its snapshots, and the warning of a risk."""

import json
import re
import subprocess
import unittest

from harness import CLI, HERE, PACKAGE, ScriptTest

# A step takes 1 s of this clock, and a dump what `dump_seconds` says.
CLOCK = """
import time
now, dumps, snapshot = [time.monotonic()], [], torch.cuda.memory._snapshot
time.monotonic = lambda: now[0]
def slow_snapshot():
    now[0] += dump_seconds
    dumps.append(number)
    return snapshot()
torch.cuda.memory._snapshot = slow_snapshot
def train(steps):
    global number
    for number in range(1, steps + 1):
        recorder.step(number)
        torch.allocate(1)
        now[0] += 1
    print(dumps, flush=True)
    os._exit(0)
"""
SHARED_STORE = """
import json, types
keys = json.load(open("store.json")) if os.path.exists("store.json") else {}
def compare_set(key, expected, value):
    keys.setdefault(key, value)
    json.dump(keys, open("store.json", "w"))
    return keys[key].encode()
torch.distributed = types.SimpleNamespace(
    is_available=lambda: True, is_initialized=lambda: True, get_rank=lambda: int(os.environ["RANK"]),
    get_world_size=lambda: 2, distributed_c10d=types.SimpleNamespace(
        _get_default_store=lambda: types.SimpleNamespace(compare_set=compare_set)))
"""
LEAK = """
import time
for number in range(1, 150):
    torch.allocate(200 << 20)
    torch.autograd.backward(lambda: torch.release(195 << 20))
    torch.optimizer_step()
    time.sleep(0.04 * (number > 5))
"""


def analyze(folder):
    return json.loads(subprocess.run([CLI, "analyze", "--json", folder], capture_output=True, check=True).stdout)


class LivingTest(ScriptTest):
    def test_the_running_peak_outlasts_the_scripts_resets_and_the_recorder_makes_none(self):
        self.record("""
            for number, size in enumerate([500, 900, 300], 1):
                recorder.step(number)
                torch.cuda.reset_peak_memory_stats()
                torch.allocate(size)
                torch.autograd.backward(lambda: torch.release(size - 10))
                print(torch.cuda.memory_stats_as_nested_dict(0)["allocated_bytes"]["all"]["peak"])
        """)
        self.assertEqual(self.output.split(), ["500", "910", "320"])
        self.assertEqual(re.findall(r"between_steps_bytes (\d+) \| max_allocated_since_start_bytes (\d+)", self.log()),
                         [("10", "500"), ("20", "910"), ("30", "910")])
        self.assertTrue(self.log().endswith("highwater: the job ended\n"))

    def test_a_job_that_is_killed_leaves_an_early_snapshot(self):
        self.record("""
            for number in range(1, 9):
                recorder.step(number)
                torch.allocate(1)
            os.kill(os.getpid(), signal.SIGKILL)
        """, status=-9)
        self.assertEqual(self.actions("snapshot"), ["alloc"] * 6)
        self.assertNotIn("the job ended", self.log())

    @unittest.skipUnless(CLI, "HIGHWATER_CLI is not set")
    def test_watch_sees_that_a_job_was_stopped(self):
        for number in 2, 15:
            self.record("for n in 1, 2, 3: recorder.step(n); torch.allocate(1)\n"
                        f"signal.signal(2, signal.default_int_handler); signal.raise_signal({number})", status=-number)
            watched = subprocess.run([CLI, "watch", self.run_folder, "--silence", "20s"],
                                     capture_output=True, text=True)
            self.assertEqual(watched.returncode, 1)
            self.assertIn("Stopped by a signal, at step 3.", watched.stdout)

    def test_snapshots_keep_coming_and_take_at_most_a_hundredth_of_the_time(self):
        for seconds in 0.01, 5:
            self.record(f"dump_seconds = {seconds}\n{CLOCK}train(20_000)", HIGHWATER_MAX_ENTRIES="10")
            dumps = json.loads(self.output)
            self.assertEqual(dumps[0], 7)
            self.assertLess(max(b - a for a, b in zip(dumps[1:], dumps[2:] + [20_000])), 1300)
            for count, step in enumerate(dumps[1:], 2):
                self.assertLessEqual(count * seconds, 0.01 * (step + count * seconds))

    def test_they_can_be_switched_off(self):
        self.record(f"dump_seconds = 0\n{CLOCK}train(100)", HIGHWATER_SNAPSHOTS="0")
        self.assertEqual(self.output, "[]\n")

    def test_ranks_dump_after_the_same_steps_though_their_clocks_differ(self):
        outputs = []
        for rank, seconds in enumerate([0.01, 0.3]):
            self.record(f"dump_seconds = {seconds}\n{SHARED_STORE}{CLOCK}train(3000)", RANK=str(rank),
                        HIGHWATER_MAX_ENTRIES="10")
            outputs.append(json.loads(self.output))
        self.assertEqual(outputs[0], outputs[1])
        self.assertGreater(len(outputs[0]), 3)

    @unittest.skipUnless(CLI, "HIGHWATER_CLI is not set")
    def test_a_leak_in_an_unchanged_script_gets_one_warning_with_its_step(self):
        self.import_path = [self.folder / "site", PACKAGE, HERE / "fake"]
        self.write("site/highwater/__init__.py", "")
        (self.folder / "site/highwater/bin").mkdir()
        (self.folder / "site/highwater/bin/highwater-cli").symlink_to(CLI)
        self.record(LEAK + "for _ in range(600):\n"
                    "    if recorder._recorder._risk._watch: time.sleep(0.1); recorder._recorder._risk.poll()\n"
                    "os._exit(0)", HIGHWATER_SNAPSHOTS="0")
        self.assertEqual(self.errors.count("highwater| At risk"), 1, self.errors)
        risk = analyze(self.run_folder)["risk"]
        self.assertEqual(risk["cause"], "leak")
        self.assertTrue(risk["earliest_step"] <= (1024 - 200) // 5 + 2 <= risk["latest_step"], risk)
