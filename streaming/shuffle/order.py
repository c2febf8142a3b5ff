"""A stable sort of byte strings that sorts integers, which is ten times faster.

Each pass packs four things into one uint64 for each row, and sorts those:

    group | the next few bytes of the key | how many of them exist | position

The position makes the sort stable, and afterwards tells where each row went. Rows that tie and
have more bytes form the groups of the next pass. With two bytes to a pass:

    abcd abca ab b   ->   ab | abcd abca | b   ->   ab | abca | abcd | b

Before a pass, each group skips the bytes that all its keys share, so a long common prefix costs
one comparison. The few rows that are left in the end go to Arrow's string sort.
"""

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

_LOOKAHEAD = 32  # bytes compared at once: a bit for each makes one uint32
_COUNT_BITS = 3


class Order(NamedTuple):
    rows: Ints  # the row that belongs in each place
    firsts: Mask  # for each place: does it differ from the place before, in partition or key?


def stable_order(keys: Spans, partitions: npt.NDArray[Any] | None = None) -> Order:
    """Order by partition, then by key as unsigned bytes. Ties stay in their order."""
    count = len(keys.starts)
    groups = np.zeros(count, np.int64) if partitions is None else partitions.astype(np.int64)
    if count <= FEW_ROWS:
        return _string_order(keys, groups)
    if _share_first_byte(keys):
        keys = _skip_shared(keys, np.zeros(1, np.int64))
    order, open_ties, keys = _packed_pass(keys, groups)
    rows, firsts = order
    places = np.flatnonzero(open_ties)
    for passes in range(1, MAX_PASSES + 1):
        if len(places) == 0:
            break
        tied = rows[places]
        heads = firsts[places]
        groups = np.cumsum(heads) - 1
        rest = keys.pick(tied)
        if len(places) <= FEW_ROWS or passes == MAX_PASSES:
            order, open_ties = _string_order(rest, groups), np.zeros(len(places), np.bool_)
        else:
            rest = _skip_shared(rest, np.flatnonzero(heads))
            order, open_ties, rest = _packed_pass(rest, groups)
            keys.starts[tied] = rest.starts
        rows[places], firsts[places] = tied[order.rows], order.firsts
        places = places[open_ties]
    return Order(rows, firsts)


def order_by_rank(ranks: npt.NDArray[Any]) -> Ints:
    """A stable argsort of small non-negative integers."""
    packed = ranks.astype(np.int64) << 32
    packed |= np.arange(len(ranks))
    packed.sort()
    packed &= 0xFFFFFFFF
    return packed


def _packed_pass(keys: Spans, groups: Ints) -> tuple[Order, Mask, Spans]:
    """Also gives the places whose ties are still open, and what is left of each key."""
    count = len(groups)
    position_bits, group_bits = (count - 1).bit_length(), int(groups.max()).bit_length()
    width = min(6, (64 - group_bits - position_bits - _COUNT_BITS) // 8)
    present = np.minimum(keys.sizes, width + 1)  # one past `width` says "and more"
    masks = [(1 << 64) - (1 << (64 - 8 * min(n, width))) for n in range(width + 2)]

    packed = _load(keys.data, keys.starts, 8).view(">u8").astype(np.uint64)
    packed &= np.array(masks, np.uint64).take(present)
    if group_bits:
        packed >>= group_bits
        packed |= groups.view(np.uint64) << (64 - group_bits)
    present <<= position_bits
    present |= np.arange(count)
    packed |= present.view(np.uint64)
    packed.sort()

    rows = (packed & ((1 << position_bits) - 1)).view(np.int64)
    packed >>= position_bits
    firsts = np.ones(count + 1, np.bool_)
    np.not_equal(packed[1:], packed[:-1], out=firsts[1:-1])
    open_ties = ~(firsts[:-1] & firsts[1:])
    open_ties &= (packed.astype(np.uint8) & ((1 << _COUNT_BITS) - 1)) > width
    return Order(rows, firsts[:-1]), open_ties, Spans(keys.data, keys.starts + width, keys.ends)


def _share_first_byte(keys: Spans) -> bool:
    """A guess from a few rows."""
    sample = keys.starts[:: max(1, len(keys.starts) // 8)]
    return len(set(_load(keys.data, sample, 1).tolist())) == 1


def _skip_shared(keys: Spans, heads: Ints) -> Spans:
    """Drop from each group of adjacent keys, starting at `heads`, a prefix that all share."""
    count = len(keys.starts)
    ahead = _load(keys.data, keys.starts, _LOOKAHEAD).view(np.uint8)
    differs = np.zeros(count, np.uint32)  # bit i: byte i is not that of the key before
    differs[1:] = np.packbits(ahead[_LOOKAHEAD:] != ahead[:-_LOOKAHEAD], bitorder="little").view(
        "<u4"
    )
    differs[heads] = 0
    any_differs = np.bitwise_or.reduceat(differs, heads)
    shared = np.bitwise_count(~any_differs & (any_differs - np.uint32(1)))  # trailing zeros
    skip = np.minimum(shared, np.minimum.reduceat(keys.sizes, heads))
    return Spans(keys.data, keys.starts + np.repeat(skip, np.diff(heads, append=count)), keys.ends)


def _load(data: Bytes, starts: Ints, width: int) -> npt.NDArray[np.void]:
    """The `width` bytes at each start. Past the end of `data` they are zero."""

    def windows(buffer: Bytes) -> npt.NDArray[np.void]:
        return np.ndarray(len(buffer) - width + 1, f"V{width}", buffer, strides=(1,))

    last = len(data) - width
    tail_start = max(0, last)
    tail = windows(np.concatenate((data[tail_start:], np.zeros(width, np.uint8))))
    if last < 0:
        return tail[starts]
    loaded = windows(data)[np.minimum(starts, last)]
    near_end = np.flatnonzero(starts > last)
    loaded[near_end] = tail[starts[near_end] - tail_start]
    return loaded


def _string_order(keys: Spans, groups: Ints) -> Order:
    strings = keys.gather()
    if groups.any():
        strings = arrays.join(arrays.from_rows(groups.astype(">u4")), strings)
    rows = arrays.to_numpy(pc.array_sort_indices(strings)).astype(np.int64)
    return Order(rows, arrays.changes(arrays.take(strings, rows)))
