"""The aggregators, each for many keys at once. Keys are known here only as numbers from 0.

An aggregator reads values into a `State`, folds that, and gives each key's result. States can be
put end to end and folded again, which is how one key outlasts a batch:

    LongValueMax    key 0 1 0, value 3 5 4    folds to    key 0 1, value 4 5
"""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import numpy.typing as npt
import pyarrow as pa
import pyarrow.compute as pc

from streaming.programs.classes import numbers
from streaming.programs.classes.text import text_of
from streaming.records import arrays, writables
from streaming.records.arrays import Ints, Mask, Spans, Strings
from streaming.records.batch import BYTES, LONG, TEXT, TYPED, Column, long_column


class State(NamedTuple):
    """Rows that each belong to a key. Every key from 0 to the largest has at least one."""

    keys: Ints
    numbers: npt.NDArray[Any] = np.empty(0)  # the last axis is the row
    texts: Strings = arrays.from_list([])

    @property
    def key_count(self) -> int:
        return int(self.keys.max(initial=-1)) + 1

    @property
    def size(self) -> int:
        return self.keys.nbytes + len(arrays.flat(self.texts))


def chained(states: Sequence[State]) -> State:
    keys, values, texts = zip(*states, strict=True)
    return State(np.concatenate(keys), np.concatenate(values, axis=-1), pa.concat_arrays(texts))


class Aggregator(ABC):
    # Whether a combiner may fold some of a key's values ahead of the others.
    combines = True

    @abstractmethod
    def read(self, keys: Ints, values: Column, repeats: Ints | int) -> State:
        """Each value stands for `repeats` records. Raises BadNumber."""

    @abstractmethod
    def fold(self, state: State) -> State:
        """The same state in the fewest rows."""

    @abstractmethod
    def values(self, folded: State, writable: str) -> Column:
        """For each row, a value that `read` turns back into it, unless it is `too_large`."""

    def too_large(self, folded: State) -> Mask:
        return np.zeros(len(folded.keys), np.bool_)

    def results(self, folded: State, writable: str) -> Column:
        """One for each key, in order. No row may be `too_large`."""
        return self.values(folded, writable)


class LongSum(Aggregator):
    def read(self, keys: Ints, values: Column, repeats: Ints | int) -> State:
        is_text = values.writable in (TEXT, BYTES, TYPED)
        longs = numbers.longs(text_of(values)) if is_text else writables.integers(values)
        return State(keys, numbers.widen(longs) * repeats)

    def fold(self, state: State) -> State:
        count = state.key_count
        return State(np.arange(count), numbers.wide_sums(state.numbers, state.keys, count))

    def values(self, folded: State, writable: str) -> Column:
        sums, _ = numbers.narrow(folded.numbers)
        return long_column(sums) if writable == LONG else Column(TEXT, writables.decimals(sums))

    def too_large(self, folded: State) -> Mask:
        return numbers.narrow(folded.numbers)[1]


class DoubleSum(Aggregator):
    combines = False  # the rounding would depend on where batches are cut

    def read(self, keys: Ints, values: Column, repeats: Ints | int) -> State:
        return State(keys, numbers.doubles(values.strings))

    def fold(self, state: State) -> State:
        sums = np.bincount(state.keys, state.numbers)  # adds in order, unlike `sum`
        return State(np.arange(len(sums)), sums)

    def values(self, folded: State, writable: str) -> Column:
        return Column(TEXT, writables.java_doubles(folded.numbers))


class _Extreme(Aggregator):
    def __init__(self, choose: np.ufunc) -> None:
        self._choose = choose

    def _chosen(self, state: State, candidates: Ints) -> Ints:
        chosen = np.empty(state.key_count, np.int64)
        chosen[state.keys] = candidates  # any one of a key's own will do to start from
        self._choose.at(chosen, state.keys, candidates)
        return chosen


class LongExtreme(_Extreme):
    def read(self, keys: Ints, values: Column, repeats: Ints | int) -> State:
        return State(keys, numbers.longs(values.strings))

    def fold(self, state: State) -> State:
        chosen = self._chosen(state, state.numbers)
        return State(np.arange(len(chosen)), chosen)

    def values(self, folded: State, writable: str) -> Column:
        return Column(TEXT, writables.decimals(folded.numbers))


