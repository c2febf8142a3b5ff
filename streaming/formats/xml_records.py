"""Records that run from a begin mark through the next end mark. Nothing is parsed as XML.

The records are those found by reading the whole file from its start, wherever it is split.
A piece owns those whose first byte it holds.
"""

from collections.abc import Iterator
from functools import partial

import numpy as np

from streaming.formats import marks
from streaming.formats.source import Source
from streaming.job.splits import Piece
from streaming.records.arrays import Bytes, Spans
from streaming.records.batch import TEXT, Column, Pairs, long_column


def read_xml(source: Source, piece: Piece, begin: bytes, end: bytes) -> Iterator[Pairs]:
    """Each record's offset and text."""
    stop = source.end_of(piece)
    if piece.start and not marks.occurs(source, begin, piece.start, stop):
        return
    start, chunks = source.text(marks.resume_point(source, [begin, end], piece.start))
    for offset, records in marks.cut(chunks, start, stop, partial(_cut, begin, end)):
        starts = records.starts + offset
        owned = (piece.start <= starts) & (starts < stop)
        if owned.any():
            yield Pairs(long_column(starts[owned]), Column(TEXT, records.pick(owned).gather()))


def _cut(begin: bytes, end: bytes, data: Bytes, last: bool) -> tuple[Spans, int]:
    starts, closings = marks.find_all(data, begin), marks.find_all(data, end)
    unfinished = len(data) + 1
    ends = np.append(closings + len(end), unfinished)
    ends = ends[np.searchsorted(closings, starts + len(begin))]
    records = Spans(data, starts, ends).pick(marks.follow(np.searchsorted(starts, ends)))
    if len(starts) and records.ends[-1] == unfinished:
        return records.pick(slice(-1)), int(records.starts[-1])
    # The last few bytes may be the start of a begin mark.
    return records, max(int(records.ends.max(initial=0)), len(data) - len(begin) + 1)
