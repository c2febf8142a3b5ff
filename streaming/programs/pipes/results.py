"""What the child's messages come to: batches of records, and totals of counters."""

from collections import Counter

import numpy as np

from streaming.job.counters import CounterName, Counters
from streaming.job.errors import DataError, ProgramError
from streaming.job.limits import MAX_COUNTERS
from streaming.programs.pipes.up import Messages
from streaming.records import writables
from streaming.records.arrays import Spans
from streaming.records.batch import BYTES, TEXT, TYPED, Column, Pairs, Types


class Records:
    """The output of one child. `partitions` is 0 if the output is not to be shuffled."""

    def __init__(self, types: Types, partitions: int) -> None:
        self._types, self._partitions = types, partitions
        self._has_plain = self._has_partitioned = False

    def among(self, messages: Messages) -> Pairs:
        plain = messages.outputs()
        chosen, *partitioned = messages.partitioned_outputs()
        self._has_plain |= len(plain[0].starts) > 0
        self._has_partitioned |= len(chosen) > 0
        if self._has_plain and self._has_partitioned:
            raise ProgramError(
                "chose the partition of some records and not of others",
                hint="Do not emit in a mapper's constructor, which runs before the partitioner's.",
            )
        keys, values = map(_column, self._types, partitioned if len(chosen) else plain)
        if not (len(chosen) and self._partitions):
            return Pairs(keys, values)
        if len(bad := chosen[(chosen < 0) | (chosen >= self._partitions)]):
            raise ProgramError(
                f"chose partition {bad[0]} for a record",
                hint=f"Its partitioner must return a number from 0 to {self._partitions - 1}.",
            )
        return Pairs(keys, values, chosen)


def _column(writable: str, strings: Spans) -> Column:
    if writable in (TEXT, BYTES, TYPED):  # these travel without their own length
        return Column(writable, strings.gather())
    try:
        return writables.deserialize(writable, strings)
    except DataError as error:
        raise ProgramError(f"emitted broken records: {error}") from None


class Tally:
    """The counters of one child, which may register one name under many ids."""

    def __init__(self) -> None:
        self.totals: Counters = Counter()
        self._names: dict[int, CounterName] = {}

    def add(self, messages: Messages) -> None:
        new, groups, names = messages.registrations()
        for row, number in enumerate(new.tolist()):
            name = (
                groups.item(row).decode(errors="replace"),
                names.item(row).decode(errors="replace"),
            )
            self._names[number] = name
            self.totals[name] += 0
        if len(self.totals) > MAX_COUNTERS:
            raise ProgramError(f"named more than {MAX_COUNTERS:,} counters, which is the limit")
        ids, amounts = messages.increments()
        different, which = np.unique(ids, return_inverse=True)
        sums = np.zeros(len(different), np.int64)
        np.add.at(sums, which, amounts)
        for number, amount in zip(different.tolist(), sums.tolist(), strict=True):
            if number not in self._names:
                raise ProgramError(f"incremented counter {number}, which it had not registered")
            self.totals[self._names[number]] += amount
