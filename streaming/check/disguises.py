"""A job's programs, made to do what Hadoop is free to do to them. Each holds a task's records."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from streaming.job.settings import Role, Wire
from streaming.programs.program import Context, Program, Sink, Source
from streaming.programs.threads import in_thread
from streaming.records import arrays
from streaming.records.arrays import Ints
from streaming.records.batch import Batch, Column, Lines, Pairs, concatenate


@dataclass(frozen=True)
class _Disguise:
    program: Program

    @property
    def role(self) -> Role:
        return self.program.role

    @property
    def name(self) -> str:
        return self.program.name

    @property
    def stdin(self) -> Wire | None:
        return self.program.stdin


@dataclass(frozen=True)
class Rearranged(_Disguise):
    """A mapper whose output is put in another order. The sort is stable, so ties keep that."""

    rows: Callable[[int], Ints]  # from the number of records

    async def run(self, source: Source, sink: Sink, context: Context) -> None:
        printed: list[Batch] = []
        await self.program.run(source, printed.append, context)
        if printed:
            records = concatenate([b if isinstance(b, Lines) else b.pairs() for b in printed])
            await in_thread(sink, _take(records, self.rows(len(records))))


@dataclass(frozen=True)
class Twice(_Disguise):
    """A combiner that is run again on its own output."""

    async def run(self, source: Source, sink: Sink, context: Context) -> None:
        printed: list[Batch] = []
        await self.program.run(source, printed.append, context)
        if any(map(len, printed)):
            await self.program.run(printed, sink, context)


@dataclass(frozen=True)
class InPortions(_Disguise):
    """A combiner that is run on each key's first value, and then on the rest, as after a spill.

    The portions are uneven, which shows up a mean, and they keep the values in their order.
    """

    @property
    def stdin(self) -> Wire | None:
        """Pairs, unless they would lose how a line was printed."""
        wire = self.program.stdin
        return wire if wire and wire.verbatim else None

    async def run(self, source: Source, sink: Sink, context: Context) -> None:
        separator = (self.stdin or Wire()).separator
        records = concatenate(
            [
                Lines(batch, separator) if isinstance(batch, np.ndarray) else batch.pairs()
                for batch in await in_thread(lambda: [*source])
            ]
        )
        firsts = arrays.changes(records.pairs().keys.strings)
        for rows in (np.flatnonzero(firsts), np.flatnonzero(~firsts)):
            if len(rows):
                await self.program.run([_take(records, rows)], sink, context)


def _take(records: Lines | Pairs, rows: Ints) -> Lines | Pairs:
    partitions = None if records.partitions is None else records.partitions[rows]
    if isinstance(records, Lines):
        lines = arrays.take(arrays.from_offsets(records.data, records.offsets), rows)
        return replace(records.with_lines(lines), partitions=partitions)
    keys, values = (
        Column(column.writable, arrays.take(column.strings, rows))
        for column in (records.keys, records.values)
    )
    return Pairs(keys, values, partitions)
