"""Running aggregators over batches, as a combiner and as a reducer.

The combiner hashes. Mappers repeat whole lines, so those are counted first, and only the different
ones are cut and parsed: `a 1`, `b 1`, `a 1` becomes twice `a 1` and once `b 1`, then `a 2`, `b 1`.

The reducer sees three stretches in a batch. Given `a a | a b b c | c`, the second batch has rows of
the key that is still open (a), whole groups (b), and the rows that open the next key (c).
"""

from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple, TypeAlias

import numpy as np
import pyarrow as pa

from streaming.job.errors import DataError, excerpt
from streaming.programs.classes.aggregators import Aggregator, State, chained
from streaming.programs.classes.numbers import BadNumber
from streaming.programs.classes.text import text_of
from streaming.records import arrays
from streaming.records.arrays import Ints, Mask
from streaming.records.batch import Batch, Column, Lines, Pairs, concatenate

Choose: TypeAlias = Callable[[Pairs], Iterable[tuple[Aggregator, Mask]]]
"""Given one record of each key: the aggregators in use, and which of the keys each one takes."""


class _Share(NamedTuple):
    """One aggregator's part of some records."""

    aggregator: Aggregator
    key_numbers: Ints  # among the keys of all the records
    pairs: Pairs
    keys: Ints  # each pair's place in `key_numbers`
    rows: Ints | slice  # where the pairs were among all the records


def combine(batch: Batch, choose: Choose) -> Pairs:
    """Fewer records of the same types, from which the reducer gets the same results."""
    pairs, originals = _distinct_lines(batch) if isinstance(batch, Lines) else (batch.pairs(), None)
    if len(pairs) == 0 or pairs.partitions is not None:  # one key may be in several partitions
        return pairs
    repeats = None if originals is None else np.bincount(originals)
    if originals is not None and not arrays.changes(pairs.values.strings)[1:].any():
        keys, heads = np.arange(len(pairs)), pairs  # different lines of one value differ in key
    else:
        distinct_keys, codes = arrays.distinct(pairs.keys.strings)
        keys = codes.astype(np.int64)
        examples = np.empty(len(distinct_keys), np.int64)
        examples[keys] = np.arange(len(keys))
        heads = _take(pairs, examples)
    parts, left_alone = [], np.zeros(len(heads), np.bool_)
    for share in _shares(pairs, keys, heads, choose):
        aggregator = share.aggregator
        if not aggregator.combines:
            left_alone[share.key_numbers] = True
            continue
        times = 1 if repeats is None else repeats[share.rows]
        folded = aggregator.fold(_read(aggregator, share.keys, share.pairs, times))
        owners = share.key_numbers[folded.keys]
        # Values still to come may bring a sum back into range, so only the reducer can object.
        left_alone[owners[aggregator.too_large(folded)]] = True
        values = aggregator.values(folded, pairs.values.writable)
        part = Pairs(_take_column(heads.keys, owners), values)
        parts.append(_take(part, np.flatnonzero(~left_alone[owners])))
    if left_alone.any():
        rows = np.arange(len(pairs)) if originals is None else originals
        parts.append(_take(pairs, rows[left_alone[keys[rows]]]))
    return concatenate(parts).pairs()


def reduce(batches: Iterable[Pairs], choose: Choose, writable: str) -> Iterator[Pairs]:
    """Each key with its result, of class `writable`. There is a batch out for each batch in."""
    group: _OpenGroup | None = None
    for pairs in batches:
        parts = [Pairs(pairs.slice(0, 0).keys, Column(writable, arrays.from_list([])))]
        opens = arrays.changes(pairs.keys.strings)
        if group and len(pairs):
            opens[0] = pairs.keys.strings[0] != group.head.keys.strings[0]
        starts = np.flatnonzero(opens)
        first = starts[0] if len(starts) else len(pairs)
        if group and first:
            group.add(pairs.slice(0, first))
        if len(starts):
            last = starts[-1]
            if group:
                parts.append(group.close(writable))
            if first < last:
                parts.append(_reduce(pairs.slice(first, last), opens[first:last], choose, writable))
            group = _OpenGroup(pairs.slice(last, len(pairs)), choose)
        yield concatenate(parts).pairs()
    if group:
        yield group.close(writable)


