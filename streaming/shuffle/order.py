"""A stable sort of byte strings that sorts integers, which is ten times faster.

Each pass packs four things into one uint64 for each row, and sorts those:

    group | the next few bytes of the key | how many of them exist | position

If all of them exist in every key, that count gives way to more bytes. The position makes the sort
stable, and afterwards tells where each row went. Rows that tie and have more bytes form the groups
of the next pass. With two bytes to a pass:

    abcd abca ab b   ->   ab | abcd abca | b   ->   ab | abca | abcd | b

Before a pass, each group skips the bytes that all its keys share, so a long common prefix costs
one comparison. The few rows that are left in the end go to Arrow's string sort.
"""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
import numpy.typing as npt
import pyarrow.compute as pc

from streaming.records import arrays
from streaming.records.arrays import Bytes, Ints, Mask, Spans

# A pass has a fixed cost of about 50 microseconds, which the string sort beats on so few rows.
FEW_ROWS = 256
# A pass gains up to 38 bytes. Keys that still tie after this many are better off with memcmp.
MAX_PASSES = 12

# So few rows stay in the cache, and their numbers leave room for more bytes of key.
STRETCH_ROWS = 30_000

_HALF, _WORD = np.dtype(">u2"), np.dtype(">u8")
_AHEAD = np.dtype("V32")  # bytes compared at once: a bit for each makes one uint32
_COUNT_BITS = 3
# For each width of a pass, and each count of bytes present: the bits of a word that are key.
_MASKS = [
    np.array([(1 << 64) - (1 << (64 - 8 * min(n, width))) for n in range(8)], np.uint64)
    for width in range(7)
]


class Order(NamedTuple):
    rows: Ints  # the row that belongs in each place
    firsts: Mask  # for each place: does it differ from the place before, in partition or key?


def stable_order(keys: Spans, partitions: npt.NDArray[Any] | None = None) -> Order:
    """Order by partition, then by key as unsigned bytes. Ties stay in their order."""
    if len(keys.starts) <= FEW_ROWS:
        return _string_order(keys, partitions)
    order, places, rest = _packed_pass(keys, partitions, np.zeros(1, np.int64))
    ties = [(places, rest)]
    for passes in range(2, MAX_PASSES + 1):
        if not any(len(places) for places, _ in ties):
            break
        ties = [
            _refine(order, places, rest, passes == MAX_PASSES)
            for places, rest in _stretches(ties, order.firsts)
        ]
    return order


def _stretches(ties: list[tuple[Ints, Spans]], firsts: Mask) -> Iterator[tuple[Ints, Spans]]:
    """The same ties, cut between groups into stretches of about `STRETCH_ROWS`."""
    places = np.concatenate([places for places, _ in ties])
    starts = np.concatenate([rest.starts for _, rest in ties])
    rest = Spans(ties[0][1].data, starts, np.concatenate([rest.ends for _, rest in ties]))
    heads = np.append(firsts.take(places), True)
    start = 0
    while start < len(places):
        stop = min(start + STRETCH_ROWS, len(places))
        stop += int(heads[stop:].argmax())
        yield places[start:stop], rest.pick(slice(start, stop))
        start = stop


def _refine(order: Order, places: Ints, rest: Spans, finish: bool) -> tuple[Ints, Spans]:
    """Sort within the groups at `places` by the `rest` of their keys. Returns the ties left."""
    heads = np.flatnonzero(order.firsts.take(places))
    groups = np.repeat(np.arange(len(heads)), np.diff(heads, append=len(places)))
    # A plain `take` waits for many cache misses at once; the loads that follow would not.
    for offset in (0, _AHEAD.itemsize - 1):
        rest.data.take(rest.starts + offset, mode="clip")
    if finish or len(places) <= FEW_ROWS:
        finer, still, rest = _string_order(rest, groups), places[:0], rest.pick(slice(0))
    else:
        finer, still, rest = _packed_pass(rest, groups, heads)
    order.rows[places] = order.rows.take(places.take(finer.rows))
    order.firsts[places] = finer.firsts
    return places.take(still), rest


def order_by_rank(ranks: npt.NDArray[Any]) -> Ints:
    """A stable argsort of small non-negative integers."""
    packed = ranks.astype(np.int64) << 32
    packed |= np.arange(len(ranks))
    packed.sort()
    packed &= 0xFFFFFFFF
    return packed


