"""Reading SequenceFiles. After the header, the body is records and syncs, or else blocks.

    sync    int32 -1, then the header's marker
    record  int32 key length + value length, int32 key length, key, value
    block   sync, vint record count, then four compressed buffers, each after its vint size:
            key lengths (vints), keys, value lengths (vints), values

A range of the file owns what follows each sync that starts in it, up to the next sync. The range
that holds byte 0 also owns what follows the header. With syncs at 900 and 2000, [0, 1000) reads
up to 2000, and [1000, 2000) reads nothing.
"""

from collections.abc import Iterator
from functools import cache, partial
from itertools import pairwise
from typing import BinaryIO

import numpy as np

from streaming.formats.codecs import decompress_block
from streaming.formats.cursor import Cursor
from streaming.formats.sequence_header import ESCAPE, Header, read_header
from streaming.job.errors import DataError
from streaming.job.limits import MAX_RECORD_BYTES
from streaming.job.settings import Codec
from streaming.records import prefixes, vint
from streaming.records.arrays import Bytes, Ints, Spans, as_bytes, from_list, offsets_for, spans
from streaming.records.batch import Column, Pairs, no_pairs
from streaming.records.writables import deserialize

# A read may be a round trip to an object store.
_READ_BYTES = 8 << 20
# A little over Hadoop's 100 KiB between syncs, so one read usually finishes a range.
_OVERRUN_BYTES = 128 << 10
_RECORD_HEADER_BYTES = 8


def read_sequence(file: BinaryIO, start: int, end: int, block_bytes: int) -> Iterator[Pairs]:
    """The records that `[start, end)` owns. If there are none, one empty batch gives the types."""
    source = Cursor(_chunks(file, 0, 0 if start else end))
    header = read_header(source)
    if start:
        start = max(start, source.offset)
        source = Cursor(_chunks(file, start, end), start)
    empty = True
    if start < end and (start == 0 or _find_sync(source, header.sync, end)):
        for pairs in (_blocks if header.blocks else _records)(source, header, end, block_bytes):
            empty = False
            yield pairs
    if empty:
        yield no_pairs(header.key_writable, header.value_writable)


def _chunks(file: BinaryIO, position: int, end: int) -> Iterator[bytes]:
    """Reads are small near `end`, where the reader will probably stop."""
    file.seek(position)
    while chunk := file.read(min(_READ_BYTES, abs(end - position) + _OVERRUN_BYTES)):
        position += len(chunk)
        yield chunk


def _find_sync(source: Cursor, sync: bytes, end: int) -> bool:
    """Advance to the next sync, if one starts before `end`."""
    while source.offset < end and len(ahead := source.peek(len(sync))) >= len(sync):
        found = ahead[:_OVERRUN_BYTES].tobytes().find(sync)
        if found >= 0:
            source.take(found)
            return source.offset < end
        source.take(min(len(ahead), _OVERRUN_BYTES) - len(sync) + 1)
    return False


def _damaged(part: str, offset: int, problem: object) -> DataError:
    return DataError(f"the SequenceFile {part} at byte {offset:,} is damaged: {problem}")


def _records(source: Cursor, header: Header, end: int, block_bytes: int) -> Iterator[Pairs]:
    sync, finished = header.sync, False
    while not finished and not source.at_end():
        offset, window = source.offset, _window(source, sync, block_bytes)
        starts: list[int] = []
        position = 0
        while True:
            starts += prefixes.walk(window, position, _RECORD_HEADER_BYTES)
            position = starts.pop()
            if not window.startswith(sync, position):
                break
            if finished := offset + position >= end:
                break
            position += len(sync)
        source.take(position)
        if starts:
            records = np.array(starts, np.int64)
            yield from _located(as_bytes(window), records, offset, header, block_bytes)


def _window(source: Cursor, sync: bytes, block_bytes: int) -> bytes:
    """About `block_bytes` of what comes next, starting with a whole record or a whole sync."""
    head, size = bytes(source.peek(len(sync))[: len(sync)]), len(sync)
    if head.startswith(ESCAPE):
        if not sync.startswith(head):
            raise _damaged("sync", source.offset, "its marker is not the header's")
    else:
        if (length := int.from_bytes(head[:4])) > MAX_RECORD_BYTES:
            raise _damaged("record", source.offset, prefixes.bad_length(length, 0))
        size = _RECORD_HEADER_BYTES + length
    wanted = max(size, block_bytes)
    window = source.peek(wanted)[:wanted].tobytes()
    if len(window) < size:
        raise _damaged("record", source.offset, "it is cut short")
    return window


