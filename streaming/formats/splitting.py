"""From files to the input of each map task."""

import os
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice, pairwise
from pathlib import Path

from streaming.formats import stores
from streaming.formats.readers import holds_sequence
from streaming.formats.source import codec_of, opened
from streaming.formats.text import all_lines
from streaming.formats.xml_regex import compile_mark
from streaming.job.errors import UsageError
from streaming.job.limits import MAX_RECORD_BYTES, MAX_SPLITS
from streaming.job.settings import InputFormat, InputSettings
from streaming.job.splits import InputFile, Piece, Split
from streaming.records.lines import line_spans

# Hadoop lets a file's last split grow by a tenth rather than leave a sliver.
_SLOP = 1.1
_BLOCK_BYTES = 1 << 20


def plan_splits(
    files: Sequence[InputFile], settings: InputSettings, scratch: Path | None
) -> list[Split]:
    """The splits in input order.

    A compressed file that has to be cut is unpacked into `scratch`. Without one, it stays whole.
    """
    _check(settings)
    if settings.format is InputFormat.NLINE:
        packed = [file for file in files if codec_of(file)]
        if packed and scratch is None:
            raise UsageError(
                f"NLineInputFormat cannot cut the compressed file {packed[0].name} for tasks on "
                "other machines; decompress it first"
            )
        files = _with_unpacked(files, packed, scratch) if scratch else files
        pieces = (piece for file in files for piece in _by_lines(file, settings.lines_per_map))
        return _bounded(Split((piece,)) for piece in pieces)
    splits = _by_size(files, settings)
    if scratch and len(splits) < (settings.maps or 1) and _has_cuts(settings):
        size = _split_size(files, settings)
        large = [f for f in files if f.size > _SLOP * size and _is_packed(f, settings)]
        return _by_size(_with_unpacked(files, large, scratch), settings)
    return splits


def _check(settings: InputSettings) -> None:
    if settings.format is InputFormat.NLINE and settings.lines_per_map < 1:
        raise UsageError("mapreduce.input.lineinputformat.linespermap must be 1 or more")
    if settings.format is InputFormat.FIXED_LENGTH and not (
        0 < settings.record_length <= MAX_RECORD_BYTES
    ):
        raise UsageError(
            "FixedLengthInputFormat needs -D fixedlengthinputformat.record.length=N, "
            f"from 1 to {MAX_RECORD_BYTES:,}"
        )
    if settings.format is InputFormat.XML:
        for mark in (settings.xml_begin, settings.xml_end):
            if not mark:
                raise UsageError("StreamXmlRecordReader needs both marks: begin=<a>,end=</a>")
            if settings.xml_regex:
                compile_mark(mark)


def _bounded(splits: Iterable[Split]) -> list[Split]:
    listed = list(islice(splits, MAX_SPLITS + 1))
    if len(listed) > MAX_SPLITS:
        raise UsageError(
            f"the job would have over {MAX_SPLITS:,} map tasks; ask for fewer maps, larger splits "
            "or more lines per map"
        )
    return listed


def _has_cuts(settings: InputSettings) -> bool:
    """False if only reading from a file's start can tell where its records are."""
    return settings.format is not InputFormat.XML or not (
        settings.xml_regex or settings.xml_begin == settings.xml_end
    )


def _is_packed(file: InputFile, settings: InputSettings) -> bool:
    """A SequenceFile is compressed inside, whatever its name says."""
    if not codec_of(file):
        return False
    if settings.format not in (
        InputFormat.AUTO,
        InputFormat.SEQUENCE,
        InputFormat.SEQUENCE_AS_TEXT,
    ):
        return True
    with opened(file, _BLOCK_BYTES) as source:
        return not holds_sequence(source, settings)


def _split_size(files: Sequence[InputFile], settings: InputSettings) -> int:
    total, maps = sum(file.size for file in files), settings.maps or 1
    if settings.format is InputFormat.COMBINE:
        size = -(-total // maps) if maps > 1 else total + 1
    else:
        size = min(total // maps, settings.block_size)
    return max(settings.min_split, 1, min(size, settings.max_split or size))


def _by_size(files: Sequence[InputFile], settings: InputSettings) -> list[Split]:
    size = _split_size(files, settings)
    pieces = (piece for file in files for piece in _cut(file, size, settings))
    if settings.format is InputFormat.COMBINE:
        return _bounded(_combined(pieces, size))
    return _bounded(Split((piece,)) for piece in pieces)


def _cut(file: InputFile, size: int, settings: InputSettings) -> Iterator[Piece]:
    start = 0
    if file.size > size and _has_cuts(settings) and not _is_packed(file, settings):
        while (file.size - start) / size > _SLOP:
            yield Piece(file, start, size)
            start += size
    yield Piece(file, start, file.size - start)


def _combined(pieces: Iterable[Piece], size: int) -> Iterator[Split]:
    """As in Hadoop, a split is closed by the piece that brings it up to `size`."""
    held: list[Piece] = []
    length = 0
    for piece in pieces:
        held.append(piece)
        length += piece.length
        if length >= size:
            yield Split(tuple(held))
            held, length = [], 0
    if held:
        yield Split(tuple(held))


def _by_lines(file: InputFile, lines_per_map: int) -> Iterator[Piece]:
    """Bounds lie one byte before a line, since a piece owns the line that starts at its end."""
    for start, stop in pairwise(_every_nth_line(file, lines_per_map)):
        bound = max(0, start - 1)
        yield Piece(file, bound, stop - 1 - bound, follows_empty_line=start == 1)


def _every_nth_line(file: InputFile, n: int) -> Iterator[int]:
    """Where lines 0, n, 2n... start, and then the end of the file."""
    seen = 0
    with opened(file, _BLOCK_BYTES) as source:
        for batch in all_lines(source):
            starts = line_spans(batch.data).starts + batch.offset
            if seen == 0:
                starts[0] = 0  # before any byte order mark
            yield from starts[-seen % n :: n].tolist()
            seen += len(starts)
    yield file.size


def _with_unpacked(
    files: Sequence[InputFile], chosen: Iterable[InputFile], scratch: Path
) -> list[InputFile]:
    copies = {file: _unpack(file, scratch) for file in dict.fromkeys(chosen)}
    return [copies.get(file, file) for file in files]


def _unpack(file: InputFile, scratch: Path) -> InputFile:
    action = f"unpack {file.name} into {scratch}"
    with opened(file, _BLOCK_BYTES) as source, stores.failures(action):
        descriptor, path = tempfile.mkstemp(prefix="unpacked-", dir=scratch)
        with open(descriptor, "wb") as copy:
            size = sum(copy.write(chunk.data) for chunk in source.chunks())
    return file._replace(size=size, unpacked=os.path.abspath(path))
