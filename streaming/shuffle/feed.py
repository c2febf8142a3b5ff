"""The reduce side: merged rows as the records that a program reads, and a census of their keys."""

import heapq
from collections.abc import Iterator

import numpy as np
import pyarrow.compute as pc

from streaming.job.events import HeavyKey
from streaming.records import arrays
from streaming.records.arrays import Bytes, Spans
from streaming.records.batch import RECORD_WEIGHT, Column, Pairs, Types
from streaming.shuffle.rows import Rows, ranges_of
from streaming.shuffle.windows import Window

_HEAVY_KEYS = 10
_SHOWN_KEY_BYTES = 200


def as_bytes(rows: Rows, chunk_bytes: int) -> Iterator[Bytes]:
    """For rows that were spelt for a pipe."""
    if rows.are_single or rows.copies.max() == 1:
        yield arrays.flat(rows.payloads)
        return
    for piece in _pieces(rows, chunk_bytes, 0):
        copies = arrays.to_arrow(piece.copies.astype(np.int64))
        yield arrays.flat(pc.binary_repeat(piece.payloads, copies))


def as_pairs(rows: Rows, types: Types, chunk_bytes: int) -> Iterator[Pairs]:
    """For rows that were spelt for no pipe."""
    for piece in _pieces(rows, chunk_bytes, RECORD_WEIGHT):
        keys = piece.keys
        values = Spans(keys.data, keys.ends + 1, arrays.spans(piece.payloads).ends - 1)
        if piece.copies.max() > 1:
            each = np.repeat(np.arange(len(piece)), piece.copies)
            keys, values = keys.pick(each), values.pick(each)
        yield Pairs(Column(types[0], keys.gather()), Column(types[1], values.gather()))


def _pieces(rows: Rows, chunk_bytes: int, per_record: int) -> Iterator[Rows]:
    """Slices that are of bounded size with their copies made. No row outgrows its block."""
    ends = np.cumsum((arrays.spans(rows.payloads).sizes + per_record) * rows.copies)
    return (rows.slice(start, stop) for start, stop in ranges_of(ends, chunk_bytes))


class Census:
    """Counts the records of a partition, and its groups: runs of identical keys."""

    def __init__(self) -> None:
        self.records = self.groups = self.nbytes = 0
        self._heavy: list[tuple[int, bytes]] = []
        self._open: tuple[int, bytes] | None = None  # the last group, which may go on

    def add(self, window: Window) -> None:
        rows, firsts = window
        # Where each group starts, in rows and in records, and then where the last one ends.
        heads = np.append(firsts, True).nonzero()[0]
        edges = heads if rows.are_single else arrays.offsets_for(rows.records).take(heads)
        sizes = edges[1:] - edges[:-1]
        self.records += int(edges[-1])
        self.groups += len(sizes)
        if rows.are_single:
            self.nbytes += rows.payloads.total_values_length
        else:
            self.nbytes += int(np.dot(arrays.spans(rows.payloads).sizes, rows.copies))

        closed = []
        if self._open and self._open[1] == rows.key(0):
            self.groups -= 1
            sizes[0] += self._open[0]
        elif self._open:
            closed.append(self._open)
        self._open = int(sizes[-1]), rows.key(heads[-2])
        lightest = self._heavy[-1][0] if len(self._heavy) == _HEAVY_KEYS else 0
        heavier = (sizes[:-1] > lightest).nonzero()[0]
        for group in heavier[np.argsort(-sizes[heavier], kind="stable")[:_HEAVY_KEYS]]:
            closed.append((int(sizes[group]), rows.key(heads[group])))
        self._heavy = self._heaviest(closed)

    def heavy_keys(self) -> tuple[HeavyKey, ...]:
        heaviest = self._heaviest([self._open] if self._open else [])
        return tuple(HeavyKey(key, records) for records, key in heaviest)

    def _heaviest(self, more: list[tuple[int, bytes]]) -> list[tuple[int, bytes]]:
        shortened = [(records, key[:_SHOWN_KEY_BYTES]) for records, key in more]
        return heapq.nlargest(_HEAVY_KEYS, self._heavy + shortened, key=lambda group: group[0])
