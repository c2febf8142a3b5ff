"""One way of running a job on a sample.

A trial is an ordinary job on an ordinary pool. It is given one stand-in file for each split of
the sample, and on their way to the pool its map tasks get those splits instead.
"""

from collections import Counter
from collections.abc import AsyncIterator, Callable, Sequence
from contextlib import asynccontextmanager
from dataclasses import replace
from enum import Enum
from pathlib import Path
from typing import NamedTuple

import numpy as np

from streaming.check.disguises import InPortions, Rearranged, Twice
from streaming.engine.pool import Executor, Pool
from streaming.engine.run import run_job
from streaming.job.events import Listener
from streaming.job.job import Job
from streaming.job.properties import P, with_new_names
from streaming.job.splits import Split
from streaming.programs.threads import in_thread, in_thread_shielded
from streaming.programs.watchdog_main import remove_tree
from streaming.records.arrays import Ints
from streaming.shuffle.runs import Run
from streaming.tasks.cast import Cast
from streaming.tasks.environment import exported
from streaming.tasks.site import Site
from streaming.tasks.task import Attempt, MapTask, Monitor, Outcome

Records = Counter[tuple[str, str]]
Combining = Enum("Combining", "NEVER ONCE TWICE IN_PORTIONS")
MapOutput = Enum("MapOutput", "AS_PRINTED REVERSED SHUFFLED DOUBLED")

_ROWS: dict[MapOutput, Callable[[int], Ints]] = {
    MapOutput.REVERSED: lambda count: np.arange(count)[::-1].copy(),
    MapOutput.SHUFFLED: lambda count: np.random.default_rng(0).permutation(count),
    MapOutput.DOUBLED: lambda count: np.tile(np.arange(count), 2),
}


class Trial(NamedTuple):
    splits: tuple[Split, ...]
    reducers: int
    combining: Combining = Combining.ONCE
    map_output: MapOutput = MapOutput.AS_PRINTED


class Trials:
    """Runs trials of one job, one at a time."""

    def __init__(self, job: Job, pool: Pool, scratch: Path) -> None:
        self._job, self._pool = job, pool
        self._output, self._stand_in = scratch / "output", scratch / "stand-in"
        self._stand_in.write_bytes(b"\n")
        # Bad records cannot be searched for in a disguised mapper, so trials pass them on.
        self._skipped: dict[Split, tuple[int, ...]] = {}

    async def run(self, trial: Trial, listener: Listener = lambda event: None) -> Records:
        """Raises StreamingError as the job would."""
        one_each = {P.MIN_SPLIT.key: "1", P.MAX_SPLIT.key: "1"}
        job = replace(
            self._job,
            input=[self._stand_in] * len(trial.splits),
            output=self._output,
            reducers=trial.reducers,
            combiner=None if trial.combining is Combining.NEVER else self._job.combiner,
            properties=with_new_names(self._job.properties.items()) | one_each,
        )
        try:
            result = await run_job(job, _TrialPool(self._pool, trial, self._skipped), listener)
            return await in_thread(lambda: Counter(result.records()))
        finally:
            await in_thread_shielded(remove_tree, str(self._output))


class _TrialPool:
    def __init__(self, pool: Pool, trial: Trial, skipped: dict[Split, tuple[int, ...]]) -> None:
        self._pool, self._trial, self._skipped = pool, trial, skipped
        self.share, self.workers, self.slots = pool.share, pool.workers, pool.slots
        self.is_local, self.lost_nodes, self.admit = pool.is_local, pool.lost_nodes, pool.admit

    @asynccontextmanager
    async def executor(self, site: Site, splits: Sequence[Split]) -> AsyncIterator[Executor]:
        files = dict.fromkeys(p.file.uri for split in self._trial.splits for p in split.pieces)
        inputs = exported({P.INPUT_DIR.key: ",".join(files)}, site.plan.truncate_limit)
        cast = _disguised(site.cast, self._trial)
        plan = site.plan._replace(worker_processes=0)  # they would make their own, plain cast
        site = site._replace(plan=plan, cast=cast, environment={**site.environment, **inputs})
        async with self._pool.executor(site, self._trial.splits) as executor:
            yield _TrialExecutor(executor, self._trial, self._skipped)


class _TrialExecutor(NamedTuple):
    executor: Executor
    trial: Trial
    skipped: dict[Split, tuple[int, ...]]

    async def attempt(self, attempt: Attempt, monitor: Monitor) -> Outcome:
        if isinstance(task := attempt.task, MapTask):
            split = self.trial.splits[task.number]
            self.skipped[split] = task.skipped or self.skipped.get(split, ())
            attempt = attempt._replace(task=MapTask(task.number, split, self.skipped[split]))
        return await self.executor.attempt(attempt, monitor)

    async def arrange(self, runs: list[Run]) -> Sequence[Run]:
        if self.trial.map_output is MapOutput.REVERSED:
            runs.reverse()
        elif self.trial.map_output is MapOutput.SHUFFLED:
            runs[:] = runs[1::2] + runs[::2]
        return await self.executor.arrange(runs)


def _disguised(cast: Cast, trial: Trial) -> Cast:
    if rows := _ROWS.get(trial.map_output):
        cast = cast._replace(mapper=Rearranged(cast.mapper, rows))
    if cast.combiner and trial.combining is Combining.TWICE:
        return cast._replace(combiner=Twice(cast.combiner))
    if cast.combiner and trial.combining is Combining.IN_PORTIONS:
        return cast._replace(combiner=InPortions(cast.combiner))
    return cast
