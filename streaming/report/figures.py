"""What the page says, worked out from a job's attempts. Each figure has a bounded size."""

import heapq
import math
import statistics
from collections.abc import Sequence
from typing import NamedTuple

from streaming.job.events import AttemptEnded, Phase

_MOST_COLUMNS, _MOST_KEYS = 100, 10


class Work(NamedTuple):
    """Of one phase, in this run."""

    program_cpu: float
    spills: int
    spilled_bytes: int


class Column(NamedTuple):
    first: int
    last: int
    largest: AttemptEnded | None  # None if none of these partitions was finished


class Partitions(NamedTuple):
    columns: list[Column]
    finished: int
    records: int
    median_bytes: float
    largest: AttemptEnded


class Key(NamedTuple):
    text: str
    records: int
    partition: int


class Trouble(NamedTuple):
    """Tasks that failed in the same way."""

    example: AttemptEnded
    tasks: int
    attempts: int
    recovered: int


def work(attempts: Sequence[AttemptEnded], phase: Phase) -> Work:
    done = [a.statistics for a in attempts if a.phase == phase and a.state != "reused"]
    return Work(
        sum(s.program_cpu for s in done),
        sum(s.spills for s in done),
        sum(s.spilled_bytes for s in done),
    )


def partitions(attempts: Sequence[AttemptEnded], count: int) -> Partitions | None:
    def size(attempt: AttemptEnded) -> int:
        return attempt.statistics.input_bytes

    if not (reduces := _finished_reduces(attempts)):
        return None
    columns, width = [], math.ceil(count / _MOST_COLUMNS)
    for first in range(0, count, width):
        numbers = range(first, min(count, first + width))
        largest = max((reduces[n] for n in numbers if n in reduces), key=size, default=None)
        columns.append(Column(first, numbers[-1], largest))
    return Partitions(
        columns,
        len(reduces),
        sum(attempt.statistics.input_records for attempt in reduces.values()),
        statistics.median(map(size, reduces.values())),
        max(reduces.values(), key=size),
    )


def heaviest_keys(attempts: Sequence[AttemptEnded]) -> list[Key]:
    keys = (
        (records, key, number)
        for number, attempt in _finished_reduces(attempts).items()
        for key, records in attempt.statistics.heavy_keys
    )
    return [
        Key(key.decode(errors="surrogateescape"), records, number)
        for records, key, number in heapq.nlargest(_MOST_KEYS, keys)
    ]


def troubles(attempts: Sequence[AttemptEnded]) -> list[Trouble]:
    """A task's last failure speaks for its earlier ones, whose stderr may differ in trifles."""
    by_task: dict[tuple[Phase, int], list[AttemptEnded]] = {}
    for attempt in attempts:
        if attempt.state == "failed":
            by_task.setdefault((attempt.phase, attempt.task), []).append(attempt)
    succeeded = {(a.phase, a.task) for a in attempts if a.state == "succeeded"}
    alike: dict[tuple[str, str], Trouble] = {}
    for task, failures in by_task.items():
        last = failures[-1]
        way = last.failure.replace(f"(input: {last.input})", ""), last.stderr_tail
        example, tasks, tries, recovered = alike.get(way, Trouble(last, 0, 0, 0))
        alike[way] = Trouble(
            example, tasks + 1, tries + len(failures), recovered + (task in succeeded)
        )
    return sorted(alike.values(), key=lambda trouble: -trouble.attempts)


def _finished_reduces(attempts: Sequence[AttemptEnded]) -> dict[int, AttemptEnded]:
    return {a.task: a for a in attempts if a.phase == "reduce" and a.state == "succeeded"}
