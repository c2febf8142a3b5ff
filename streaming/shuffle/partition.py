"""Hadoop's partitioners, bit for bit.

Its hash is `h = 31 * h + byte` in 32 bits, which looks sequential. But 31 is odd, so it has an
inverse modulo 2^32, and the hash of every prefix of a buffer comes from one running sum:

    prefix(n) = 31^n * sum(byte[i] * 31^-(i + 1) for i < n)
    hash of [start, end) from seed = prefix(end) + (seed - prefix(start)) * 31^(end - start)
"""

from functools import cache
from typing import Any, TypeAlias

import numpy as np
import numpy.typing as npt
import pyarrow as pa

from streaming.job.errors import DataError
from streaming.job.settings import ByCutPoints, ByHash, ByKeyFields
from streaming.records import arrays, batch, writables
from streaming.records.arrays import Ints, Strings
from streaming.records.batch import Column
from streaming.shuffle.fields import field_spans
from streaming.shuffle.order import stable_order
from streaming.shuffle.sort_keys import INTEGERS, sort_keys

Partitioner: TypeAlias = ByHash | ByKeyFields | ByCutPoints
Hashes: TypeAlias = npt.NDArray[np.uint32]

# The running sum goes a stretch at a time, so that its tables of powers stay in the cache.
_STRETCH = 1 << 16


def partitions_of(keys: Column, partitioner: Partitioner, count: int) -> npt.NDArray[np.int32]:
    match partitioner:
        case ByCutPoints():
            return _by_cut_points(keys, partitioner)
        case ByKeyFields():
            hashes = _key_field_hashes(keys, partitioner)
        case ByHash():
            hashes = _hash_codes(keys)
    return ((hashes & 0x7FFFFFFF) % count).view(np.int32)


def _hash_codes(keys: Column) -> Hashes:
    """What Java's `hashCode` gives for each Writable."""
    if keys.writable in INTEGERS:
        return writables.integers(keys).astype(np.uint32)
    if keys.writable == batch.BOOLEAN:
        return np.array(writables.integers(keys) == 0, np.uint32)
    if keys.writable in (batch.FLOAT, batch.DOUBLE):
        bits = arrays.flat(keys.strings).view(">u4" if keys.writable == batch.FLOAT else ">u8")
        return bits.astype(np.uint32)
    return _fold_bytes(keys.strings, np.uint32(keys.writable != batch.NULL))


def _key_field_hashes(keys: Column, partitioner: ByKeyFields) -> Hashes:
    text = writables.repair_utf8(writables.text_form(keys))
    hashes = np.zeros(len(text), np.uint32)
    if partitioner.fields is None:
        return _fold(*_utf16_units(text), hashes)
    for _, span, _ in field_spans(text, partitioner.fields):
        hashes = _fold_bytes(span.gather(), hashes)
    return hashes


def _utf16_units(text: Strings) -> tuple[npt.NDArray[Any], Ints]:
    data, offsets = arrays.flat(text), arrays.layout(text)[1]
    units_per_byte = ((data & 0xC0) != 0x80).view(np.uint8) + (data >= 0xF0)
    units = np.frombuffer(data.tobytes().decode().encode("utf-16-le"), "<u2")
    return units, arrays.offsets_for(units_per_byte)[offsets - offsets[0]]


def _fold_bytes(strings: Strings, seeds: Hashes | np.uint32) -> Hashes:
    offsets = arrays.layout(strings)[1]
    return _fold(arrays.flat(strings).view(np.int8), offsets - offsets[0], seeds)


def _fold(units: npt.NDArray[Any], offsets: Ints, seeds: Hashes | np.uint32) -> Hashes:
    powers, inverses = _powers(31), _powers(pow(31, -1, 1 << 32))[1:]
    prefixes = np.zeros(len(offsets), np.uint32)
    carried = 0
    for start in range(0, len(units), _STRETCH):
        stretch = units[start : start + _STRETCH].astype(np.uint32)
        stretch *= inverses[: len(stretch)]
        stretch[:1] += np.uint32(carried)
        sums = np.cumsum(stretch, dtype=np.uint32)
        low, high = np.searchsorted(offsets, (start, start + len(stretch)), side="right")
        lengths = offsets[low:high] - start
        prefixes[low:high] = sums[lengths - 1] * powers[lengths]
        carried = int(sums[-1]) * int(powers[-1]) & 0xFFFFFFFF
    sizes = np.diff(offsets)
    scales = powers[sizes & (_STRETCH - 1)]
    if sizes.max(initial=0) >= _STRETCH:
        scales *= _powers(int(powers[-1]))[sizes // _STRETCH]
    hashes: Hashes = prefixes[1:] + (seeds - prefixes[:-1]) * scales
    return hashes


@cache
def _powers(base: int) -> Hashes:
    """Exponents 0 through `_STRETCH`."""
    factors = np.full(_STRETCH + 1, base, np.uint32)
    factors[0] = 1
    return np.cumprod(factors, dtype=np.uint32)


def _by_cut_points(keys: Column, partitioner: ByCutPoints) -> npt.NDArray[np.int32]:
    if keys.writable != partitioner.writable:
        raise DataError(
            f"the partition file holds {partitioner.writable} keys, "
            f"but the map output keys are {keys.writable}"
        )
    # Sorted together, with the cut points winning ties, each key follows those that it reaches.
    cuts = len(partitioner.keys)
    together = pa.concat_arrays([arrays.from_list(partitioner.keys), keys.strings])
    rows = stable_order(arrays.spans(sort_keys(Column(keys.writable, together), None))).rows
    passed = np.empty(len(rows), np.int32)
    passed[rows] = np.cumsum(rows < cuts)
    return passed[cuts:]
