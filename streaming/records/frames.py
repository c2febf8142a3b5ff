"""The two binary pipe protocols. In both, a record is a key's frame and then a value's.

A rawbytes frame is a length and that many bytes. A typedbytes frame is one typed value.
"""

from collections.abc import Iterable, Iterator

import numpy as np

from streaming.job.errors import DataError, excerpt
from streaming.job.limits import MAX_RECORD_BYTES
from streaming.job.settings import Protocol
from streaming.records import batch, prefixes, typedbytes, writables
from streaming.records.arrays import Bytes, Spans, Strings, as_bytes, from_rows, join
from streaming.records.batch import BYTES, TEXT, TYPED, Column, Pairs
from streaming.records.prefixes import LENGTH, BadFrame, prefixed

# The classes whose serialized form is also the payload of a typed value.
_NUMBER_CODES = {
    batch.BYTE: typedbytes.BYTE,
    batch.BOOLEAN: typedbytes.BOOL,
    batch.INT: typedbytes.INT,
    batch.LONG: typedbytes.LONG,
    batch.FLOAT: typedbytes.FLOAT,
    batch.DOUBLE: typedbytes.DOUBLE,
}
_VINT_CODES = {batch.VINT: typedbytes.INT, batch.VLONG: typedbytes.LONG}

# Hadoop converts these member by member, which takes the members' own Java classes.
_COLLECTIONS = {f"org.apache.hadoop.io.{kind}Writable" for kind in ("Array", "Map", "SortedMap")}


def frame(column: Column, protocol: Protocol) -> Strings:
    """Each value as a rawbytes or typedbytes pipe spells it."""
    if protocol is Protocol.TYPED_BYTES:
        return _typed(column)
    raw = column.writable in (BYTES, TYPED)  # in Java, the second is a subclass of the first
    return prefixed(column.strings if raw else writables.serialize(column))


def _typed(column: Column) -> Strings:
    writable, strings = column
    if writable == TYPED:
        return strings
    if writable == TEXT:
        return prefixed(writables.repair_utf8(strings), bytes([typedbytes.STRING]))
    if writable == BYTES:
        return prefixed(strings, bytes([typedbytes.BYTES]))
    if code := _NUMBER_CODES.get(writable):
        return join(bytes([code]), strings)
    if code := _VINT_CODES.get(writable):
        numbers = writables.integers(column).astype(typedbytes.NUMBERS[code])
        return join(bytes([code]), from_rows(numbers))
    if writable in _COLLECTIONS and len(strings):
        raise DataError(
            f"only Java can turn a {writable} into typed bytes; "
            "use -io rawbytes to get its serialized bytes"
        )
    name = writable.encode()
    return prefixed(join(LENGTH.pack(len(name)) + name, strings), bytes([typedbytes.WRITABLE]))


def read_pairs(chunks: Iterable[Bytes], protocol: Protocol) -> Iterator[Pairs]:
    """The records in a stream that is cut anywhere. Raises DataError at a broken frame."""
    held: list[bytes | memoryview] = []
    offset = held_bytes = wanted = 0
    source, ended = iter(chunks), False
    while not ended:
        if (chunk := next(source, None)) is None:
            ended = True
        else:
            held.append(chunk.data)
            held_bytes += len(chunk)
            if held_bytes < wanted:
                continue
        data = b"".join(held)
        try:
            pairs, used = _whole_records(data, protocol)
            _check_rest(len(data) - used, used, ended)
        except BadFrame as fault:
            raise DataError(
                f"not valid {protocol.value} at byte {offset + fault.position:,}: {fault}; "
                f"the bytes there are {excerpt(data[fault.position : fault.position + 24])}"
            ) from None
        if len(pairs):
            yield pairs
        held, held_bytes, offset = [data[used:]], len(data) - used, offset + used
        # An unfinished record is walked again only when it has doubled, so the cost stays linear.
        wanted = min(2 * held_bytes, MAX_RECORD_BYTES + 1)


def _check_rest(size: int, position: int, ended: bool) -> None:
    if size > MAX_RECORD_BYTES:
        raise BadFrame(f"a record is over the limit of {MAX_RECORD_BYTES:,} bytes", position)
    if size and ended:
        raise BadFrame("the data ends inside the record that starts here", position)


def _whole_records(data: bytes, protocol: Protocol) -> tuple[Pairs, int]:
    """The records at the start of `data`, and where they end."""
    if protocol is Protocol.TYPED_BYTES:
        writable, header, found = TYPED, 0, typedbytes.walk(data)
    else:
        writable, header, found = BYTES, 4, prefixes.walk(data, 0)
        if len(data) - found[-1] >= 4:
            (length,) = LENGTH.unpack_from(data, found[-1])
            if length > MAX_RECORD_BYTES:
                raise prefixes.bad_length(length, found[-1])
    records = (len(found) - 1) // 2  # the last key may still lack its value
    bounds = np.fromiter(found, np.int64, 2 * records + 1)
    keys = Spans(as_bytes(data), bounds[:-1:2] + header, bounds[1::2])
    values = Spans(keys.data, bounds[1::2] + header, bounds[2::2])
    pairs = Pairs(Column(writable, keys.gather()), Column(writable, values.gather()))
    return pairs, int(bounds[-1])