def show(pairs: Pairs, row: int) -> str:
    """A record, for a message."""
    record = pairs.slice(row, row + 1)
    key, value = (text_of(side)[0].as_py() for side in (record.keys, record.values))
    return f"the record with key {excerpt(key)} and value {excerpt(value)}"


class _OpenGroup:
    """The state of a key that may go on in the next batch."""

    def __init__(self, pairs: Pairs, choose: Choose) -> None:
        self.head = _take(pairs, np.zeros(1, np.int64))
        [(self._aggregator, _)] = choose(self.head)
        self._states: list[State] = []
        self._allowance = 0
        self.add(pairs)

    def add(self, pairs: Pairs) -> None:
        self._states.append(_read(self._aggregator, np.zeros(len(pairs), np.int64), pairs))
        # A state of many distinct values is folded again only once it has doubled. Doing so for
        # every batch would take quadratic time.
        self._allowance -= self._states[-1].size
        if self._allowance <= 0:
            self._states = [self._fold()]
            self._allowance = self._states[0].size

    def close(self, writable: str) -> Pairs:
        keys = self.head.keys
        return Pairs(keys, _results(self._aggregator, self._fold(), keys, writable))

    def _fold(self) -> State:
        return self._aggregator.fold(chained(self._states))


def _reduce(pairs: Pairs, opens: Mask, choose: Choose, writable: str) -> Pairs:
    """Whole groups, which start where `opens` is true."""
    heads = _take(pairs, np.flatnonzero(opens))
    results, places = [], []
    for share in _shares(pairs, np.cumsum(opens) - 1, heads, choose):
        folded = share.aggregator.fold(_read(share.aggregator, share.keys, share.pairs))
        keys = _take_column(heads.keys, share.key_numbers)
        results.append(_results(share.aggregator, folded, keys, writable).strings)
        places.append(share.key_numbers)
    order = np.argsort(np.concatenate(places), kind="stable")
    return Pairs(heads.keys, Column(writable, arrays.take(pa.concat_arrays(results), order)))


def _shares(pairs: Pairs, keys: Ints, heads: Pairs, choose: Choose) -> Iterator[_Share]:
    """`keys` numbers each pair's key, and `heads` holds one pair for each number."""
    for aggregator, taken in choose(heads):
        if taken.all():
            yield _Share(aggregator, np.arange(len(heads)), pairs, keys, slice(None))
        else:
            rows = np.flatnonzero(taken[keys])
            renumbered = (np.cumsum(taken) - 1)[keys[rows]]
            yield _Share(aggregator, np.flatnonzero(taken), _take(pairs, rows), renumbered, rows)


def _read(aggregator: Aggregator, keys: Ints, pairs: Pairs, repeats: Ints | int = 1) -> State:
    try:
        return aggregator.read(keys, pairs.values, repeats)
    except BadNumber as bad:
        raise DataError(
            f"cannot aggregate {show(pairs, bad.row)}; make the value {bad.wanted}"
        ) from None


def _results(aggregator: Aggregator, folded: State, keys: Column, writable: str) -> Column:
    if len(culprits := folded.keys[aggregator.too_large(folded)]):
        key = text_of(_take_column(keys, culprits[:1]))[0].as_py()
        raise DataError(
            f"the sum for the key {excerpt(key)} does not fit 64 bits; "
            "count in larger units, or use DoubleValueSum or a reducer of your own"
        )
    return aggregator.results(folded, writable)


def _distinct_lines(batch: Lines) -> tuple[Pairs, Ints]:
    """The different lines, and which of them each line of the batch is."""
    lines, codes = arrays.distinct(batch.strings)
    return batch.with_lines(lines).pairs(), codes.astype(np.int64)


def _take(pairs: Pairs, rows: Ints) -> Pairs:
    return Pairs(_take_column(pairs.keys, rows), _take_column(pairs.values, rows))


def _take_column(column: Column, rows: Ints) -> Column:
    if len(rows) == len(column.strings) and (rows == np.arange(len(rows))).all():
        return column
    return Column(column.writable, arrays.take(column.strings, rows))
