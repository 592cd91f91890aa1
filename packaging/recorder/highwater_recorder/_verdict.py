# SPDX-License-Identifier: MIT
# Copyright (c) 2026 The Highwater contributors
"""Ends a crashed job's standard error with Highwater's verdict, where the package highwater is installed."""

from __future__ import annotations

import contextlib
import json
import os
import time
from pathlib import Path
from typing import Any, Iterator

from ._native import termination_ignored
from ._program import as_log_lines, find_program, say
from ._settings import is_switched_off

_SECONDS = 9.0  # of the 10 that are promised
_MOST_FIXES = 3


class Verdict:
    """A job's processes all note the next free number in .verdicts when they start. The first to create it speaks.

    That takes neither locks nor clocks that agree, and a later run in the same folder has another number.

    A process that dies of another error creates it only once a memory failure is found, so that it never silences a
    rank that has one. Only the first of them searches: the one that creates NUMBER.search.
    """

    def __init__(self, run: Path) -> None:
        self._run = run
        self._started = time.time()
        try:
            names = [name.partition(".")[0] for name in os.listdir(run / ".verdicts")]
        except OSError:
            names = []
        number = max((int(name) for name in names if name.isdecimal()), default=0) + 1
        self._claim = run / ".verdicts" / str(number)
        self._search = self._claim.with_suffix(".search")

    def tell(self, own_folder: Path, out_of_memory: bool) -> None:
        """`out_of_memory` is whether this process is known to end in a memory failure of its own."""
        deadline = time.monotonic() + _SECONDS
        if is_switched_off("HIGHWATER_VERDICT") or (program := find_program()) is None:
            return
        # torchrun ends all ranks once one has exited. This one is about to, with its own status.
        with termination_ignored():
            self._claim.parent.mkdir(exist_ok=True)
            if out_of_memory:
                with _claimed(self._claim) as first:
                    if first:
                        say(describe(self._find(program, own_folder, deadline), self._run))
            elif not self._claim.exists():
                with _claimed(self._search) as first:
                    if first:
                        self._tell_if_about_memory(program, own_folder, deadline)
            # An exit now could make the launcher kill the rank that speaks.
            while _is_held(self._claim if self._claim.exists() else self._search) and time.monotonic() < deadline:
                time.sleep(0.05)

    def _tell_if_about_memory(self, program: str, own_folder: Path, deadline: float) -> None:
        """A collective fails when another rank runs out of memory, and that rank may be killed before it can speak."""
        dumps = [dump for dump in self._of_all_ranks("oom.pickle") if self._written(dump) >= self._started]
        verdict = self._find(program, max(dumps, key=self._written).parent if dumps else own_folder, deadline)
        if verdict is not None and verdict["about_memory"]:
            with _claimed(self._claim) as first:
                if first:
                    say(describe(verdict, self._run))

    def _find(self, program: str, failed_folder: Path, deadline: float) -> dict[str, Any] | None:
        """From the whole run if there is time, else from the files of the rank that failed."""
        others = [log for log in self._of_all_ranks("recorder.log") if log.parent != failed_folder]
        verdict = None
        # A rank that has not written yet still has an earlier run's files in its place.
        if all(self._written(log) >= self._started for log in others):
            verdict = _analyze(program, self._run, deadline - (_SECONDS / 2 if others else 0))
        return verdict or _analyze(program, failed_folder, deadline)

    def _of_all_ranks(self, name: str) -> list[Path]:
        return [*self._run.glob(f"rank*/{name}"), *self._run.glob(f"process*/rank*/{name}")]

    @staticmethod
    def _written(file: Path) -> float:
        try:
            return file.stat().st_mtime
        except OSError:
            return 0.0


@contextlib.contextmanager
def _claimed(file: Path) -> Iterator[bool]:
    """Gives whether this process is the one that created the file, which stays empty until its work is done."""
    try:
        file.touch(exist_ok=False)
        first = True
    except FileExistsError:
        first = False
    try:
        yield first
    finally:
        if first:
            file.write_text("done\n")


def _is_held(file: Path) -> bool:
    try:
        return not file.read_bytes()
    except FileNotFoundError:
        return False


def _analyze(program: str, folder: Path, deadline: float) -> dict[str, Any] | None:
    import subprocess

    if (seconds := deadline - time.monotonic()) <= 0:
        return None
    with contextlib.suppress(OSError, ValueError, LookupError, TypeError, subprocess.TimeoutExpired):
        # Not subprocess.run, which waits for a killed program, and so for a file system that hangs.
        process = subprocess.Popen(
            [program, "analyze", "--json", folder],
            stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL,
        )
        try:
            report = json.loads(process.communicate(timeout=seconds)[0])
        finally:
            process.kill()
        verdict = {key: report["verdict"][key] for key in ("cause", "confidence", "headline", "advice")}
        return {**verdict, "about_memory": any(failure["kind"] != "other" for failure in report["failures"])}
    return None


def describe(verdict: dict[str, Any] | None, run: Path) -> str:
    import shlex

    if verdict is None or verdict["cause"] == "none":
        lines = ["No verdict was reached here."]
    else:
        lines = [f"Verdict ({verdict['confidence']} confidence): {verdict['headline']}"]
        lines += [f"Fix {i}: {fix}" for i, fix in enumerate(verdict["advice"][:_MOST_FIXES], 1)]
    lines.append(f"The full report: highwater analyze {shlex.quote(str(run))}")
    return as_log_lines(lines)