def _packed_pass(
    keys: Spans, groups: npt.NDArray[Any] | None, heads: Ints
) -> tuple[Order, Ints, Spans]:
    """Also gives the places whose ties are still open, and what is left of their keys.

    The keys from each of `heads` to the next may skip a prefix that they share.
    """
    count = len(keys.starts)
    if _share_prefixes(keys, heads):
        keys = _skip_shared(keys, heads)
    position_bits = (count - 1).bit_length()
    group_bits = 0 if groups is None else int(groups.max()).bit_length()
    packed, width, present = _leading_bytes(keys, 64 - group_bits - position_bits)
    if groups is not None and group_bits:
        packed >>= group_bits
        packed |= np.left_shift(groups, 64 - group_bits, dtype=np.int64).view(np.uint64)
    if present is not None:
        packed |= (present << position_bits).view(np.uint64)
    packed |= np.arange(count, dtype=np.uint64)
    packed.sort()

    rows = (packed & ((1 << position_bits) - 1)).view(np.int64)
    packed >>= position_bits
    firsts = np.ones(count + 1, np.bool_)
    np.not_equal(packed[1:], packed[:-1], out=firsts[1:-1])
    tied = ~(firsts[:-1] & firsts[1:])
    if present is not None:
        tied &= (packed.astype(np.uint8) & ((1 << _COUNT_BITS) - 1)) > width
    places = tied.nonzero()[0]
    data, starts, ends = keys.pick(rows.take(places))
    return Order(rows, firsts[:-1]), places, Spans(data, starts + width, ends)


def _leading_bytes(keys: Spans, bits: int) -> tuple[npt.NDArray[np.uint64], int, Ints | None]:
    """The bytes that fit in `bits`, at the top of a word, and their number, the width.

    Unless every key goes on past them, also how many each has, with one more for "and more".
    """
    words, sizes = _load(keys.data, keys.starts, _WORD).astype(np.uint64), keys.sizes
    if sizes.min() > (width := bits // 8):
        words &= (1 << 64) - (1 << (64 - 8 * width))
        return words, width, None
    width = min(6, (bits - _COUNT_BITS) // 8)
    present = np.minimum(sizes, width + 1)
    words &= _MASKS[width].take(present)
    return words, width, present


def _share_prefixes(keys: Spans, heads: Ints) -> bool:
    """A guess, from a few rows, at whether skipping would save most of a pass."""
    rows = np.arange(0, len(keys.starts), max(1, len(keys.starts) // 16))
    leaders = heads[heads.searchsorted(rows, side="right") - 1]
    ours, theirs = _load(keys.data, keys.starts[[rows, leaders]].ravel(), _HALF).reshape(2, -1)
    return 4 * int(np.count_nonzero((ours == theirs) & (rows != leaders))) > len(rows)


def _skip_shared(keys: Spans, heads: Ints) -> Spans:
    """Drop from each group of adjacent keys, starting at `heads`, a prefix that all share."""
    count, step = len(keys.starts), _AHEAD.itemsize
    ahead = _load(keys.data, keys.starts, _AHEAD).view(np.uint8)
    differs = np.zeros(count, np.uint32)  # bit i: byte i is not that of the key before
    differs[1:] = np.packbits(ahead[step:] != ahead[:-step], bitorder="little").view("<u4")
    differs[heads] = 0
    any_differs = np.bitwise_or.reduceat(differs, heads)
    shared = np.bitwise_count(~any_differs & (any_differs - np.uint32(1)))  # trailing zeros
    skip = np.minimum(shared, np.minimum.reduceat(keys.sizes, heads))
    return Spans(keys.data, keys.starts + np.repeat(skip, np.diff(heads, append=count)), keys.ends)


def _load(data: Bytes, starts: Ints, kind: np.dtype[Any]) -> npt.NDArray[Any]:
    """The value of that type at each start. Past the end of `data`, bytes are zero."""

    def windows(buffer: Bytes) -> npt.NDArray[Any]:
        return np.ndarray(len(buffer) - kind.itemsize + 1, kind, buffer, strides=(1,))

    last = len(data) - kind.itemsize
    if starts.max() <= last:
        return windows(data)[starts]
    tail_start = max(0, last)
    tail = windows(np.concatenate((data[tail_start:], np.zeros(kind.itemsize, np.uint8))))
    if last < 0:
        return tail[starts]
    loaded = windows(data)[np.minimum(starts, last)]
    near_end = np.flatnonzero(starts > last)
    loaded[near_end] = tail[starts[near_end] - tail_start]
    return loaded


def _string_order(keys: Spans, groups: npt.NDArray[Any] | None) -> Order:
    strings = keys.gather()
    if groups is not None and groups.any():
        strings = arrays.join(arrays.from_rows(groups.astype(">u4")), strings)
    rows = arrays.to_numpy(pc.array_sort_indices(strings)).astype(np.int64)
    return Order(rows, arrays.changes(arrays.take(strings, rows)))
