"""Attempts on this machine: in this process, or with many cores in a few others."""

from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager
from typing import NamedTuple

import trio

from streaming.engine import machine
from streaming.engine.pool import Executor
from streaming.job.plan import Plan
from streaming.job.splits import Split
from streaming.programs.nursery import open_nursery
from streaming.programs.threads import in_thread
from streaming.shuffle.merge import merge_groups, merge_to_run, safe_fan_in
from streaming.shuffle.runs import Budget, Run
from streaming.shuffle.store import RunStore
from streaming.tasks.attempt import run_attempt
from streaming.tasks.site import Share, Site
from streaming.tasks.task import Attempt, Monitor, Outcome

# Each reducer visits each run, and a visit costs as much as merging about this many bytes.
_BYTES_PER_VISIT = 32 << 10
_FREE_VISITS = 500
# Up to a tenth of the work holds the interpreter's lock, so threads scale about this far.
_CORES_FOR_PROCESSES = 12
_WORKERS_PER_PROCESS = 4


class LocalPool:
    is_local = True
    lost_nodes: Sequence[str] = ()

    def __init__(self, share: Share) -> None:
        self.share, self.workers = share, share.workers
        self.slots = trio.Semaphore(share.workers)

    def admit(self, plan: Plan) -> None:
        """Any job can run here."""

    @asynccontextmanager
    async def executor(self, site: Site, splits: Sequence[Split]) -> AsyncIterator[Executor]:
        wanted = site.plan.worker_processes
        if count := process_count(wanted, self.workers, machine.default_workers(), len(splits)):
            from streaming.engine.worker_processes import open_processes

            on_disk = site._replace(share=site.share._replace(budget=Budget(0)))
            merge = LocalExecutor(on_disk, self.slots).arrange
            async with open_processes(site, count, merge) as executor:
                yield executor
        else:
            yield LocalExecutor(site, self.slots)


def process_count(wanted: int | None, workers: int, cores: int, splits: int) -> int:
    """How many worker processes a job gets. With none, its attempts run in the driver."""
    if wanted is not None:
        return min(wanted, workers)
    pays = _CORES_FOR_PROCESSES <= min(workers, cores) <= splits
    return workers // _WORKERS_PER_PROCESS if pays else 0


class LocalExecutor(NamedTuple):
    site: Site
    slots: trio.Semaphore

    async def attempt(self, attempt: Attempt, monitor: Monitor) -> Outcome:
        return await run_attempt(self.site, attempt, monitor)

    async def arrange(self, runs: list[Run]) -> Sequence[Run]:
        """Merge runs that are too many or too small, once for all reducers and on every worker."""
        site = self.site
        tuning = site.tuning(site.share.workers)
        store = RunStore(site.scratch / "merged", site.share.budget, tuning)
        visits = _FREE_VISITS + sum(run.nbytes for run in runs) // _BYTES_PER_VISIT
        fan_in = safe_fan_in(runs, tuning)
        wanted = max(1, min(fan_in, visits // site.plan.reducers))

        async def merge_group(number: int) -> None:
            async with self.slots:
                check = trio.from_thread.check_cancelled
                groups[number] = [await in_thread(merge_to_run, groups[number], None, store, check)]

        while len(runs) > wanted:
            groups = list(merge_groups(runs, wanted, fan_in))
            runs.clear()
            async with open_nursery() as nursery:
                for number in (n for n, group in enumerate(groups) if len(group) > 1):
                    nursery.start_soon(merge_group, number)
            runs = [run for group in groups for run in group]
        return runs
