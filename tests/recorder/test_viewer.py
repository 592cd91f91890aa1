"""Highwater on what the recorder writes. HIGHWATER_TORCH_PYTHON names a Python with CUDA."""

import json
import os
import shutil
import subprocess
import unittest

from harness import CLI, HERE, PACKAGE, ScriptTest

TORCH_PYTHON = os.environ.get("HIGHWATER_TORCH_PYTHON")
FIXTURES = HERE.parent / "fixtures" / "recorder"


def analyze(folder):
    return json.loads(subprocess.run([CLI, "analyze", "--json", folder], capture_output=True, check=True).stdout)


def blame(report):
    verdict = report["verdict"]
    return verdict["cause"], verdict["rank"], verdict["step"], verdict["sample"]["id"], verdict["sample"]["tokens"]


@unittest.skipUnless(CLI, "HIGHWATER_CLI is not set")
class ViewerTest(ScriptTest):
    def test_version_1_names_the_planted_sample(self):
        report = analyze(FIXTURES / "version-1")
        self.assertEqual(blame(report), ("outlier_sample", 1, 9, "the-long-one", 60_000))
        self.assertEqual(report["warnings"], [])
        self.assertEqual([(each["rank"], each["capacity_bytes"] >> 30) for each in report["failures"]], [(1, 79)])
        self.assertEqual({each["rank"]: each["rank_inferred"] for each in report["devices"]}, {0: False, 1: False})
        self.assertEqual(report["log"]["settings"], {"PYTORCH_ALLOC_CONF": "max_split_size_mb:512"})
        self.assertEqual(report["log"]["figures"]["device_capacity_bytes"], 81079 << 20)
        self.assertIn("free_after_backward_bytes", report["log"]["metrics"])

    def test_the_recorders_frames_are_no_site(self):
        self.record("""
            torch.allocate(1)
            torch.autograd.backward(lambda: torch.allocate(1 << 40))
        """, status=1)
        lines = self.log().splitlines(keepends=True)
        wrapper = next(line for line in lines if "highwater_recorder" in line and "in backward" in line)
        opening = 'Traceback (most recent call last):\n  File "train.py", line 7, in train\n'
        self.write("job.log", opening + wrapper + lines[-1])
        self.assertEqual(analyze(self.folder / "job.log")["verdict"]["site"]["function"], "train")

    def test_the_jobs_own_output_does_not_repeat_the_failure(self):
        shutil.copytree(FIXTURES / "version-1", self.run_folder)
        for name in ("a.err", "z.err"):
            self.write(f"run/{name}", self.log("rank1").splitlines()[-1] + "\n")
        report = analyze(self.run_folder)
        self.assertEqual([(each["rank"], each["step"]) for each in report["failures"]], [(1, 9)])

    def test_two_processes_of_one_rank_lower_the_confidence(self):
        shutil.copytree(FIXTURES / "version-1", self.run_folder)
        self.assertEqual(analyze(self.run_folder)["verdict"]["confidence"], "high")
        shutil.copytree(FIXTURES / "version-1" / "rank0", self.run_folder / "process2" / "rank1")
        report = analyze(self.run_folder)
        self.assertEqual(report["verdict"]["confidence"], "low")
        self.assertIn("process2/rank1 is a second process", report["warnings"][-1])
        self.assertEqual(analyze(self.run_folder / "process2")["warnings"], [])

    def test_no_failure_is_doubted_until_every_rank_is_there(self):
        for rank, missing in (0, 1), (2, 1), (1, 3), (3, None):
            self.record("""
                for number in range(1, 10):
                    recorder.step(number)
                    torch.allocate(1)
            """, RANK=str(rank), WORLD_SIZE="4")
            report = analyze(self.run_folder)
            self.assertEqual(report["log"]["figures"]["ranks"], 4)
            doubts = [line for line in report["verdict"]["evidence"] if "Not every rank" in line]
            self.assertEqual([f"rank {missing} is not" in line for line in doubts], [True] if missing else [])

    def test_a_failure_gets_its_open_phase_and_the_cards_use(self):
        self.record("""
            for number in (1, 2):
                recorder.step(number)
                with recorder.phase("rollout"):
                    torch.allocate(1 << 20)
            with recorder.phase("send weights"):
                with recorder.phase("gather"):
                    pass
                raise RuntimeError("Cuda failure 2 'out of memory'")
        """, status=1)
        report = analyze(self.run_folder / "rank0" / "recorder.log")
        self.assertEqual([(each["kind"], each["step"], each["phase"]) for each in report["failures"]],
                         [("library_oom", 2, "send_weights")])
        self.assertEqual(report["log"]["figures"]["device_used_bytes"], 2 << 20)

    def test_accumulated_micro_batches_are_not_taken_for_one_padded_batch(self):
        report = analyze(FIXTURES / "version-1-trainer")
        self.assertEqual(blame(report), ("outlier_sample", 0, 8, "row-15", 90_000))
        self.assertEqual(report["verdict"]["sample"]["batch_tokens"], 90_000)


