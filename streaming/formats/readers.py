"""The records of a split, in any input format."""

from collections.abc import Generator, Iterator

from streaming.formats.delimited import read_delimited
from streaming.formats.fixed import read_fixed
from streaming.formats.source import Source, opened
from streaming.formats.text import read_lines
from streaming.formats.xml_records import read_xml
from streaming.formats.xml_regex import read_xml_regex
from streaming.job.settings import InputFormat, InputSettings
from streaming.job.splits import Piece, Split
from streaming.records import writables
from streaming.records.arrays import flat, join, repeated
from streaming.records.batch import TEXT, Batch, Column, FileLines, Lines, Pairs


def read_split(
    split: Split, settings: InputSettings, block_bytes: int
) -> Generator[Batch, None, None]:
    """Batches of about `block_bytes`, each in memory of its own. Closing closes the file."""
    for piece in split.pieces:
        with opened(piece.file, block_bytes) as source:
            if holds_sequence(source, settings):
                batches = read_stored(source, piece)
                as_text = settings.format is InputFormat.SEQUENCE_AS_TEXT
                yield from map(text_pairs, batches) if as_text else batches
            else:
                for batch in read_by_offset(source, piece, settings):
                    yield _keyed(batch, settings)


def holds_sequence(source: Source, settings: InputSettings) -> bool:
    if settings.format is InputFormat.AUTO:
        return not source.file.unpacked and source.is_sequence_file()
    return settings.format in (InputFormat.SEQUENCE, InputFormat.SEQUENCE_AS_TEXT)


def read_stored(source: Source, piece: Piece) -> Iterator[Pairs]:
    """A SequenceFile's keys and values."""
    from streaming.formats.sequencefile import read_sequence

    source.stream.seek(0)
    return read_sequence(source.stream, piece.start, piece.end, source.block_bytes)


def text_pairs(pairs: Pairs) -> Pairs:
    keys, values = (
        Column(TEXT, writables.repair_utf8(writables.text_form(column)))
        for column in (pairs.keys, pairs.values)
    )
    return Pairs(keys, values)


def read_by_offset(
    source: Source, piece: Piece, settings: InputSettings
) -> Iterator[FileLines | Pairs]:
    """Any format but SequenceFile, with each record whole as the value and its offset as key."""
    if settings.format is InputFormat.FIXED_LENGTH:
        return read_fixed(source, piece, settings.record_length)
    if settings.format is InputFormat.XML:
        if settings.xml_regex:
            return read_xml_regex(source, settings.xml_begin, settings.xml_end)
        return read_xml(source, piece, settings.xml_begin, settings.xml_end)
    if settings.delimiter and settings.format not in (InputFormat.KEY_VALUE, InputFormat.NLINE):
        return read_delimited(source, piece, settings.delimiter, settings.max_line)
    return read_lines(source, piece, settings.max_line)


def _keyed(batch: FileLines | Pairs, settings: InputSettings) -> Batch:
    if settings.format is InputFormat.KEY_VALUE:
        data = (
            batch.plain if isinstance(batch, FileLines) else flat(join(batch.values.strings, b"\n"))
        )
        return Lines(data, settings.key_value_separator)
    if settings.format is InputFormat.XML:
        return Pairs(batch.pairs().values, Column(TEXT, repeated(b"", len(batch))))
    return batch
