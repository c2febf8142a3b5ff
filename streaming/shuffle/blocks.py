"""Turn one block of map output into sorted rows.

Where keys repeat, the costly work (sort key, hash, sort) is done once for each distinct key, and
a row holds all of that key's records. Where whole lines repeat, it holds one line and a count:

    b 1, a 2, b 3   ->   [a 2] [b 1, b 3]              b 1, a 1, b 1   ->   [a 1] [b 1] x2

All three ways give the same records in the same order. A sample picks the fastest. One hot key
can fool it, so each block also tells whether the next should be sampled at all.
"""

from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from streaming.job.settings import ByHash, KeyFields, Wire
from streaming.records import arrays, wire
from streaming.records.arrays import Ints, Mask, Spans, Strings
from streaming.records.batch import Column, Lines, Pairs, types_of
from streaming.shuffle.order import STRETCH_ROWS, Order, order_by_rank, stable_order
from streaming.shuffle.partition import Partitioner, partitions_of
from streaming.shuffle.rows import Rows, make_facts
from streaming.shuffle.sort_keys import sort_keys, sorts_as_bytes

SAMPLE_RECORDS = 2048
# Fewer records than this are sorted sooner than they are sampled.
FEW_RECORDS = 2048
# The share of records whose key is there only once is also the rate at which more records would
# bring new keys (Good and Turing). Past this, even the largest block has too few repeats to pay.
_MOST_LONE_KEYS = 0.3


class Shape(NamedTuple):
    """How a shuffle divides, orders and spells its records."""

    partitions: int = 1
    partitioner: Partitioner = ByHash()
    comparator: KeyFields | None = None
    # The pipe that the records are bound for. With None they can be had as pairs again,
    # because a payload is then one record: key, tab, value and LF, whatever bytes those hold.
    wire: Wire | None = Wire()


class _Keys(NamedTuple):
    partitions: Any  # an array, or 0 for all
    sort_keys: Strings | None
    order: Order


class Sorted(NamedTuple):
    rows: Rows
    may_repeat: bool  # would more such records be worth a large block, and a sample?


def sort_block(
    block: Lines | Pairs, shape: Shape, row_bytes: int, may_repeat: bool = True
) -> Sorted:
    """The block must not be empty. Ties stay in order. A row takes records up to `row_bytes`.

    Unless keys `may_repeat`, no time is spent on a sample.
    """
    if may_repeat and len(block) >= FEW_RECORDS and block.partitions is None:
        sample = _sample(block)
        keys = len(arrays.distinct(_key_spans(sample).gather())[0])
        if _repeats(keys, len(sample), len(block)):
            rows = _counted(block, sample, keys, shape) or _grouped(block, shape, row_bytes)
            return _judged(rows, rows.records == 1, len(block))
    rows, order = _singly(block, shape)
    return _judged(rows, order.firsts & np.append(order.firsts[1:], True), len(block))


def _judged(rows: Rows, lone_keys: Mask, records: int) -> Sorted:
    return Sorted(rows, int(np.count_nonzero(lone_keys)) <= _MOST_LONE_KEYS * records)


def _sample(block: Lines | Pairs) -> Lines | Pairs:
    # Unevenly spaced, since a plain stride could fall in step with a pattern in the data.
    count = min(SAMPLE_RECORDS, len(block))
    stride = len(block) // count
    rows = np.arange(count) * stride + (np.arange(count) ** 2 * 2654435761 >> 16) % stride
    if isinstance(block, Pairs):
        keys = Column(block.keys.writable, arrays.take(block.keys.strings, rows))
        return Pairs(keys, keys)
    lines = arrays.take(block.strings, rows)
    return block.with_lines(lines)


def _repeats(distinct: int, sampled: int, records: int) -> bool:
    """Is each key there about four times or more? Then s draws repeat about 2 s^2 / n times."""
    return sampled - distinct > min(2 * sampled * sampled / records, sampled / 2)


