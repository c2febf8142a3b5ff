"""Where one task's runs go: in memory while the budget lasts, and after that in files."""

import itertools
import os
import weakref
from collections.abc import Iterable
from contextlib import suppress

from streaming.shuffle.rows import Rows
from streaming.shuffle.runs import Budget, DiskRun, MemoryRun, Run, Tuning, write_run

# The Python and Arrow objects around a run's buffers.
_RUN_OVERHEAD = 2048


class RunStore:
    def __init__(self, stem: os.PathLike[str], budget: Budget, tuning: Tuning) -> None:
        """Files are named `stem` plus a number."""
        self.budget, self.tuning = budget, tuning
        self._stem = os.fspath(stem)
        self._numbers = itertools.count()
        self._files: set[str] = set()
        self._spills: list[int] = []  # appending is atomic, and adding is not

    @property
    def spilled_bytes(self) -> int:
        return sum(self._spills)

    @property
    def spills(self) -> int:
        return len(self._spills)

    def keep(self, rows: Rows) -> Run:
        """Memory goes back to the budget when the last reference to the run does."""
        size = rows.nbytes + _RUN_OVERHEAD
        if not self.budget.take(size):
            return self.spill([rows])
        weakref.finalize(rows.facts, self.budget.release, size).atexit = False
        return MemoryRun(rows)

    def spill(self, pieces: Iterable[Rows]) -> DiskRun:
        path = f"{self._stem}.{next(self._numbers)}"
        self._files.add(path)
        run = write_run(path, pieces, self.tuning)
        self._spills.append(run.nbytes)
        return run

    def drop(self, runs: Iterable[Run]) -> None:
        """Delete the files of those among `runs` that this store wrote."""
        self._delete({run.path for run in runs if isinstance(run, DiskRun)} & self._files)

    def drop_all(self) -> None:
        self._delete(set(self._files))

    def _delete(self, paths: set[str]) -> None:
        self._files -= paths
        for path in paths:
            with suppress(FileNotFoundError):
                os.unlink(path)
