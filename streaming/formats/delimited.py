"""Records that end at a delimiter of the user's choice. Pieces own them as they own lines."""

from collections.abc import Iterator
from functools import partial

import numpy as np

from streaming.formats import marks
from streaming.formats.source import Source
from streaming.job.splits import Piece
from streaming.records.arrays import Bytes, Spans
from streaming.records.batch import TEXT, Column, Pairs, long_column


def read_delimited(
    source: Source, piece: Piece, delimiter: bytes, max_line: int | None
) -> Iterator[Pairs]:
    """Each record's offset and text."""
    end, before = source.end_of(piece), len(delimiter) - 1
    if piece.start and not marks.occurs(
        source, delimiter, max(0, piece.start - before), end - before
    ):
        return
    resumed = marks.resume_point(source, [delimiter], piece.start)
    text_start, chunks = source.text(resumed)
    stop = max(end, text_start) + 1
    for offset, records in marks.cut(chunks, text_start, stop, partial(_cut, delimiter)):
        starts = records.starts + offset
        starts[starts == text_start] = resumed  # a byte order mark is part of the first record
        owned = (starts <= end) & (starts > (piece.start or -1))
        if max_line is not None:
            ends = np.minimum(records.ends + len(delimiter), len(records.data))
            owned &= ends - records.starts < max_line
        if owned.any():
            yield Pairs(long_column(starts[owned]), Column(TEXT, records.pick(owned).gather()))


def _cut(delimiter: bytes, data: Bytes, last: bool) -> tuple[Spans, int]:
    ends = marks.find_all(data, delimiter)
    if (np.diff(ends) < len(delimiter)).any():
        ends = ends[marks.follow(np.searchsorted(ends, ends + len(delimiter)))]
    starts = np.append(0, ends + len(delimiter))
    if last and starts[-1] < len(data):
        return Spans(data, starts, np.append(ends, len(data))), len(data)
    return Spans(data, starts[:-1], ends), int(starts[-1])
