"""An OOM that its pass survives, as in cuDNN's search for an algorithm, is no failure."""

import os
import textwrap
import unittest

from harness import PACKAGE, ScriptTest

TORCH_PYTHON = os.environ.get("HIGHWATER_TORCH_PYTHON")

SEARCH = """
dumps, take = [], torch.cuda.memory._snapshot
torch.cuda.memory._snapshot = lambda: (dumps.append(1), take())[1]
def search():
    for tebibytes in 64, 32, 16:
        try:
            allocate(tebibytes << 40)
        except torch.OutOfMemoryError:
            pass
    allocate(1)
def skipping(work):
    try:
        run_pass(work)
    except torch.OutOfMemoryError:
        pass
allocate(1)
"""


class BackwardProbesTest(ScriptTest):
    prelude = "allocate, run_pass = torch.allocate, lambda work: torch.autograd.backward(work)\n"

    def run_passes(self, script, status=0):
        self.record(self.prelude + SEARCH + textwrap.dedent(script), status=status)
        self.assertEqual(self.warnings(), [])

    def refused(self, name):
        return [event["size"] >> 40 for event in self.snapshot(name)["device_traces"][0] if event["action"] == "oom"]

    def test_the_steps_end_and_only_the_first_probe_costs_a_dump(self):
        self.run_passes("""
            for number in range(1, 6):
                recorder.step(number)
                run_pass(search)
            print(len(dumps))
        """)
        self.assertEqual(self.output, "1\n")
        self.assertEqual(self.files(), ["recorder.log", "snapshot.pickle"])
        self.assertEqual(self.log().count("end step"), 5)
        self.assertEqual(self.log().count("went on after 3 refused requests"), 5)
        self.assertNotIn("out of memory", self.log())

    def test_a_last_probe_gives_no_verdict(self):
        self.run_passes("""
            recorder._recorder._verdict.tell = lambda *arguments: print("verdict")
            def probe():
                try:
                    allocate(1 << 40)
                except torch.OutOfMemoryError:
                    pass
            run_pass(probe)
        """)
        self.assertEqual(self.output, "")
        self.assertEqual(self.files(), ["recorder.log", "snapshot.pickle"])

    def test_a_failure_after_probes_is_dumped_before_the_script_sees_it(self):
        self.run_passes("""
            skipping(lambda: (search(), allocate(2 << 40)))
            os._exit(1)
        """, status=1)
        self.assertEqual(self.files(), ["oom.pickle", "recorder.log"])
        self.assertEqual(self.refused("oom"), [64, 32, 16, 2])

    def test_the_first_failure_is_not_a_probe(self):
        self.run_passes("""
            run_pass(search)
            skipping(lambda: allocate(2 << 40))
            run_pass(lambda: allocate(3 << 40))
        """, status=1)
        self.assertEqual((self.refused("oom-first")[-1], self.refused("oom")[-1]), (2, 3))

    def test_earlier_failures_outlast_a_probe(self):
        self.run_passes("""
            for tebibytes in 2, 3:
                recorder.step(tebibytes)
                skipping(lambda: allocate(tebibytes << 40))
            recorder.step(4)
            run_pass(search)
        """)
        self.assertEqual(self.files(), ["oom-first.pickle", "oom.pickle", "recorder.log", "snapshot.pickle"])
        self.assertEqual([self.refused(name) for name in ("oom-first", "oom", "snapshot")], [[2], [2, 3], [64, 32, 16]])
        self.assertEqual([f"end step {number}" in self.log() for number in (2, 3, 4)], [False, False, True])


@unittest.skipUnless(TORCH_PYTHON, "HIGHWATER_TORCH_PYTHON is not set")
class ForwardProbesTest(BackwardProbesTest):
    python = TORCH_PYTHON
    import_path = [PACKAGE]
    prelude = textwrap.dedent("""
        def allocate(size): torch.empty(size, dtype=torch.uint8, device="cuda")
        class Layer(torch.nn.Linear):
            def forward(self, work): work()
        run_pass = torch.nn.Sequential(Layer(1, 1))
    """)
