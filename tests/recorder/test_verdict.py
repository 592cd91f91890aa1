"""The verdict at the end of a crashed job's log."""

import json
import subprocess
import unittest

from harness import CLI, HERE, PACKAGE, PRELUDE, ScriptTest

CRASH = """
for number in (1, 2, 3):
    recorder.step(number)
    torch.allocate(1 << 20)
torch.allocate(1 << 40)
"""
LOST_PEER = "raise RuntimeError('Connection closed by peer')"


@unittest.skipUnless(CLI, "HIGHWATER_CLI is not set")
class VerdictTest(ScriptTest):
    variables = {}

    def setUp(self):
        super().setUp()
        self.import_path = [self.folder / "site", PACKAGE, HERE / "fake"]
        self.write("site/highwater/__init__.py", "raise SystemExit('the recorder must not import this')")
        self.install(f'exec "{CLI}" "$@"')

    def install(self, command):
        self.write("site/highwater/bin/highwater-cli", f"#!/bin/sh\n{command}\n")
        (self.folder / "site/highwater/bin/highwater-cli").chmod(0o755)

    def told(self):
        return [line for line in self.errors.splitlines() if line.startswith("highwater| ")]

    def test_it_follows_the_jobs_own_error(self):
        self.record(CRASH, status=1)
        before, _, after = self.errors.partition("\nhighwater| ")
        self.assertTrue(before.splitlines()[-1].startswith("torch.OutOfMemoryError: CUDA out of memory"))
        self.assertRegex(after, r"Verdict \(\w+ confidence\): Step 3 ran out of memory")
        self.assertIn("Fix 1: ", after)
        self.assertEqual(self.told()[-1], f"highwater| The full report: highwater analyze {self.run_folder}")

    def test_the_exit_status_is_the_scripts(self):
        self.record("try: torch.allocate(1 << 40)\nexcept Exception: sys.exit(7)", status=7)
        self.assertIn("Verdict (", self.told()[0])

    def test_a_job_that_goes_on_or_is_healthy_gets_none(self):
        self.record("try: torch.allocate(1 << 40)\nexcept Exception: torch.allocate(1)")
        self.assertEqual(self.errors, "")
        self.record("torch.allocate(1)")
        self.assertEqual(self.errors, "")

    def test_it_can_be_turned_off_and_needs_the_package(self):
        self.record(CRASH, status=1, HIGHWATER_VERDICT="0")
        self.assertEqual(self.told(), [])
        (self.folder / "site/highwater/bin/highwater-cli").unlink()
        self.record(CRASH, status=1)
        self.assertEqual(self.told() + self.warnings(), [])

    def test_one_rank_speaks_for_the_job_and_the_next_job_speaks_again(self):
        script = PRELUDE + "torch.allocate(1); print(flush=True); input()" + CRASH
        for _ in range(2):
            ranks = [self.spawn("-c", script, RANK=str(rank), WORLD_SIZE="3") for rank in range(3)]
            for rank in ranks:
                rank.stdout.readline()
            for rank in ranks:
                print(file=rank.stdin, flush=True)
            logs = [rank.communicate(timeout=60)[1] for rank in ranks]
            self.assertEqual("".join(logs).count("Verdict ("), 1)
            self.assertEqual([rank.returncode for rank in ranks], [1, 1, 1])

    def test_an_error_that_is_not_about_memory_gets_none(self):
        for command in (f'exec "{CLI}" "$@"', "echo nonsense"):
            self.install(command)
            self.record("recorder.step(1); torch.allocate(1); raise ValueError('a bad label')", status=1)
            self.assertTrue(self.errors.endswith("ValueError: a bad label\n"), self.errors)

    def test_a_memory_failure_that_only_the_analysis_knows_is_told_even_after_a_silent_job(self):
        self.record("torch.allocate(1); raise ValueError", status=1)
        message = "DataLoader worker (pid 9) is killed by signal: Killed."
        self.record(f"torch.allocate(1); raise RuntimeError({message!r})", status=1)
        self.assertIn("RAM ran out", self.told()[0])

    def end_in_turn(self, *endings):
        """Starts a rank for each ending, then lets them end one after another. Gives what each one told."""
        start = PRELUDE + "recorder.step(1); torch.allocate(1); print(flush=True); input()\n"
        ranks = [
            self.spawn("-c", start + ending, RANK=str(rank), WORLD_SIZE=str(len(endings)))
            for rank, ending in enumerate(endings)
        ]
        for rank in ranks:
            rank.stdout.readline()
        logs = [rank.communicate("\n", timeout=60)[1] for rank in ranks]
        self.assertEqual([rank.returncode for rank in ranks], [1] * len(ranks))
        return [log.partition("highwater| ")[2] for log in logs]

    def test_ranks_that_lose_their_peer_neither_silence_nor_repeat_its_verdict(self):
        before, failed, after = self.end_in_turn(LOST_PEER, CRASH, LOST_PEER)
        self.assertRegex(failed, "^Verdict .* ran out of memory")
        self.assertEqual(before + after, "")

    def test_one_of_them_speaks_for_a_rank_that_was_killed(self):
        killed = "try: torch.allocate(1 << 40)\nfinally: os._exit(1)"
        whole_run_fails = f'[ "$3" != "{self.run_folder}" ] && exec "{CLI}" "$@"'
        for command in (f'exec "{CLI}" "$@"', whole_run_fails):
            self.install(command)
            failed, first, second = self.end_in_turn(killed, LOST_PEER, LOST_PEER)
            self.assertRegex(first, "^Verdict .* ran out of memory")
            self.assertEqual(failed + second, "")

    def test_only_one_rank_searches_for_a_memory_failure(self):
        self.install(f'echo >>searches; exec "{CLI}" "$@"')
        self.assertEqual(self.end_in_turn(LOST_PEER, LOST_PEER, LOST_PEER), ["", "", ""])
        self.assertEqual((self.folder / "searches").read_text(), "\n")

    def test_a_program_that_fails_or_hangs_is_given_up(self):
        for command in ("echo nonsense", "kill -9 $$", "exec sleep 1000"):
            self.install(command)
            self.record("recorder._verdict._SECONDS = 0.5" + CRASH, status=1)
            self.assertEqual(self.told()[0], "highwater| No verdict was reached here.")
            self.assertIn("torch.OutOfMemoryError", self.errors)

    def test_text_from_the_run_stays_text(self):
        verdict = {"cause": "leak", "confidence": "low", "headline": "a\x1b[2J\nb", "advice": []}
        self.write("answer", json.dumps({"verdict": verdict, "failures": []}))
        self.install("cat answer")
        self.record(CRASH, status=1)
        self.assertEqual(self.told()[0], "highwater| Verdict (low confidence): a?[2J?b")

    def test_the_log_reads_the_same_with_it(self):
        self.record(CRASH, status=1)
        reports = []
        for text in (self.errors, self.errors.partition("\nhighwater| ")[0]):
            self.write("job.log", text)
            reports.append(json.loads(subprocess.check_output([CLI, "analyze", "--json", self.folder / "job.log"])))
        for key in ("verdict", "failures", "logged_steps"):
            self.assertEqual(reports[0][key], reports[1][key])
