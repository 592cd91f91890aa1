"""A signal ends a job, or does not, as it ends the same script without the recorder."""

import importlib.util
import signal
import subprocess
import sys
import textwrap
import time
import unittest

from harness import ScriptTest

HEAD = """
import asyncio, ctypes, faulthandler, os, signal, socket, sys, threading, time, torch, highwater_recorder as recorder
number = int(sys.argv[1])
signal.signal(number, signal.SIG_DFL)  # the tests may run under nohup

def begin():
    if sys.argv[2] == "recorded":
        recorder.start("run")
    torch.allocate(1)

def ready():
    print("ready", flush=True)

def wait(library=ctypes.CDLL):
    # Locking a plain mutex twice blocks, through signals too, as a collective does. PyDLL keeps the GIL meanwhile.
    lock, mutex = library(None).pthread_mutex_lock, ctypes.create_string_buffer(128)
    lock(mutex)
    ready()
    lock(mutex)
"""
FATAL = signal.SIGTERM, signal.SIGHUP
LOOPS = {"asyncio": "new_loop = asyncio.new_event_loop\n"}
if importlib.util.find_spec("uvloop"):  # it keeps the set_wakeup_fd that it finds when it is imported
    LOOPS["uvloop"] = "from uvloop import new_event_loop as new_loop\n"


