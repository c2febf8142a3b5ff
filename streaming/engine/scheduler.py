"""Run the tasks of a phase on the pool's workers, each until it succeeds or the job fails."""

from collections.abc import Callable, Sequence
from typing import NamedTuple, TypeAlias

import trio

from streaming.engine import machine
from streaming.engine.journal import Journal
from streaming.engine.pool import Executor, Pool
from streaming.job.counters import MAP_SKIPPED_RECORDS
from streaming.job.errors import TaskFailed
from streaming.job.plan import Plan
from streaming.programs.nursery import open_nursery
from streaming.programs.threads import in_thread_shielded
from streaming.tasks.task import Attempt, Failure, MapTask, Monitor, Outcome, ReduceTask

Task: TypeAlias = MapTask | ReduceTask

# Tasks that gave up their worker to wait still hold descriptors and a block of output.
_OPEN_TASKS_PER_WORKER = 16


class Done(NamedTuple):
    attempt: Attempt
    outcome: Outcome


class Scheduler:
    def __init__(self, plan: Plan, pool: Pool, executor: Executor, journal: Journal) -> None:
        self._plan, self._pool, self._executor, self._journal = plan, pool, executor, journal
        self.workers = pool.workers
        self._may_skip = plan.skip_bad_records

    async def reuse(self, done: Done) -> None:
        """Count a task that an earlier run finished."""
        self._may_skip -= done.outcome.counters[MAP_SKIPPED_RECORDS]
        self._journal.ended(*done, started=None)
        await self._journal.keep(*done)

    async def run(
        self, tasks: Sequence[Task], peers: int, save: Callable[[Done], None] | None = None
    ) -> list[Done]:
        """Start them in order. The first to fail for good cancels the rest: TaskFailed."""
        results: list[Done] = []
        most = self._pool.workers * _OPEN_TASKS_PER_WORKER
        open_tasks = trio.Semaphore(
            min(most, machine.most_tasks()) if self._pool.is_local else most
        )

        async def see_through(task: Task, slot: "_Slot") -> None:
            try:
                results.append(done := await self._complete(task, peers, slot))
                if save:
                    await in_thread_shielded(save, done)
                await self._journal.keep(*done)
            finally:
                slot.release()
                open_tasks.release()

        async with open_nursery() as nursery:
            for task in tasks:
                await open_tasks.acquire()
                await (slot := _Slot(self._pool.slots)).acquire()
                nursery.start_soon(see_through, task, slot)
        return results

    async def _complete(self, task: Task, peers: int, slot: "_Slot") -> Done:
        policy = self._plan.map_policy if isinstance(task, MapTask) else self._plan.reduce_policy
        number = 0
        while True:
            is_last = number + 1 >= policy.attempts
            attempt = Attempt(self._journal.job_id, task, number, peers, is_last, self._may_skip)
            with self._journal.watching(attempt, Monitor(slot.release)) as watch:
                outcome = watch.outcome = await self._executor.attempt(attempt, watch.monitor)
            if not (failure := outcome.failure):
                return Done(attempt, outcome)
            if isinstance(task, MapTask) and 0 < len(failure.bad_records) <= self._may_skip:
                self._may_skip -= len(failure.bad_records)
                task = task._replace(skipped=tuple(sorted(task.skipped + failure.bad_records)))
            elif is_last or not failure.retry:
                raise TaskFailed(self._describe(failure, attempt))
            number += 1
            await slot.acquire()

    def _describe(self, failure: Failure, attempt: Attempt) -> str:
        lines = list(failure.findings)
        allowed = self._plan.skip_bad_records
        if (
            allowed
            and isinstance(attempt.task, MapTask)
            and (failure.bad_records or not self._may_skip)
        ):
            lines.append(f"There are more bad records than -skipBadRecords {allowed} allows.")
        if failure.stderr_tail:
            lines += [
                "Its stderr ended with:",
                *(f"  {s}" for s in failure.stderr_tail.split("\n")),
            ]
        tries = f", in {attempt.number + 1} attempts" if attempt.number else ""
        return "\n  ".join([failure.summary + tries, *lines])


class _Slot:
    """A task's hold on a worker. Taking it twice, or giving it up twice, does nothing."""

    def __init__(self, slots: trio.Semaphore) -> None:
        self._slots, self._held = slots, False

    async def acquire(self) -> None:
        if not self._held:
            await self._slots.acquire()
            self._held = True

    def release(self) -> None:
        if self._held:
            self._held = False
            self._slots.release()
