"""What the shuffle moves. A row is one record, or several adjacent ones with the same key."""

from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise
from operator import attrgetter, sub
from typing import Any, TypeAlias

import numpy as np
import numpy.typing as npt
import pyarrow as pa

from streaming.records import arrays
from streaming.records.arrays import Ints, Spans, Strings

Facts: TypeAlias = npt.NDArray[np.int32]

# The columns of `Rows.facts`. They share one matrix so that one gather moves them all. In memory,
# the last two are left out where each row is a single record.
_PARTITION, _KEY_SIZE, _RECORDS, _COPIES = range(4)
_NARROW, _WIDE = 2, 4
_ALL = slice(None)
_FACTS = pa.binary(16)
_SCHEMAS = [
    pa.schema([("facts", _FACTS), *[("strings", arrays.BINARY)] * count]) for count in (1, 2)
]


@dataclass(frozen=True, eq=False, slots=True)
class Rows:
    facts: Facts
    payloads: Strings  # the records as the reducer will read them, so each starts with the key
    sort_keys: Strings | None  # None if the key at the start of the payload sorts as it stands

    @property
    def partitions(self) -> Facts:
        return self.facts[:, _PARTITION]

    @property
    def are_single(self) -> bool:
        """Is each row known to be one record?"""
        return bool(self.facts.shape[1] == _NARROW)

    @property
    def records(self) -> Facts:
        """How many records each row stands for, copies included."""
        return np.ones(len(self), np.int32) if self.are_single else self.facts[:, _RECORDS]

    @property
    def copies(self) -> Facts:
        """How many times each payload is to be repeated."""
        return self.records if self.are_single else self.facts[:, _COPIES]

    @property
    def keys(self) -> Spans:
        data, starts, _ = arrays.spans(self.payloads)
        return Spans(data, starts, starts + self.facts[:, _KEY_SIZE])

    def order_keys(self, rows: Ints | slice = _ALL) -> Spans:
        data, starts, ends = arrays.spans(self._strings[-1]).pick(rows)
        whole = self.sort_keys is not None
        return Spans(data, starts, ends if whole else starts + self.facts[rows, _KEY_SIZE])

    def bytes_before(self, rows: Ints) -> Ints:
        """How much of `nbytes` lies before each of these rows."""
        total: Ints = rows * (4 * self.facts.shape[1] + 8 * len(self._strings))
        for strings in self._strings:
            offsets = arrays.layout(strings)[1]
            total += offsets.take(rows) - offsets[0]
        return total

    @property
    def nbytes(self) -> int:
        total: int = self.facts.nbytes
        for strings in self._strings:
            total += strings.total_values_length + 8 * len(strings)
        return total

    @property
    def _strings(self) -> list[Strings]:
        return [self.payloads] if self.sort_keys is None else [self.payloads, self.sort_keys]

    def __len__(self) -> int:
        return len(self.facts)

    def key(self, row: int) -> bytes:
        return self.slice(row, row + 1).keys.item(0)

    def slice(self, start: int, stop: int) -> "Rows":
        sort_keys = None if self.sort_keys is None else self.sort_keys[start:stop]
        return Rows(self.facts[start:stop], self.payloads[start:stop], sort_keys)

    def take(self, rows: Ints) -> "Rows":
        sort_keys = None if self.sort_keys is None else arrays.take(self.sort_keys, rows)
        return Rows(self.facts.take(rows, axis=0), arrays.take(self.payloads, rows), sort_keys)

    def of_partition(self, partition: int) -> "Rows":
        """The rows must be sorted."""
        partitions = self.partitions
        if len(self) and partitions[0] == partitions[-1] == partition:
            return self
        # `np.searchsorted` would first copy the whole column.
        return self.slice(bisect_left(partitions, partition), bisect_right(partitions, partition))

    def positions(self) -> Callable[[int], tuple[int, bytes]]:
        """A function from a row's number to its partition and sort key, for a search to use."""
        # A memoryview gives up an item in half the time that an array takes.
        data, offsets = (array.data for array in arrays.layout(self._strings[-1]))
        facts, whole = self.facts.data, self.sort_keys is not None

        def position(row: int) -> tuple[int, bytes]:
            start = offsets[row]
            end = offsets[row + 1] if whole else start + facts[row, _KEY_SIZE]
            return facts[row, _PARTITION], data[start:end].tobytes()

        return position

    def pages(self, page_bytes: int) -> Iterator["Rows"]:
        """Slices of about `page_bytes`, none of them empty."""
        count, nbytes = len(self), self.nbytes
        if count <= 1 or nbytes <= page_bytes:
            return iter([self] if count else [])
        # Equal counts of rows will do, unless their sizes are very uneven.
        cuts = np.append(np.arange(count, step=max(1, count * page_bytes // nbytes)), count)
        ranges: Iterator[tuple[int, int]] = pairwise(cuts.tolist())
        if np.diff(self.bytes_before(cuts)).max() > 2 * page_bytes:
            ranges = ranges_of(self.bytes_before(np.arange(1, count + 1)), page_bytes)
        return (self.slice(start, stop) for start, stop in ranges)

    def widened(self) -> "Rows":
        """With every column of facts, as on disk."""
        if not self.are_single:
            return self
        facts = make_facts(self.partitions, self.facts[:, _KEY_SIZE], 1)
        return Rows(facts, self.payloads, self.sort_keys)

    def serialize(self) -> pa.Buffer:
        facts = pa.Array.from_buffers(_FACTS, len(self), [None, pa.py_buffer(self.widened().facts)])
        schema = _SCHEMAS[self.sort_keys is not None]
        return pa.RecordBatch.from_arrays([facts, *self._strings], schema=schema).serialize()


def deserialize(buffer: Any, has_sort_keys: bool) -> Rows:
    facts, payloads, *sort_keys = pa.ipc.read_record_batch(buffer, _SCHEMAS[has_sort_keys]).columns
    matrix = np.frombuffer(facts.buffers()[1], np.int32, 4 * len(facts)).reshape(-1, 4)
    return Rows(matrix, payloads, sort_keys[0] if sort_keys else None)


def make_facts(
    partitions: Any, key_sizes: Ints | Facts, records: Any = None, copies: Any = 1
) -> Facts:
    """Without `records`, each row is a single record, and has no copies."""
    facts = np.empty((len(key_sizes), _NARROW if records is None else _WIDE), np.int32)
    facts[:, _PARTITION], facts[:, _KEY_SIZE] = partitions, key_sizes
    if records is not None:
        facts[:, _RECORDS], facts[:, _COPIES] = records, copies
    return facts


def concatenate(pieces: Sequence[Rows]) -> Rows:
    return concatenate_ranges(pieces, [0] * len(pieces), [len(piece) for piece in pieces])


def concatenate_ranges(pieces: Sequence[Rows], starts: list[int], stops: list[int]) -> Rows:
    """Some rows of each piece. This is the merge's inner loop, hence `map`."""
    if len(pieces) == 1:
        return pieces[0].slice(starts[0], stops[0])
    counts = list(map(sub, stops, starts))

    def strings(name: str) -> Strings:
        return pa.concat_arrays(map(pa.Array.slice, map(attrgetter(name), pieces), starts, counts))

    facts = [p.facts[a:b] for p, a, b in zip(pieces, starts, stops, strict=True)]
    return Rows(
        _joined(facts, counts),
        strings("payloads"),
        None if pieces[0].sort_keys is None else strings("sort_keys"),
    )


def _joined(facts: list[Any], counts: list[int]) -> Facts:
    # `np.concatenate` would give up the GIL, and wait for it again, at every piece.
    cells, widths = np.frombuffer(b"".join(facts), np.int32), [some.shape[1] for some in facts]
    if min(widths) == max(widths):
        return cells.reshape(-1, widths[0])
    # Deal the cells out, a pair at a time, to the places that each row has.
    joined = np.ones((sum(counts), _WIDE), np.int32)
    places = np.repeat(np.greater.outer(widths, [0, _NARROW]), counts, axis=0)
    joined.view(np.int64)[places] = cells.view(np.int64)
    return joined


def ranges_of(ends: Ints, size: int) -> Iterator[tuple[int, int]]:
    """Cut items with the running total `ends` into ranges of about `size`, none empty."""
    cuts = np.searchsorted(ends, np.arange(size, ends[-1], size)) + 1
    return pairwise(sorted({0, *cuts.tolist(), len(ends)}))