@unittest.skipUnless(sys.platform == "linux", "it needs Linux's signals")
class DyingTest(ScriptTest):
    def end(self, script, number, how, signals, patience):
        process = self.spawn("-c", HEAD + script, int(number), how)
        self.assertEqual(process.stdout.readline(), "ready\n")
        for _ in range(signals):
            time.sleep(0.1 if signals == 1 else 0.4)
            process.send_signal(number)
        try:
            process.wait(patience)
        except subprocess.TimeoutExpired:
            process.kill()
        output, errors = process.communicate()
        self.assertNotIn("highwater_recorder:", errors)
        return process.returncode, output

    def compare(self, script, status, number=signal.SIGTERM, signals=1, patience=5):
        script = textwrap.dedent(script)
        plain = self.end(script, number, "plain", signals, patience)
        self.assertEqual(plain[0], status)
        self.assertEqual(self.end(script, number, "recorded", signals, patience), plain)

    def both_orders(self, setup, rest):
        setup, rest = textwrap.dedent(setup) + "\n", textwrap.dedent(rest)
        return "begin()\n" + setup + rest, setup + "begin()\n" + rest

    def reason(self):
        return self.snapshot()["highwater_recorder"]["reason"]

    def test_a_rank_that_waits_under_an_event_loop_dumps_and_dies(self):
        setup = "loop = new_loop(); loop.add_signal_handler(signal.SIGINT, print)"
        for name, loop in LOOPS.items():
            scripts = self.both_orders(loop + setup, "loop.call_soon(wait); loop.run_forever()")
            inside = loop + setup + "\nloop.call_soon(begin); loop.call_soon(wait); loop.run_forever()"
            for order, script in enumerate((*scripts, inside)):
                for number in FATAL:
                    with self.subTest(loop=name, order=order, number=number):
                        self.compare(script, -number, number)
                        self.assertEqual(self.reason(), number.name)

    def test_a_rank_that_waits_with_a_wakeup_descriptor_of_its_own_dies(self):
        # A library that imports the function by name gets past the recorder's wrapper.
        for script in self.both_orders("pair = socket.socketpair(); pair[0].setblocking(False)\n"
                                       "set_wakeup_fd(pair[0].fileno())", "wait()"):
            self.compare("from signal import set_wakeup_fd\n" + script, -signal.SIGTERM)

    def test_a_loop_that_gives_its_signal_back_leaves_it_fatal(self):
        for script in self.both_orders("""
            loop = asyncio.new_event_loop()
            loop.add_signal_handler(signal.SIGINT, print)
            loop.add_signal_handler(number, print)
        """, "loop.remove_signal_handler(number); wait()"):
            self.compare(script, -signal.SIGTERM)

    def test_faulthandler_passes_the_signal_on_under_an_event_loop(self):
        for script in self.both_orders("""
            loop = asyncio.new_event_loop()
            loop.add_signal_handler(signal.SIGINT, print)
            faulthandler.register(number, chain=True)
        """, "wait()"):
            self.compare(script, -signal.SIGTERM)

    def test_a_loops_handler_is_called_once_for_each_signal(self):
        for name, loop in LOOPS.items():
            for number in (*FATAL, signal.SIGUSR2):
                for script in self.both_orders(loop + textwrap.dedent("""
                    loop, calls = new_loop(), []
                    def handle():
                        calls.append(print("handled"))
                        if len(calls) == 2:
                            loop.call_later(0.2, loop.stop)
                    loop.add_signal_handler(number, handle)
                """), "loop.call_soon(ready); loop.run_forever(); sys.exit(3)"):
                    with self.subTest(loop=name, number=number):
                        self.compare(script, 3, number, signals=2)

    def test_a_waiting_rank_that_handles_or_ignores_the_signal_lives_on(self):
        for setup in ("signal.signal(number, print)", "signal.signal(number, signal.SIG_IGN)",
                      "loop = asyncio.new_event_loop(); loop.add_signal_handler(number, print)",
                      "faulthandler.register(number)"):
            self.compare(f"begin(); {setup}; wait()", -signal.SIGKILL, patience=1.5)

    def test_a_handler_that_restores_the_default_survives_the_first_signal_only(self):
        script = """
            begin()
            signal.signal(number, lambda *_: (signal.signal(number, signal.SIG_DFL), print("handled", flush=True)))
            ready()
            time.sleep(1.6)
        """
        self.compare(script, 0)
        self.compare(script, -signal.SIGTERM, signals=2)

    def test_a_library_that_resets_or_borrows_the_signal_kills_nothing(self):
        for change in "libc.signal(number, None)", "libc.signal(number, ctypes.c_void_p(libc.signal(number, None)))":
            self.compare(f"""
                begin()
                libc = ctypes.CDLL(None)
                libc.signal.restype = ctypes.c_void_p
                {change}
                time.sleep(0.4)
                wait()
            """, -signal.SIGTERM)

    def test_a_librarys_handler_for_one_signal_only_is_survived(self):
        self.compare("""
            begin()
            libc = ctypes.CDLL(None)
            libc.sysv_signal(number, libc.abs)
            ready()
            time.sleep(0.8)
        """, 0)

    def test_a_waiting_rank_dies_promptly(self):
        self.compare("begin(); wait()", -signal.SIGTERM, patience=0.9)

    def test_a_dump_that_hangs_is_given_up(self):
        for waiting in "wait()", "ready(); time.sleep(60)":
            self.compare(f"""
                recorder._signals.Signals._DUMP_SECONDS = 1
                begin()
                torch.cuda.memory._snapshot = lambda: list(map(ctypes.PyDLL(None).sleep, [9] * 9))
                {waiting}
            """, -signal.SIGTERM)

    def test_a_second_signal_spares_the_dump(self):
        self.compare("""
            begin()
            take = torch.cuda.memory._snapshot
            torch.cuda.memory._snapshot = lambda: (time.sleep(1), take())[1]
            wait()
        """, -signal.SIGTERM, signals=2)
        self.assertEqual(self.reason(), "SIGTERM")

    def test_a_second_signal_ends_a_call_that_keeps_the_gil(self):
        self.compare("begin(); wait(ctypes.PyDLL)", -signal.SIGTERM, signals=2)

    def test_a_worker_that_is_ended_at_once_dies_and_its_parent_does_not(self):
        self.compare("""
            os.register_at_fork(after_in_child=lambda: time.sleep(0.2))  # a slow fork
            begin()
            if (worker := os.fork()) == 0:
                time.sleep(2)
                os._exit(0)
            os.kill(worker, number)
            status = os.wait()[1]
            time.sleep(1.5)
            assert status == number and number not in signal.pthread_sigmask(signal.SIG_BLOCK, ())
            ready()
            time.sleep(60)
        """, -signal.SIGTERM)
