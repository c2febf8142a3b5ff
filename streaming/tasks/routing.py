"""An executable partitioner: it reads a task's map output and answers each line with a number.

It may read everything before it answers, so the map output waits in a file, not in memory.
"""

import pickle
from collections.abc import Generator
from contextlib import closing
from dataclasses import replace
from pathlib import Path

import numpy as np

from streaming.job.errors import ProgramError, excerpt, naming
from streaming.job.settings import Wire
from streaming.programs.program import Program, Sink
from streaming.records import arrays, wire
from streaming.records.arrays import Ints, Strings
from streaming.records.batch import Batch, Lines, Pairs
from streaming.tasks.bench import Bench, Producer

_MAX_DIGITS = 9


async def routed(bench: Bench, partitioner: Program, produce: Producer, sink: Sink) -> None:
    spool = bench.context.scratch / "map-output"
    with naming(spool), open(spool, "wb") as file:

        def put(batch: Batch) -> None:
            if isinstance(batch, Lines):  # its offsets are found faster than they are stored
                batch = Lines(batch.data, batch.separator, batch.key_fields)
            pickle.dump(batch if isinstance(batch, Lines) else _compact(batch.pairs()), file, 5)

        await produce(put)
    with closing(_replay(spool)) as questions, closing(_replay(spool)) as again:
        router = _Router(again, bench.context.reducers, sink)
        await bench.run(partitioner, questions, router.take)
        bench.culprit = partitioner
        router.finish()
        bench.culprit = None


def _compact(pairs: Pairs) -> Pairs:
    """A slice of an Arrow array would pickle with the whole of its buffer."""
    keys, values = (
        column._replace(strings=arrays.spans(column.strings).gather())
        for column in (pairs.keys, pairs.values)
    )
    return Pairs(keys, values)


def _replay(spool: Path) -> Generator[Lines | Pairs, None, None]:
    with open(spool, "rb") as file:
        while file.peek(1):
            if len(batch := pickle.load(file)):
                yield batch


class _Router:
    """Pairs answers with the records that they are for."""

    def __init__(
        self, batches: Generator[Lines | Pairs, None, None], count: int, sink: Sink
    ) -> None:
        self._batches, self._count, self._sink = batches, count, sink
        self._batch: Lines | Pairs | None = None
        self._done = 0  # records of `_batch` that have their answer
        self._answers = 0

    def take(self, printed: Batch) -> None:
        answers = printed.pairs().keys.strings
        while len(answers):
            if not (waiting := self._waiting(len(answers))):
                extra = excerpt(answers[0].as_py())
                raise ProgramError(
                    f"printed more answers than the {self._answers:,} lines it was given: {extra}"
                )
            numbers = self._numbers(answers[: len(waiting)], waiting)
            self._sink(replace(waiting, partitions=numbers))
            self._done += len(waiting)
            self._answers += len(waiting)
            answers = answers[len(waiting) :]

    def finish(self) -> None:
        if waiting := self._waiting(1):
            raise ProgramError(
                f"printed {self._answers:,} answers, and none for the line {_shown(waiting, 0)}",
                hint="It must print one partition number for each line that it reads.",
            )

    def _waiting(self, most: int) -> Lines | Pairs | None:
        if self._batch is None or self._done == len(self._batch):
            self._batch, self._done = next(self._batches, None), 0
        return self._batch and self._batch.slice(
            self._done, min(self._done + most, len(self._batch))
        )

    def _numbers(self, answers: Strings, records: Lines | Pairs) -> Ints:
        different, which = arrays.distinct(answers)
        numbers = np.array([_number(answer) for answer in different.to_pylist()])[which]
        if len(bad := np.flatnonzero((numbers < 0) | (numbers >= self._count))):
            answer = excerpt(answers[bad[0]].as_py())
            raise ProgramError(
                f"answered {answer} for the line {_shown(records, bad[0])}",
                hint=f"It must print a number from 0 to {self._count - 1} for each line.",
            )
        return numbers


def _number(answer: bytes) -> int:
    digits = answer.strip()
    return int(digits) if digits.isdigit() and len(digits) <= _MAX_DIGITS else -1


def _shown(records: Lines | Pairs, row: int) -> str:
    return excerpt(wire.encode(records.slice(row, row + 1), Wire(verbatim=True)).tobytes()[:-1])