def _singly(block: Lines | Pairs, shape: Shape, copies: Any = None) -> tuple[Rows, Order]:
    payloads, key_sizes, keys_lead = _spell(block, shape.wire)
    keys = _order_keys(types_of(block)[0], _key_spans(block), shape, keys_lead, block.partitions)
    rows = Rows(make_facts(keys.partitions, key_sizes, copies, copies), payloads, keys.sort_keys)
    return rows.take(keys.order.rows), keys.order


def _counted(block: Lines | Pairs, sample: Lines | Pairs, keys: int, shape: Shape) -> Rows | None:
    """None if different lines tie, since counts do not tell the order in which those came."""
    if isinstance(block, Pairs) or isinstance(sample, Pairs):
        return None
    if len(arrays.distinct(sample.strings)[0]) > keys:
        return None
    lines, numbers = arrays.distinct(block.strings)
    rows, order = _singly(block.with_lines(lines), shape, np.bincount(numbers))
    return rows if order.firsts.all() else None


def _grouped(block: Lines | Pairs, shape: Shape, row_bytes: int) -> Rows:
    payloads, key_sizes, keys_lead = _spell(block, shape.wire)
    all_keys = block.keys.strings if isinstance(block, Pairs) else block.key_spans.gather()
    distinct, numbers = arrays.distinct(all_keys)
    keys = _order_keys(types_of(block)[0], arrays.spans(distinct), shape, keys_lead, None)
    ranks = np.empty(len(distinct), np.int64)
    ranks[keys.order.rows] = np.cumsum(keys.order.firsts)
    order = order_by_rank(ranks.take(numbers))
    numbers = numbers.take(order)

    data, offsets = arrays.layout(arrays.take(payloads, order))
    starts_row = np.ones(len(order) + 1, np.bool_)
    if shape.wire is not None:
        np.not_equal(numbers[1:], numbers[:-1], out=starts_row[1:-1])
        starts_row[np.searchsorted(offsets, np.arange(0, offsets[-1], row_bytes))] = True
    cuts = np.flatnonzero(starts_row)
    heads = numbers[cuts[:-1]]
    partitions = keys.partitions[heads] if shape.partitions > 1 else 0
    return Rows(
        make_facts(partitions, key_sizes[order[cuts[:-1]]], np.diff(cuts)),
        arrays.from_offsets(data, offsets[cuts]),
        None if keys.sort_keys is None else arrays.take(keys.sort_keys, heads),
    )


def _order_keys(
    writable: str, keys: Spans, shape: Shape, keys_lead: bool, partitions: Any
) -> _Keys:
    as_they_stand = keys_lead and sorts_as_bytes(writable, shape.comparator)
    needs_hash = shape.partitions > 1 and partitions is None
    hashed, encoded = [], []
    # These take many steps over each key, so they go a stretch at a time, within the cache.
    for start in (
        range(0, len(keys.starts), STRETCH_ROWS) if needs_hash or not as_they_stand else ()
    ):
        column = Column(writable, keys.pick(slice(start, start + STRETCH_ROWS)).gather())
        if needs_hash:
            hashed.append(partitions_of(column, shape.partitioner, shape.partitions))
        if not as_they_stand:
            encoded.append(sort_keys(column, shape.comparator))
    partitions = np.concatenate(hashed) if hashed else partitions
    sortable = pa.concat_arrays(encoded) if encoded else None
    order = stable_order(keys if sortable is None else arrays.spans(sortable), partitions)
    return _Keys(0 if partitions is None else partitions, sortable, order)


def _spell(block: Lines | Pairs, to: Wire | None) -> tuple[Strings, Ints, bool]:
    """The payloads, the size of the key in each, and whether that is the key's own bytes."""
    if to is not None:
        return *wire.encode_each(block, to), wire.keeps_bytes(types_of(block)[0], to)
    if isinstance(block, Lines):
        return wire.rejoin(block, b"\t"), block.key_spans.sizes, True
    payloads = arrays.join(block.keys.strings, b"\t", block.values.strings, b"\n")
    return payloads, _key_spans(block).sizes, True


def _key_spans(block: Lines | Pairs) -> Spans:
    return block.key_spans if isinstance(block, Lines) else arrays.spans(block.keys.strings)
