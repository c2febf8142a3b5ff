"""Run the tasks of a phase on the pool's workers, each until it succeeds or the job fails.

On a cluster, an attempt that is lost with its node is run again and counts as no failure. A
reduce attempt is given one finished attempt of each map and reads no other. If the node of one is
lost, so is the reduce attempt, and before the next starts the map is redone. That only replaces
its runs: a task's counters, log and side files are those of its first success.
"""

from collections import Counter
from collections.abc import Awaitable, Callable, Iterable, Sequence
from functools import partial
from typing import NamedTuple, TypeAlias, TypeVar

import trio

from streaming.engine import machine
from streaming.engine.journal import Journal
from streaming.engine.pool import Executor, NodeLost, Pool
from streaming.engine.speculation import Pace, race
from streaming.job.counters import MAP_SKIPPED_RECORDS
from streaming.job.errors import TaskFailed
from streaming.job.events import Notice, Phase
from streaming.job.plan import Plan
from streaming.programs.nursery import open_nursery
from streaming.programs.threads import in_thread_shielded
from streaming.tasks.task import Attempt, Failure, HeldRuns, MapTask, Monitor, Outcome, ReduceTask

T = TypeVar("T")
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
        self._started: Counter[tuple[Phase, int]] = Counter()  # attempts of each task
        self._paces = {"map": Pace(), "reduce": Pace()}
        self._maps: list[Done] = []  # those whose output nodes hold, in input order
        self._held: Sequence[HeldRuns] = ()
        self._losses_told = self._losses_mended = len(pool.lost_nodes)
        self._mending = trio.Lock()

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

        async def see_through(task: Task, slot: _Slot) -> None:
            results.append(done := await self._complete(task, peers, slot))
            if save:
                await in_thread_shielded(save, done)
            await self._journal.keep(*done)

        await self._on_workers(see_through, tasks)
        return results

    async def run_reduces(self, tasks: Sequence[ReduceTask], maps: Sequence[Done]) -> list[Done]:
        """As `run`. Those of `maps`, which are in input order, are redone as nodes lose them."""
        self._maps = [done for done in maps if done.outcome.held]
        self._held = _held_by(self._maps)
        return await self.run(tasks, len(tasks))

    async def _on_workers(
        self, work: Callable[[T, "_Slot"], Awaitable[None]], items: Iterable[T]
    ) -> None:
        most = self._pool.workers * _OPEN_TASKS_PER_WORKER
        open_tasks = trio.Semaphore(
            min(most, machine.most_tasks()) if self._pool.is_local else most
        )

        async def work_and_release(item: T, slot: _Slot) -> None:
            try:
                await work(item, slot)
            finally:
                slot.release()
                open_tasks.release()

        async with open_nursery() as nursery:
            for item in items:
                await open_tasks.acquire()
                await (slot := _Slot(self._pool.slots)).acquire()
                nursery.start_soon(work_and_release, item, slot)

    async def _complete(self, task: Task, peers: int, slot: "_Slot", redo: bool = False) -> Done:
        policy = self._plan.map_policy if isinstance(task, MapTask) else self._plan.reduce_policy
        failures = 0
        while True:
            if isinstance(task, ReduceTask):
                await self._mend(slot)
                task = task._replace(held=self._held)
            is_last = failures + 1 >= policy.attempts
            # The list of skipped records that reaches the output is the first success's.
            may_skip = 0 if redo else self._may_skip
            attempt = Attempt(self._journal.job_id, task, 0, peers, is_last, may_skip)
            once = partial(self._attempt, attempt, slot)
            if policy.speculative and not self._pool.is_local:
                done = await race(once, _succeeded, self._paces[task.phase], self._pool.slots)
            else:
                done = await once()
            if not done:
                continue
            if not (failure := done.outcome.failure):
                return done
            failures += 1
            if isinstance(task, MapTask) and 0 < len(failure.bad_records) <= self._may_skip:
                self._may_skip -= len(failure.bad_records)
                task = task._replace(skipped=tuple(sorted(task.skipped + failure.bad_records)))
            elif is_last or not failure.retry:
                raise TaskFailed(self._describe(failure, task, failures))
            await slot.acquire()

    async def _attempt(self, attempt: Attempt, slot: "_Slot") -> Done | None:
        """Give it the task's next number, and run it. None if it was lost with a node."""
        key = attempt.task.phase, attempt.task.number
        attempt = attempt._replace(number=self._started[key])
        self._started[key] += 1
        try:
            with self._journal.watching(attempt, Monitor(slot.release)) as watch:
                watch.outcome = await self._executor.attempt(attempt, watch.monitor)
            return Done(attempt, watch.outcome)
        except NodeLost:
            return None
        finally:
            for node in self._pool.lost_nodes[self._losses_told :]:
                self._losses_told += 1
                self._journal.send(Notice(f"lost the node {node}; its work goes to the others"))

    async def _mend(self, slot: "_Slot") -> None:
        """Return, holding the slot, once no map's output is known to be lost."""

        async def redo(position: int, own_slot: _Slot) -> None:
            lost = self._maps[position].attempt
            self._maps[position] = await self._complete(lost.task, lost.peers, own_slot, redo=True)

        while self._losses_mended < len(self._pool.lost_nodes):
            slot.release()  # the maps need the workers
            async with self._mending:
                if self._losses_mended < len(gone := set(self._pool.lost_nodes)):
                    lost = [n for n, held in enumerate(self._held) if held.node in gone]
                    await self._on_workers(redo, lost)
                    self._maps = [done for done in self._maps if done.outcome.held]
                    self._held, self._losses_mended = _held_by(self._maps), len(gone)
            await slot.acquire()

    def _describe(self, failure: Failure, task: Task, failures: int) -> str:
        lines = list(failure.findings)
        allowed = self._plan.skip_bad_records
        if allowed and isinstance(task, MapTask) and (failure.bad_records or not self._may_skip):
            lines.append(f"There are more bad records than -skipBadRecords {allowed} allows.")
        if failure.stderr_tail:
            lines += [
                "Its stderr ended with:",
                *(f"  {s}" for s in failure.stderr_tail.split("\n")),
            ]
        tries = f", in {failures} attempts" if failures > 1 else ""
        return "\n  ".join([failure.summary + tries, *lines])


def _succeeded(done: Done | None) -> bool:
    return done is not None and not done.outcome.failure


def _held_by(maps: Iterable[Done]) -> Sequence[HeldRuns]:
    return tuple(done.outcome.held for done in maps if done.outcome.held)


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
