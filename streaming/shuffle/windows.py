"""Cut sorted pieces into windows that fit the cache, and sort those. No piece is searched.

Every few kilobytes, a row of each piece is taken as a fence. The fences are sorted, and one in
every window's worth is a pivot. From each piece, a window takes all that its fences cannot rule
out. That is a little too much, so once sorted it is trimmed to its pivots:

    piece 0   A b C f G h        fences are capitals; the pivots are C and I
    piece 1   D e I j            the window takes b C f G h and D e I, and keeps C D e f G h
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from streaming.records import arrays
from streaming.records.arrays import Ints, Mask, Spans
from streaming.records.batch import RECORD_WEIGHT
from streaming.shuffle.order import Order, stable_order
from streaming.shuffle.rows import Facts, Rows, concatenate_ranges, ranges_of
from streaming.shuffle.runs import CACHED_BYTES

# Windows are as small as the cache would like, unless that leaves so little of each piece that
# fetching it costs more than sorting it.
_BYTES_PER_PIECE = 32 << 10
# Of each piece in each window. A window takes too much by one part in this many.
_FENCES = 8


class Window(NamedTuple):
    rows: Rows
    firsts: Mask  # True for the first row, and where the key differs from the row before


class Draft(NamedTuple):
    """A window that is yet to be sorted. Its pivots are numbered through all the rows it takes."""

    pieces: list[Rows]
    starts: list[int]  # of what it takes from each piece
    stops: list[int]
    first: int | None = None  # the pivot that it starts with
    end: int | None = None  # the pivot that the next one starts with


class Fences(NamedTuple):
    pieces: list[Rows]
    window_bytes: int
    rows: Sequence[Ints] = ()  # of each piece; none if the pieces make one window
    keys: Sequence[Spans] = ()

    @property
    def nbytes(self) -> int:
        """About the memory that `drafts` will take."""
        return sum(int(keys.sizes.sum()) + RECORD_WEIGHT * len(keys.starts) for keys in self.keys)


def place_fences(pieces: list[Rows], most_bytes: int) -> Fences:
    """For windows of about `most_bytes` or less. There must be pieces, and none may be empty."""
    sizes = [piece.nbytes for piece in pieces]
    window_bytes = min(most_bytes, max(CACHED_BYTES, _BYTES_PER_PIECE * len(pieces)))
    if sum(sizes) <= most_bytes * 3 // 2:
        return Fences(pieces, window_bytes)
    step = max(1, window_bytes // (_FENCES * len(pieces)))
    rows = [_spaced(piece, -(-size // step)) for piece, size in zip(pieces, sizes, strict=True)]
    keys = [piece.order_keys(some) for piece, some in zip(pieces, rows, strict=True)]
    return Fences(pieces, window_bytes, rows, keys)


def _spaced(piece: Rows, count: int) -> Ints:
    """About `count` rows, from the first on. Spaced by bytes, so no large row lies between two."""
    offsets = arrays.layout(piece.payloads)[1]
    marks = np.arange(offsets[0], offsets[-1], (offsets[-1] - offsets[0]) // min(count, len(piece)))
    rows = offsets.searchsorted(marks, side="right") - 1
    return np.concatenate(([0], rows[1:][rows[1:] != rows[:-1]]))


def drafts(fences: Fences) -> Iterator[Draft]:
    """In order. Ties go by the order of the pieces."""
    pieces = fences.pieces
    if not fences.rows:
        yield Draft(pieces, [0] * len(pieces), [len(piece) for piece in pieces])
        return
    counts = np.array([len(rows) for rows in fences.rows])
    owners, rows = np.repeat(np.arange(len(pieces)), counts), np.concatenate(fences.rows)
    order, weights = _order_fences(fences)
    # For each piece: -1, its fences and its length. `passed` points at the last one passed.
    placed = zip(pieces, fences.rows, strict=True)
    edges = np.concatenate([part for piece, own in placed for part in ([-1], own, [len(piece)])])
    passed = arrays.offsets_for(counts + 2)[:-1]
    for low, high in ranges_of(np.cumsum(weights.take(order)), fences.window_bytes):
        starts = edges.take(passed) + 1
        passed += np.bincount(owners.take(order[low:high]), minlength=len(pieces))
        stops = edges.take(passed + 1)
        pivots = order[[low, high] if high < len(order) else [low]]
        stops[owners[pivots[1:]]] += 1  # the next window's pivot comes too, to show where to trim
        shifts = np.cumsum(stops - starts) - stops  # from a row of a piece to one of the window
        numbers = rows[pivots] + shifts[owners[pivots]]
        yield Draft(pieces.copy(), starts.tolist(), stops.tolist(), *numbers.tolist())
    pieces.clear()  # so that pages go as soon as the last draft of them is sorted


def _order_fences(fences: Fences) -> tuple[Ints, Ints]:
    """Their order, and the bytes from each to the next of its piece."""
    placed = list(zip(fences.pieces, fences.rows, strict=True))
    keys = pa.concat_arrays([keys.gather() for keys in fences.keys])
    partitions = np.concatenate([piece.partitions[rows] for piece, rows in placed])
    weights = [np.diff(piece.bytes_before(np.append(rows, len(piece)))) for piece, rows in placed]
    return _order(arrays.spans(keys), partitions).rows, np.concatenate(weights)


def _order(keys: Spans, partitions: Facts | None) -> Order:
    """A partition that all rows share would only take bits from their keys."""
    mixed = partitions is not None and partitions.min() < partitions.max()
    return stable_order(keys, partitions if mixed else None)


def sort_window(draft: Draft, mixed: bool, final: bool) -> Window:
    """`mixed` rows may be of several partitions. `final` ones come without their sort keys."""
    rows = concatenate_ranges(draft.pieces, draft.starts, draft.stops)
    draft.pieces.clear()  # pages are freed now, not after the sort
    order, firsts = _order(rows.order_keys(), rows.partitions if mixed else None)
    start, stop = (
        None if pivot is None else int((order == pivot).argmax())
        for pivot in (draft.first, draft.end)
    )
    order, firsts = order[start:stop], firsts[start:stop]
    firsts[0] = True
    if not final or rows.sort_keys is None:
        return Window(rows.take(order), firsts)
    rows = Rows(rows.facts, rows.payloads, None).take(order)
    tied, keys = np.flatnonzero(~firsts), rows.keys  # different keys can tie
    if len(tied):
        firsts[tied] = arrays.differ(keys.pick(tied).gather(), keys.pick(tied - 1).gather())
    return Window(rows, firsts)
