"""The engine's account of a job: counters added up, and events sent as things happen."""

import os
import time
from collections import Counter
from collections.abc import AsyncIterator, Iterator, Mapping
from contextlib import asynccontextmanager, contextmanager
from pathlib import Path

import trio

from streaming.job.counters import Counters
from streaming.job.errors import excerpt
from streaming.job.events import (
    AttemptEnded,
    JobEnded,
    Listener,
    Notice,
    Phase,
    Progress,
    State,
    Statistics,
    TaskLog,
)
from streaming.programs.nursery import open_nursery
from streaming.tasks.task import Attempt, Failure, MapTask, Monitor, Outcome

_TICK_SECONDS = 0.2
_LOG_CHARACTERS = 1 << 16
_IDLE_NOTICE_SECONDS = 10
# A key is bad skew if, in a job big enough to matter, it alone overfills a reducer.
_SKEW_RECORDS, _SKEW_SHARE, _SKEW_PARTITIONS = 1000, 0.1, 1.5


class Watch:
    def __init__(self, monitor: Monitor) -> None:
        self.monitor = monitor
        self.outcome: Outcome | None = None  # stays None if the attempt is killed


class Journal:
    def __init__(self, listener: Listener) -> None:
        self.job_id = f"job_local{int.from_bytes(os.urandom(4)) >> 1:010}_0001"
        self.counters: Counters = Counter()
        self.send = listener
        self._started, self._started_cpu = time.monotonic(), time.process_time()
        self._running: dict[str, tuple[Attempt, Monitor]] = {}
        self._finished: dict[Phase, dict[int, Statistics]] = {"map": {}, "reduce": {}}
        self._status = ""

    def now(self) -> float:
        return time.monotonic() - self._started

    def end(self, failure: str | None) -> None:
        cpu = time.process_time() - self._started_cpu
        self.send(JobEnded(self.now(), cpu, self.counters, failure))

    @contextmanager
    def watching(self, attempt: Attempt, monitor: Monitor) -> Iterator[Watch]:
        started, watch = self.now(), Watch(monitor)
        self._running[attempt.id] = attempt, monitor
        try:
            yield watch
        finally:
            del self._running[attempt.id]
            self._status = monitor.status or self._status
            self.ended(attempt, watch.outcome, started, monitor.node)

    def ended(
        self, attempt: Attempt, outcome: Outcome | None, started: float | None, node: str = ""
    ) -> None:
        """`started` is None for work that an earlier run did."""
        task, known = attempt.task, outcome or Outcome()
        failure = known.failure or Failure("")
        self.send(
            AttemptEnded(
                attempt.id,
                task.phase,
                task.number,
                task.input,
                node,
                started or self.now(),
                self.now(),
                _state(outcome, reused=started is None),
                known.statistics,
                failure.summary,
                failure.stderr_tail,
            )
        )

    async def keep(self, attempt: Attempt, outcome: Outcome) -> None:
        """Count the attempt whose work is used, and pass on its log."""
        self.counters.update(outcome.counters)
        self._finished[attempt.task.phase][attempt.task.number] = outcome.statistics
        if outcome.log:
            await self._replay(attempt.id, outcome.log)

    async def _replay(self, attempt_id: str, log: Path) -> None:
        with open(log, errors="backslashreplace", newline="") as file:
            while text := file.read(_LOG_CHARACTERS) + file.readline(_LOG_CHARACTERS):
                self.send(TaskLog(attempt_id, text))
                await trio.lowlevel.checkpoint()
        log.unlink()

    @asynccontextmanager
    async def phase(
        self, phase: Phase, tasks: int, total_bytes: int, workers: int
    ) -> AsyncIterator[None]:
        """Send progress for the length of the block."""

        def progress() -> Progress:
            finished, done = self._finished[phase], 0
            for attempt, monitor in self._running.values():
                if attempt.task.phase != phase:  # a lost map, being redone
                    continue
                # Compressed input gives more bytes than its split has.
                size = (
                    attempt.task.split.length if isinstance(attempt.task, MapTask) else total_bytes
                )
                done += min(size, monitor.done_bytes)
                self._status = monitor.status or self._status
            done += sum(statistics.input_bytes for statistics in finished.values())
            done = total_bytes if len(finished) == tasks else min(done, total_bytes)
            return Progress(phase, done, total_bytes, len(finished), tasks, self._status)

        async def tick() -> None:
            idle_at = self.now() + _IDLE_NOTICE_SECONDS if 2 * tasks <= workers else None
            while True:
                await trio.sleep(_TICK_SECONDS)
                self.send(progress())
                if idle_at and phase == "map" and self.now() > idle_at:
                    idle_at = None
                    self.send(
                        Notice(
                            f"only {tasks} of {workers} workers have a split to map; "
                            f"for more splits, add -D mapreduce.job.maps={workers}"
                        )
                    )

        self._status = ""
        self.send(progress())
        async with open_nursery() as nursery:
            nursery.start_soon(tick)
            yield
            nursery.cancel_scope.cancel()
        self.send(progress())
        if phase == "reduce" and (skew := _skew(self._finished[phase])):
            self.send(Notice(skew))


def _state(outcome: Outcome | None, reused: bool) -> State:
    if outcome is None:
        return "killed"
    if outcome.failure:
        return "failed"
    return "reused" if reused else "succeeded"


def _skew(partitions: Mapping[int, Statistics]) -> str | None:
    total = sum(statistics.input_records for statistics in partitions.values())
    heavy = [key for statistics in partitions.values() for key in statistics.heavy_keys[:1]]
    if total < _SKEW_RECORDS or not heavy:
        return None
    key, records = max(heavy, key=lambda key: key.records)
    if records < total * max(_SKEW_SHARE, _SKEW_PARTITIONS / len(partitions)):
        return None
    return (
        f"skew: the key {excerpt(key, 60)} has {records / total:.0%} of all records, and one "
        "reducer gets them all; a combiner may help"
    )