@unittest.skipUnless(CLI and TORCH_PYTHON, "HIGHWATER_CLI or HIGHWATER_TORCH_PYTHON is not set")
class RealTorchTest(ScriptTest):
    python = TORCH_PYTHON
    import_path = [PACKAGE]

    def test_a_history_that_wraps_names_the_sample(self):
        self.execute(HERE / "real" / "loop.py", status=1, HIGHWATER_MAX_ENTRIES="400")
        self.assertEqual(self.warnings(), [])
        self.assertEqual(len(self.actions("oom")), 400)
        self.assertEqual(blame(analyze(self.run_folder)), ("outlier_sample", 0, 9, "the-long-one", 60_000))

    def test_each_of_three_failures_is_listed_once(self):
        for entries in "250000", "150":  # the short history has lost the first failure by the third
            self.execute(HERE / "real" / "retries.py", status=1, HIGHWATER_MAX_ENTRIES=entries)
            report = analyze(self.run_folder)
            self.assertEqual(blame(report), ("outlier_sample", 0, 10, "doc-10-3", 500_000))
            self.assertEqual([each["step"] for each in report["failures"]], [4, 7, 10])
            self.assertEqual(analyze(self.run_folder / "rank0" / "oom-first.pickle")["verdict"]["step"], 4)

    def test_the_launcher_under_torchrun_keeps_every_rank(self):
        self.execute("-m", "torch.distributed.run", "--nproc-per-node=2", "-m", "highwater_recorder", "-o", "run",
                     HERE / "real" / "loop.py", status=1)
        self.assertIn("snapshot.pickle", self.files())
        self.assertEqual(blame(analyze(self.run_folder)), ("outlier_sample", 1, 9, "the-long-one", 60_000))

    def test_every_rank_that_fails_has_its_snapshot(self):
        self.execute("-m", "torch.distributed.run", "--nproc-per-node=2", HERE / "real" / "loop.py", status=1,
                     PYTORCH_ALLOC_CONF="per_process_memory_fraction:0.02")
        report = analyze(self.run_folder)
        self.assertEqual(report["verdict"]["cause"], "memory_cap")
        self.assertCountEqual([each["rank"] for each in report["failures"]], [0, 1])
        for rank in ("rank0", "rank1"):
            self.assertIn("oom.pickle", self.files(rank))

    def test_the_trainer_with_the_callback(self):
        self.execute(HERE / "real" / "trainer.py", "--ids", status=1, HIGHWATER_RECORD="run")
        self.assertEqual(blame(analyze(self.run_folder)), ("outlier_sample", 0, 8, "row-15", 90_000))

    def test_the_trainer_unchanged(self):
        self.execute("-m", "highwater_recorder", "-o", "run", HERE / "real" / "trainer.py", status=1)
        self.assertEqual(blame(analyze(self.run_folder)), ("outlier_sample", 0, 8, None, 90_000))