# UTF-16 puts U+E000 to U+FFFF (first bytes EE, EF) after the surrogate pairs (F0 to F4).
# Swapping those first bytes round makes UTF-8 sort the same way.
_UTF16_ORDER = arrays.as_bytes(
    bytes.maketrans(b"\xf0\xf1\xf2\xf3\xf4\xee\xef", b"\xee\xef\xf0\xf1\xf2\xf3\xf4")
)


class StringExtreme(_Extreme):
    def read(self, keys: Ints, values: Column, repeats: Ints | int) -> State:
        return State(keys, texts=values.strings)

    def fold(self, state: State) -> State:
        texts, codes = arrays.distinct(state.texts)
        data, offsets = arrays.layout(texts)
        order = arrays.to_numpy(pc.sort_indices(arrays.from_offsets(_UTF16_ORDER[data], offsets)))
        ranks = np.empty(len(order), np.int64)
        ranks[order] = np.arange(len(order))
        chosen = order[self._chosen(state, ranks[codes])]
        return State(np.arange(len(chosen)), texts=arrays.take(texts, chosen))

    def values(self, folded: State, writable: str) -> Column:
        return Column(TEXT, folded.texts)


class UniqueCount(Aggregator):
    def read(self, keys: Ints, values: Column, repeats: Ints | int) -> State:
        return State(keys, texts=values.strings)

    def fold(self, state: State) -> State:
        return _distinct_texts_by_key(state)[0]

    def values(self, folded: State, writable: str) -> Column:
        return Column(TEXT, folded.texts)

    def results(self, folded: State, writable: str) -> Column:
        return Column(TEXT, writables.decimals(np.bincount(folded.keys)))


class Histogram(Aggregator):
    def read(self, keys: Ints, values: Column, repeats: Ints | int) -> State:
        data, starts, ends = arrays.spans(values.strings)
        tabs = np.append(-1, arrays.occurrences(values.strings, b"\t"))
        last_tabs = tabs[np.searchsorted(tabs, ends) - 1]
        counted = last_tabs >= starts
        counts, rows = np.ones(len(keys), np.int64), np.flatnonzero(counted)
        try:
            counts[rows] = numbers.longs(Spans(data, last_tabs + 1, ends).pick(rows).gather())
        except numbers.BadNumber as bad:
            wanted = f"an item and, if there is a tab, after the last one {bad.wanted}"
            raise numbers.BadNumber(rows[bad.row], wanted) from None
        items = Spans(data, starts, np.where(counted, last_tabs, ends)).gather()
        return State(keys, numbers.widen(counts) * repeats, items)

    def fold(self, state: State) -> State:
        folded, rows = _distinct_texts_by_key(state)
        return folded._replace(numbers=numbers.wide_sums(state.numbers, rows, len(folded.keys)))

    def values(self, folded: State, writable: str) -> Column:
        totals, _ = numbers.narrow(folded.numbers)
        return Column(TEXT, arrays.join(folded.texts, b"\t", writables.decimals(totals)))

    def too_large(self, folded: State) -> Mask:
        return numbers.narrow(folded.numbers)[1]

    def results(self, folded: State, writable: str) -> Column:
        totals, _ = numbers.narrow(folded.numbers)
        order = np.lexsort((totals, folded.keys))
        keys, totals = folded.keys[order], totals[order]
        sizes = np.bincount(keys)
        first = arrays.offsets_for(sizes)[:-1]
        high, low = numbers.wide_sums(folded.numbers, folded.keys, len(sizes))
        means = (high * 2.0**32 + low) / sizes
        deviations = np.sqrt(np.bincount(keys, np.square(totals - means[keys])) / sizes)
        longs = sizes, totals[first], totals[first + sizes // 2], totals[first + sizes - 1]
        fields = *map(writables.decimals, longs), *map(writables.java_doubles, (means, deviations))
        return Column(TEXT, pc.binary_join_element_wise(*fields, arrays.scalar(b"\t")))


def _distinct_texts_by_key(state: State) -> tuple[State, Ints]:
    """A row for each different key and text, and which of them each row of `state` is."""
    texts, codes = arrays.distinct(state.texts)
    both = pc.dictionary_encode(arrays.to_arrow(state.keys * len(texts) + codes))
    keys, codes = np.divmod(arrays.to_numpy(both.dictionary), len(texts))
    rows = arrays.to_numpy(both.indices).astype(np.int64)
    return State(keys, texts=arrays.take(texts, codes)), rows
