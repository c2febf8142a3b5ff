"""From a record's number in its split to a place that the user can look up."""

from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from streaming.formats.readers import holds_sequence, read_by_offset, read_stored, text_pairs
from streaming.formats.source import Source, opened
from streaming.formats.text import all_lines
from streaming.job.errors import DataError
from streaming.job.settings import InputFormat, InputSettings
from streaming.job.splits import Piece, Split
from streaming.records.batch import Batch, Pairs
from streaming.records.lines import line_spans

_BLOCK_BYTES = 1 << 20


class Place(NamedTuple):
    where: str  # `n.txt:7421`, `data.seq: record 12` (both from 1), or `big.xml: byte 4096`
    text: bytes


class _Search:
    """Picks records by number out of the batches of one piece after another."""

    def __init__(self, indexes: Sequence[int]) -> None:
        self.wanted = deque(indexes)
        self.seen = 0

    def within(self, batches: Iterable[Batch]) -> Iterator[tuple[int, Pairs]]:
        """Each wanted record, with its number among `batches`."""
        first = self.seen
        for batch in batches:
            start, self.seen = self.seen, self.seen + len(batch)
            if self.wanted[0] < self.seen:
                pairs = batch.pairs()
                while self.wanted and self.wanted[0] < self.seen:
                    index = self.wanted.popleft()
                    yield index - first, pairs.slice(index - start, index - start + 1)
            if not self.wanted:
                return


def locate(split: Split, settings: InputSettings, indexes: Sequence[int]) -> list[Place]:
    """`indexes` ascend, and count from 0 the records that `read_split` gives."""
    search = _Search(indexes)
    places: list[Place] = []
    for piece in split.pieces:
        if search.wanted:
            with opened(piece.file, _BLOCK_BYTES) as source:
                if holds_sequence(source, settings):
                    places += _by_number(source, piece, search)
                else:
                    places += _by_offset(source, piece, settings, search)
    if search.wanted:
        raise DataError(f"{split} has fewer records than before; it changed while the job ran")
    return places


def _by_number(source: Source, piece: Piece, search: _Search) -> Iterator[Place]:
    found = [(n, text_pairs(record)) for n, record in search.within(read_stored(source, piece))]
    earlier = 0
    if found and piece.start:
        earlier = sum(map(len, read_stored(source, Piece(piece.file, 0, piece.start))))
    for number, record in found:
        text = record.keys.strings[0].as_py() + b"\t" + record.values.strings[0].as_py()
        yield Place(f"{piece.file.name}: record {earlier + number + 1}", text)


def _by_offset(
    source: Source, piece: Piece, settings: InputSettings, search: _Search
) -> Iterator[Place]:
    found = [record for _, record in search.within(read_by_offset(source, piece, settings))]
    offsets = [int.from_bytes(record.keys.strings[0].as_py()) for record in found]
    if settings.format in (InputFormat.XML, InputFormat.FIXED_LENGTH):
        suffixes = [f": byte {offset}" for offset in offsets]
    else:
        suffixes = [f":{number}" for number in _line_numbers(source, offsets)]
    for suffix, record in zip(suffixes, found, strict=True):
        yield Place(piece.file.name + suffix, record.values.strings[0].as_py())


def _line_numbers(source: Source, offsets: Sequence[int]) -> Iterator[int]:
    """The line of the file that each offset is on, as an editor would count."""
    wanted, earlier = deque(offsets), 0
    batches = all_lines(source)
    while wanted and (batch := next(batches, None)) is not None:
        end = batch.offset + len(batch.data)
        if wanted[0] < end:
            later_starts = line_spans(batch.data).starts[1:] + batch.offset
            while wanted and wanted[0] < end:
                yield earlier + 1 + int(np.searchsorted(later_starts, wanted.popleft(), "right"))
        earlier += len(batch)
