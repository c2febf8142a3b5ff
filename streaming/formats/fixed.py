"""Records of one length. A piece owns those whose first byte it holds."""

from collections.abc import Iterator

import numpy as np

from streaming.formats import marks
from streaming.formats.source import Source
from streaming.job.errors import DataError
from streaming.job.splits import Piece
from streaming.records.arrays import Bytes, Spans, from_offsets
from streaming.records.batch import BYTES, Column, Pairs, long_column


def read_fixed(source: Source, piece: Piece, length: int) -> Iterator[Pairs]:
    """Each record's offset and bytes."""
    start, stop = (bound + -bound % length for bound in (piece.start, source.end_of(piece)))

    def cutter(data: Bytes, last: bool) -> tuple[Spans, int]:
        offsets = np.arange(0, len(data) + 1, length)
        ends = np.append(offsets[1:], len(data)) if last and len(data) % length else offsets[1:]
        return Spans(data, offsets[: len(ends)], ends), int(offsets[-1])

    for offset, (data, starts, ends) in marks.cut(source.chunks(start, stop), start, stop, cutter):
        if len(starts) == 0:
            continue
        if (size := ends[-1] - starts[-1]) < length:
            raise DataError(
                f"the last record, at byte {offset + starts[-1]:,}, has {size:,} of {length:,} "
                "bytes; check the file and fixedlengthinputformat.record.length"
            )
        records = from_offsets(data, np.append(0, ends))
        yield Pairs(long_column(starts + offset), Column(BYTES, records))
