import signal

from harness import PRELUDE, ScriptTest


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


class SignalsTest(ScriptTest):
    def test_sigterm_dumps_and_still_kills(self):
        self.record("torch.allocate(1); os.kill(os.getpid(), signal.SIGTERM); print('alive')", status=-signal.SIGTERM)
        self.assertEqual(self.output, "")
        self.assertEqual(self.snapshot()["highwater_recorder"]["reason"], "SIGTERM")

    def test_sigusr2_dumps_and_goes_on(self):
        self.record("torch.allocate(1); os.kill(os.getpid(), signal.SIGUSR2); os._exit(3)", status=3)
        self.assertEqual(self.snapshot()["highwater_recorder"]["reason"], "SIGUSR2")

    def test_the_scripts_handler_decides(self):
        for script in (
            "signal.signal(signal.SIGTERM, lambda *_: print('mine')); torch.allocate(1)",
            "torch.allocate(1); old = signal.signal(signal.SIGTERM, lambda *a: (old(*a), print('mine')))",
        ):
            self.record(script + "\nos.kill(os.getpid(), signal.SIGTERM); sys.stdout.flush(); os._exit(0)")
            self.assertEqual(self.output, "mine\n")
            self.assertIn("snapshot.pickle", self.files())

    def test_sigterm_waits_for_a_dump_under_way(self):
        self.record("""
            take = torch.cuda.memory._snapshot
            torch.cuda.memory._snapshot = lambda: (os.kill(os.getpid(), signal.SIGTERM), take())[1]
            torch.allocate(1 << 40)
        """, status=-signal.SIGTERM)
        self.assertEqual(self.actions("oom"), ["oom"])

    def test_a_rank_that_waits_in_native_code_dumps_and_dies(self):
        # Locking a plain mutex twice blocks, through signals too, as a collective does.
        process = self.spawn("-c", PRELUDE + """if True:
            import ctypes, threading
            torch.allocate(1)
            libc, mutex = ctypes.CDLL(None), ctypes.create_string_buffer(128)
            libc.pthread_mutex_init(mutex, None)
            libc.pthread_mutex_lock(mutex)
            threading.Timer(0.2, os.kill, (os.getpid(), signal.SIGTERM)).start()
            libc.pthread_mutex_lock(mutex)
        """)
        self.assertEqual(process.wait(60), -signal.SIGTERM)
        self.assertEqual(self.actions("snapshot"), ["alloc"])

    def test_what_a_handler_raises_inside_the_recorder_is_not_swallowed(self):
        self.record("""
            def on_alarm(*_):
                raise TimeoutError("the script's own")
            signal.signal(signal.SIGALRM, on_alarm)
            recorder.step(1, lengths=(signal.raise_signal(signal.SIGALRM) for _ in "x"))
        """, status=1)
        self.assertIn("TimeoutError: the script's own", self.errors)
