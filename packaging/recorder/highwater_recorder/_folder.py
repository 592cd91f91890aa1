# SPDX-License-Identifier: MIT
# Copyright (c) 2026 The Highwater contributors
"""A rank's place in the run folder, and writes that leave no half of a file."""

from __future__ import annotations

import contextlib
import itertools
import os
import pickle
import shutil
from pathlib import Path

FORMAT = 1


class RankFolder:
    """The files of one process. A lock tells a living process of the same rank from an earlier run's remains."""

    def __init__(self, run: Path, rank: int, world: int) -> None:
        self._files: dict[str, int] = {}
        self._backed_up: dict[str, bool] = {}  # whether each file was there
        for slot in itertools.count(1):
            self.path = (run if slot == 1 else run / f"process{slot}") / f"rank{rank}"
            lock = self._lock(self.path)
            if lock is not None:
                self._files["lock"] = lock
                break
        try:
            self._set_aside(run, self.path)
            self.path.mkdir()
        except OSError:
            self.close()
            raise
        if slot > 1:
            return
        for other in [*run.glob("rank*"), *run.glob("process*/rank*")]:
            number = int(other.name[4:]) if other.name[4:].isdecimal() else -1
            if other != self.path and (number == rank or (rank == 0 and number >= world)):
                with contextlib.suppress(OSError):
                    if (lock := self._lock(other)) is not None:
                        try:
                            self._set_aside(run, other)
                        finally:
                            os.close(lock)

    @staticmethod
    def _lock(folder: Path) -> int | None:
        folder.parent.mkdir(parents=True, exist_ok=True)
        file = os.open(folder.with_name(f".{folder.name}.lock"), os.O_RDWR | os.O_CREAT, 0o666)
        try:
            import fcntl

            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            os.close(file)
            return None
        except (ImportError, OSError):
            pass  # no locks here, so what is in the folder counts as an earlier run's
        return file

    @staticmethod
    def _set_aside(run: Path, folder: Path) -> None:
        if not folder.exists():
            return
        if not (folder / "recorder.log").exists() and any(folder.iterdir()):
            raise FileExistsError(f"{folder} holds files that are not the recorder's")
        places = (run / ".earlier" / str(attempt) / folder.relative_to(run) for attempt in itertools.count(1))
        place = next(place for place in places if not place.exists())
        place.parent.mkdir(parents=True, exist_ok=True)
        folder.rename(place)

    def append(self, name: str, text: str) -> None:
        """Unbuffered, so that it outlives a SIGKILL, and whole or not at all."""
        if name not in self._files:
            self._files[name] = os.open(self.path / name, os.O_WRONLY | os.O_CREAT | os.O_APPEND, 0o666)
        file, data = self._files[name], text.encode(errors="backslashreplace")
        written = os.write(file, data)
        if written < len(data):
            os.ftruncate(file, os.fstat(file).st_size - written)
            raise OSError(f"no room for {self.path / name}")

    def replace(self, name: str, value: object, keep_first_as: str | None = None) -> None:
        """`keep_first_as` is a name for the file that is replaced, unless an earlier one has it already."""
        partial = self.path / f".{name}.partial"
        try:
            with open(partial, "wb") as file:
                pickle.dump(value, file, protocol=4)
                file.flush()
                os.fsync(file.fileno())
            if keep_first_as and (self.path / name).exists() and not (self.path / keep_first_as).exists():
                self._copy(name, keep_first_as)
            partial.replace(self.path / name)
        finally:
            partial.unlink(missing_ok=True)

    def _copy(self, name: str, new_name: str) -> None:
        """Not a rename, which would leave a moment without the file."""
        partial = self.path / f".{new_name}.partial"
        try:
            try:
                os.link(self.path / name, partial)
            except OSError:  # a mounted bucket has no links
                shutil.copyfile(self.path / name, partial)
            partial.replace(self.path / new_name)
        finally:
            partial.unlink(missing_ok=True)

    def back_up(self, *names: str) -> None:
        for name in names:
            if name not in self._backed_up:
                if exists := (self.path / name).exists():
                    self._copy(name, f".{name}.before")
                self._backed_up[name] = exists

    def roll_back(self) -> None:
        for name, existed in self._backed_up.items():
            if existed:
                (self.path / f".{name}.before").replace(self.path / name)
            else:
                (self.path / name).unlink(missing_ok=True)
        self.drop_backups()  # a rename leaves both names if they are links to one file

    def drop_backups(self) -> None:
        while self._backed_up:
            (self.path / f".{self._backed_up.popitem()[0]}.before").unlink(missing_ok=True)

    def close(self) -> None:
        while self._files:
            os.close(self._files.popitem()[1])
