"""Lines of a file.

A piece owns the lines that start after its start and no later than its end; the first piece
also owns the line at 0. So both bounds move on to the next line start, and what lies between is
read as it is. Cut at 3, `ab\\ncd\\nef\\n` gives `ab\\ncd\\n` and `ef\\n`.
"""

import re
from collections.abc import Iterator

import numpy as np

from streaming.formats.source import ENDLESS, Source, codec_of
from streaming.job.splits import Piece
from streaming.records import lines
from streaming.records.arrays import Bytes, take
from streaming.records.batch import Column, FileLines, Pairs

_LINE_END = re.compile(rb"\r\n?|\n")


def read_lines(source: Source, piece: Piece, max_line: int | None) -> Iterator[FileLines | Pairs]:
    """Lines of `max_line` bytes or more, counting their ends, are left out."""
    start, stop = _bounds(source, piece)
    offset, chunks = source.text(start, stop)
    first_key = 0 if offset != start else None
    read_up_to = offset

    def counted() -> Iterator[Bytes]:
        nonlocal read_up_to
        for chunk in chunks:
            read_up_to += len(chunk)
            yield chunk

    for data in lines.whole_lines(counted()):
        batch = FileLines(data, offset, first_key)
        if max_line is None:
            yield batch
        elif len(short := _shorter_than(max_line, batch, read_up_to - offset)):
            yield short
        offset, first_key = offset + len(data), None


def all_lines(source: Source) -> Iterator[FileLines]:
    for batch in read_lines(source, Piece(source.file, 0, source.file.size), None):
        assert isinstance(batch, FileLines)
        yield batch


def _bounds(source: Source, piece: Piece) -> tuple[int, int]:
    if codec_of(source.file):
        return 0, ENDLESS
    start = 0
    if piece.start or piece.follows_empty_line:
        start = _next_line_start(source, piece.start, piece.end)
    if start > piece.end:
        return start, start
    return start, _next_line_start(source, piece.end, source.file.size)


def _next_line_start(source: Source, offset: int, limit: int) -> int:
    """The first line start after `offset`. If none comes by `limit`, some offset past that."""
    step = 1 << 10
    while offset < min(limit, source.file.size):
        # One byte more, to tell a CR in last place from a CRLF.
        found = _LINE_END.search(source.read(offset, offset + step + 1).data)
        if found and found.start() < step:
            return offset + found.end()
        offset, step = offset + step, min(4 * step, 1 << 20)
    return limit + 1


def _shorter_than(max_line: int, batch: FileLines, real_bytes: int) -> FileLines | Pairs:
    """An LF past `real_bytes` was not in the file, so it does not count."""
    starts = lines.line_spans(batch.data).starts
    short = np.diff(starts, append=min(len(batch.data), real_bytes)) < max_line
    if short.all():
        return batch
    pairs, rows = batch.pairs(), np.flatnonzero(short)
    keys, values = (Column(c.writable, take(c.strings, rows)) for c in (pairs.keys, pairs.values))
    return Pairs(keys, values)