def _located(
    data: Bytes, starts: Ints, offset: int, header: Header, block_bytes: int
) -> Iterator[Pairs]:
    """As `_parse_records`, but a fault is traced to its record by halving."""
    try:
        yield from _parse_records(data, starts, header, block_bytes)
    except DataError as error:
        if len(starts) > 1:
            for half in np.array_split(starts, 2):
                for _ in _located(data, half, offset, header, block_bytes):
                    pass
        raise _damaged("record", offset + int(starts[0]), error) from None


def _parse_records(data: Bytes, starts: Ints, header: Header, block_bytes: int) -> Iterator[Pairs]:
    sizes, key_sizes = prefixes.int32s_at(data, starts), prefixes.int32s_at(data, starts + 4)
    if ((key_sizes < 0) | (key_sizes > sizes)).any():
        raise DataError("its key does not fit in it")
    starts = starts + _RECORD_HEADER_BYTES
    keys = Spans(data, starts, starts + key_sizes)
    stored = Spans(data, keys.ends, starts + sizes)
    row = 0
    for values in _expanded(header.codec, stored, block_bytes) if header.codec else [stored]:
        rows = slice(row, row := row + len(values.starts))
        yield Pairs(
            deserialize(header.key_writable, keys.pick(rows)),
            deserialize(header.value_writable, values),
        )


def _expanded(codec: Codec, values: Spans, block_bytes: int) -> Iterator[Spans]:
    """Each value is a stream of its own, so each different one takes a library call."""
    expand = cache(partial(decompress_block, codec, limit=MAX_RECORD_BYTES))
    data, held, size = values.data.tobytes(), [], 0
    for start, end in zip(values.starts.tolist(), values.ends.tolist(), strict=True):
        held.append(plain := expand(data[start:end]))
        size += len(plain)
        if size >= block_bytes:
            yield spans(from_list(held))
            held, size = [], 0
            expand.cache_clear()
    if held:
        yield spans(from_list(held))


def _blocks(source: Cursor, header: Header, end: int, block_bytes: int) -> Iterator[Pairs]:
    assert header.codec
    while not source.at_end():
        offset = source.offset
        try:
            # Checked before the range's end is, since no other range would find a damaged sync.
            if source.take(len(header.sync)) != header.sync:
                raise DataError("it does not start with the header's marker")
            if offset >= end:
                return
            count = source.vint()
            keys, key_offsets = _block_column(source, header.codec, header.key_writable, count)
            values, offsets = _block_column(source, header.codec, header.value_writable, count)
        except DataError as error:
            raise _damaged("block", offset, error) from None
        cuts = np.flatnonzero(np.diff((key_offsets + offsets)[:-1] // block_bytes, prepend=-1))
        for first, stop in pairwise([*cuts.tolist(), count]):
            yield Pairs(keys, values).slice(first, stop)


def _block_column(source: Cursor, codec: Codec, writable: str, count: int) -> tuple[Column, Ints]:
    """The keys or the values of a block, and where each starts when they are serialized."""
    most = min(5 * count, MAX_RECORD_BYTES)  # a length takes five bytes at most
    sizes = vint.decode_all(as_bytes(decompress_block(codec, source.take(source.vint()), most)))
    if len(sizes) != count or ((sizes < 0) | (sizes > MAX_RECORD_BYTES)).any():
        raise DataError(f"its lengths are not those of {count:,} records")
    offsets = offsets_for(sizes)
    # A block ends with the record that fills it, which may be of the largest size.
    if (total := int(offsets[-1])) > 2 * MAX_RECORD_BYTES:
        raise DataError(f"its {total:,} bytes are over the limit of {2 * MAX_RECORD_BYTES:,}")
    data = as_bytes(decompress_block(codec, source.take(source.vint()), total))
    if len(data) != total:
        raise DataError(f"a buffer holds {len(data):,} bytes instead of {total:,}")
    return deserialize(writable, Spans(data, offsets[:-1], offsets[1:])), offsets
