"""The start of some of a job's input files, and ways to split that.

A sample is made of pieces of the real files, so programs see the real names, and a failure
names the real line.
"""

import re
import tempfile
from collections import defaultdict
from collections.abc import Sequence
from contextlib import closing
from itertools import chain, islice, pairwise, zip_longest
from pathlib import Path
from typing import NamedTuple, TypeVar

import numpy as np

from streaming.formats import stores
from streaming.formats.listing import list_inputs
from streaming.formats.readers import holds_sequence, read_by_offset, read_split
from streaming.formats.source import Source, codec_of, opened
from streaming.formats.splitting import plan_splits
from streaming.job.errors import UsageError
from streaming.job.settings import InputFormat, InputSettings
from streaming.job.sizes import counted, format_size
from streaming.job.splits import InputFile, Piece, Split
from streaming.records.arrays import flat

T = TypeVar("T")

# A check is about a dozen jobs, and each starts a mapper for every file.
SAMPLE_BYTES = 2 << 20
SAMPLE_FILES = 24
_BLOCK_BYTES = 64 << 10


class Sample(NamedTuple):
    splits: tuple[Split, ...]  # with no file cut, unless the format says where
    finer: tuple[Split, ...]  # the same records; equal to `splits` if the job never cuts them
    description: str


def take_sample(settings: InputSettings, directory: Path, scratch: Path) -> Sample:
    files = list_inputs(settings, directory, scratch)
    chosen = _choose(files)
    heads = [_head(file, SAMPLE_BYTES // len(chosen), settings, scratch) for file in chosen]
    pieces = [piece for piece, _ in heads]
    is_whole = len(chosen) == len(files) and all(whole for _, whole in heads)
    if settings.format is InputFormat.NLINE:
        by_file = [plan_splits([piece.file], settings, scratch) for piece in pieces]
        splits = finer = [s for each in by_file for s in each[: SAMPLE_FILES // len(pieces)]]
        is_whole &= len(splits) == sum(map(len, by_file))
    else:
        splits = [Split((piece,)) for piece in pieces]
        finer = [
            Split((part,))
            for file, piece in zip(chosen, pieces, strict=True)
            for part in (_cut(piece, settings) if _may_be_cut(file, settings) else [piece])
        ]
        if settings.format is InputFormat.COMBINE:
            splits = [Split(tuple(pieces))]
    if not any(_has_records(piece, settings) for piece in pieces):
        raise UsageError("the input holds no records, so there is nothing to check the job on")
    size = format_size(sum(split.length for split in splits))
    count = counted(len(files), "file")
    some = f"{len(chosen)} of " if len(chosen) < len(files) else ""
    description = (
        f"all of the input ({size} in {count})"
        if is_whole
        else f"a sample ({size} from the start of {some}{count})"
    )
    return Sample(tuple(splits), tuple(finer), description)


def _choose(files: Sequence[InputFile]) -> list[InputFile]:
    """Names that differ only in digits are of one kind. Kinds take turns, for the sake of joins."""
    kinds: defaultdict[str, list[int]] = defaultdict(list)
    for position, file in enumerate(files):
        kinds[re.sub(r"[0-9]+", "", file.location)].append(position)
    turns = chain.from_iterable(zip_longest(*map(_spread, _spread(list(kinds.values())))))
    positions = islice((position for position in turns if position is not None), SAMPLE_FILES)
    return [files[position] for position in sorted(positions)]


def _spread(items: Sequence[T]) -> Sequence[T]:
    if len(items) <= SAMPLE_FILES:
        return items
    return [items[n * (len(items) - 1) // (SAMPLE_FILES - 1)] for n in range(SAMPLE_FILES)]


def _head(
    file: InputFile, limit: int, settings: InputSettings, scratch: Path
) -> tuple[Piece, bool]:
    """The records that start within about `limit` bytes, and whether those are all."""
    with opened(file, _BLOCK_BYTES) as source:
        if holds_sequence(source, settings):
            return Piece(file, 0, min(limit, file.size)), file.size <= limit
        stop = _record_after(limit, source, settings)
        if codec_of(file):
            file = _unpacked(source, stop, scratch)
        elif stop:
            file = file._replace(size=stop)
    return Piece(file, 0, file.size), stop is None


def _record_after(limit: int, source: Source, settings: InputSettings) -> int | None:
    """Where the first record past `limit` starts. The file's very first does not count."""
    skip = 1
    for batch in read_by_offset(source, Piece(source.file, 0, source.file.size), settings):
        offsets = flat(batch.pairs().keys.strings).view(">i8")[skip:]
        if len(later := offsets[np.searchsorted(offsets, limit) :]):
            return int(later[0])
        skip = 0 if len(batch) else skip
    return None


def _unpacked(source: Source, stop: int | None, scratch: Path) -> InputFile:
    with stores.failures(f"unpack {source.file.name} into {scratch}"):
        descriptor, path = tempfile.mkstemp(prefix="sample-", dir=scratch)
        with open(descriptor, "wb") as copy:
            for chunk in source.chunks():
                copy.write(chunk.data)
                if stop and copy.tell() >= stop:
                    break
            return source.file._replace(size=stop or copy.tell(), unpacked=path)


def _may_be_cut(file: InputFile, settings: InputSettings) -> bool:
    """Would the job cut a file like this one, were it large enough?"""
    if codec_of(file) and (settings.maps or 1) > 1:
        file = file._replace(unpacked=file.location)
    halves = settings._replace(maps=None, max_split=max(1, file.size // 2))
    return len(plan_splits([file], halves, None)) > 1


def _cut(piece: Piece, settings: InputSettings) -> list[Piece]:
    """After the first record, which parts lines that go in twos or fours, and twice more."""
    bounds = sorted({0, 1, piece.length // 3, piece.length * 5 // 8, piece.length})
    parts = (Piece(piece.file, start, stop - start) for start, stop in pairwise(bounds))
    filled = [part for part in parts if _has_records(part, settings)]
    return filled if len(filled) > 1 else [piece]


def _has_records(piece: Piece, settings: InputSettings) -> bool:
    with closing(read_split(Split((piece,)), settings, _BLOCK_BYTES)) as batches:
        return any(map(len, batches))
