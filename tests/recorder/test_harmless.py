from harness import ScriptTest

LOOP = """
for number in range(50):
    recorder.step(number, ids=["sample"], lengths=[number])
    with recorder.phase("work"):
        torch.allocate(1)
        torch.autograd.backward()
recorder.dump()
print("trained")
"""


class HarmlessTest(ScriptTest):
    def assert_trained_with_warning(self, text):
        self.assertEqual(self.output, "trained\n")
        self.assertEqual(len(self.errors.splitlines()), 1, self.errors)
        self.assertIn(text, self.warnings()[0])

    def test_no_gpu(self):
        self.record(LOOP.replace("torch.allocate(1)", "pass"), FAKE_DEVICES="0", PYTHONWARNINGS="error")
        self.assert_trained_with_warning("no CUDA device")
        self.assertFalse(self.run_folder.exists())

    def test_a_full_disk_leaves_whole_files(self):
        self.record("""
import resource
torch.allocate(1)
recorder.dump()
resource.setrlimit(resource.RLIMIT_FSIZE, (1000, 1000))
""" + LOOP)
        self.assert_trained_with_warning("cannot write")
        self.assertEqual(self.files(), ["recorder.log", "samples.jsonl", "snapshot.pickle"])
        self.assertEqual(self.actions("snapshot"), ["alloc"])
        self.assertIn(len(self.samples()), range(1, 50))
        self.assertTrue(self.log().endswith("\n"))

    def test_a_folder_that_cannot_be_made_masks_no_oom(self):
        self.write("run", "a file")
        self.record(LOOP + "torch.allocate(1 << 40)", status=1)
        self.assertEqual(len(self.warnings()), 1)
        self.assertNotIn("During handling", self.errors)
        self.assertIn("OutOfMemoryError", self.errors.splitlines()[-1])

    def test_other_files_stay_where_they_are(self):
        self.write("run/rank0/checkpoint.pt", "weights")
        self.record(LOOP)
        self.assert_trained_with_warning("not the recorder's")
        self.assertEqual(self.files(), ["checkpoint.pt"])

    def test_an_allocator_without_history_still_gives_samples_and_phases(self):
        self.record("torch.cuda.memory._record_memory_history = lambda **_: 1 / 0\n" + LOOP)
        self.assert_trained_with_warning("division by zero")
        self.assertEqual(len(self.samples()), 50)

    def test_a_driver_that_fails_does_not_stop_the_dump(self):
        self.record("torch._mem_get_info = lambda device: 1 / 0\n" + LOOP)
        self.assert_trained_with_warning("division by zero")
        self.assertEqual(self.actions("snapshot"), ["alloc"] * 50)
        self.assertNotIn("free_", self.log())

    def test_bad_arguments(self):
        for call, warning in {
            "recorder.step('one')": "incomplete",
            "recorder.step(1, lengths=[None])": "incomplete",
            "recorder.step(1, ids=[1])": "without lengths",
            "recorder.step(1, ids=[1], lengths=[2, 3])": "do not match",
            "recorder.start(max_entries=0)": "positive integer",
            "recorder.start(stacks='c')": "python or all",
            "with recorder.phase(None): pass": "incomplete",
        }.items():
            with self.subTest(call):
                self.record(f"{call}\n{call}\nprint('trained')")
                self.assert_trained_with_warning(warning)

    def test_nothing_happens_before_start(self):
        self.execute("-c", "import torch, highwater_recorder as recorder\n" + LOOP)
        self.assertEqual((self.output, self.errors, list(self.folder.iterdir())), ("trained\n", "", []))

    def test_start_leaves_torch_and_cuda_alone(self):
        self.execute("-c", """if True:
            import importlib.util, sys, highwater_recorder
            highwater_recorder.start("run")
            importlib.util.find_spec("torch")
            print("torch" in sys.modules)
            import torch
            print(torch.cuda.is_initialized())
            torch.allocate(1)
        """)
        self.assertEqual(self.output, "False\nFalse\n")
        self.assertEqual(self.actions("snapshot"), ["alloc"])

    def test_a_forked_worker_records_nothing(self):
        self.record("""
            torch.allocate(1)
            recorder.step(1, lengths=[1])
            if os.fork() == 0:
                recorder.step(2, lengths=[2])
                sys.exit(signal.getsignal(signal.SIGTERM) != signal.SIG_DFL)
            print(os.wait()[1], sorted(os.listdir("run/rank0")))
        """)
        self.assertEqual(self.output, "0 ['recorder.log', 'samples.jsonl']\n")
        self.assertEqual(len(self.samples()), 1)
