from harness import ScriptTest

RETRIES = """
for size in range(2, 50):
    try:
        torch.allocate(size << 30)
    except torch.OutOfMemoryError:
        pass
torch.allocate(99 << 30)
"""


class FailuresTest(ScriptTest):
    def test_an_oom_is_dumped_once_and_before_it_is_raised(self):
        self.record("""
            recorder.step(3)
            torch.allocate(1)
            try:
                torch.allocate(1 << 40)
            finally:
                print(os.path.exists("run/rank0/oom.pickle"))
        """, status=1)
        self.assertEqual(self.output, "True\n")
        self.assertEqual(self.files(), ["oom.pickle", "recorder.log"])
        self.assertEqual(self.actions("oom"), ["alloc", "oom"])
        self.assertTrue(self.errors.splitlines()[-1].startswith("torch.OutOfMemoryError: CUDA out of memory"))
        self.assertEqual(self.log().count("Tried to allocate 1099511627776 bytes"), 1)
        self.assertNotIn("end step 3", self.log())

    def test_a_caught_oom_is_logged_in_its_step_and_kept(self):
        self.record("""
            recorder.step(1)
            try:
                torch.allocate(1 << 40)
            except torch.OutOfMemoryError:
                recorder.step(2)
                torch.allocate(1)
        """)
        self.assertRegex(self.log(), r"(?s)start step 1.*capacity of 1073741824 bytes.*start step 2")
        self.assertEqual(self.actions("oom"), ["oom"])
        self.assertEqual(self.actions("snapshot"), ["alloc"])

    def test_many_ooms_are_not_all_dumped_but_the_last_is(self):
        self.record("""
            import time
            now, take = [0], torch.cuda.memory._snapshot
            time.monotonic = lambda: now[0]
            torch.cuda.memory._snapshot = lambda: (now.__setitem__(0, now[0] + 1), take())[1]
            for _ in range(20):
                try:
                    torch.allocate(1 << 40)
                except torch.OutOfMemoryError:
                    pass
            print(torch.calls.count(("snapshot",)))
        """)
        self.assertEqual(self.output, "3\n")
        self.assertEqual(self.actions("oom"), ["oom"] * 20)

    def test_endless_retries_do_not_fill_the_log_and_the_fatal_one_is_in_it(self):
        for place in "memoryview(b'')", "recorder.phase('work')":
            self.record(f"""
                import time
                now, take = [0], torch.cuda.memory._snapshot
                time.monotonic = lambda: now[0]
                torch.cuda.memory._snapshot = lambda: (now.__setitem__(0, now[0] + 1), take())[1]
                for size in range(2, 3000):
                    try:
                        with {place}:
                            torch.allocate(size << 30)
                    except torch.OutOfMemoryError:
                        pass
                with {place}:
                    torch.allocate(1 << 50)
            """, status=1)
            self.assertEqual(self.log().count("memory. Tried to allocate ") - self.log().count("{size}"), 1001)
            self.assertIn(f"allocate {2 << 30} bytes", self.log())
            self.assertIn(f"allocate {1 << 50} bytes", self.log())

    def failed_sizes(self, name, rank="rank0"):
        return [event["size"] for event in self.snapshot(name, rank)["device_traces"][0] if event["action"] == "oom"]

    def test_the_first_failure_is_kept_beside_the_latest(self):
        for setup in "", "def refuse(*_): raise PermissionError\nos.link = refuse\n":
            self.record(setup + RETRIES, status=1, HIGHWATER_MAX_ENTRIES="1")
            self.assertEqual(self.warnings(), [])
            self.assertEqual(self.files(), ["oom-first.pickle", "oom.pickle", "recorder.log"])
            self.assertEqual(self.failed_sizes("oom-first"), [2 << 30])
            self.assertEqual(self.failed_sizes("oom"), [99 << 30])

    def test_a_restart_keeps_both_failures_of_the_attempt_before(self):
        self.record(RETRIES, status=1, HIGHWATER_MAX_ENTRIES="1")
        self.record("torch.allocate(1 << 40)", status=1)
        self.assertEqual(self.files(), ["oom.pickle", "recorder.log"])
        self.assertEqual(self.failed_sizes("oom-first", ".earlier/1/rank0"), [2 << 30])
        self.assertEqual(self.failed_sizes("oom", ".earlier/1/rank0"), [99 << 30])

    def test_a_later_dump_that_fails_leaves_the_first_in_place(self):
        self.record("""
            import resource
            try:
                torch.allocate(2 << 30)
            except torch.OutOfMemoryError:
                resource.setrlimit(resource.RLIMIT_FSIZE, (10, 10))
            torch.allocate(3 << 30)
        """, status=1)
        self.assertEqual(self.files(), ["oom.pickle", "recorder.log"])
        self.assertEqual(self.failed_sizes("oom"), [2 << 30])

    def test_libraries_memory_errors_are_dumped_wherever_they_come_by(self):
        nccl = "NCCL error: unhandled cuda error\\nLast error:\\nCuda failure 2 'out of memory'"
        cublas = "CUDA error: CUBLAS_STATUS_ALLOC_FAILED when calling `cublasCreate(handle)`"
        caught = "try:\n    {}\nexcept RuntimeError:\n    {}\nos._exit(1)"
        for place, script in {
            "uncaught": "fail()",
            "own hook": "sys.excepthook = print\nfail()",
            "chained": caught.format("fail()", "raise ValueError('wrapped')"),
            "thread": "import threading\nt = threading.Thread(target=fail)\nt.start(); t.join(); os._exit(1)",
            "phase": caught.format("with recorder.phase('sync'): fail()", "pass"),
            "backward": caught.format("torch.autograd.backward(fail)", "pass"),
            "dump": caught.format("fail()", "recorder.dump()"),
            "ray": "import ray.exceptions as e\n" + caught.format("fail()", "e.RayTaskError(sys.exc_info()[1])"),
        }.items():
            self.write("ray/exceptions.py", """
                class RayError(Exception): pass
                class RayTaskError(RayError): pass
            """)
            for message in (nccl, cublas):
                with self.subTest(place=place, message=message):
                    self.record(f'def fail(): raise RuntimeError("{message}")\ntorch.allocate(1)\n{script}', status=1)
                    self.assertEqual(self.files(), ["oom.pickle", "recorder.log"])
                    self.assertIn(message[-20:], self.log())

    def test_another_error_is_logged_and_is_no_oom(self):
        self.record("torch.allocate(1); 1 / 0", status=1)
        self.assertEqual(self.files(), ["recorder.log", "snapshot.pickle"])
        self.assertIn("ZeroDivisionError", self.log())
