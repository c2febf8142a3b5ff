"""The bytes of one input file, for the readers of every format."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from io import RawIOBase
from typing import BinaryIO, NamedTuple, cast

import numpy as np

from streaming.formats import stores
from streaming.formats.codecs import codec_for, decompress
from streaming.job.errors import DataError
from streaming.job.settings import Codec
from streaming.job.splits import InputFile, Piece
from streaming.records.arrays import Bytes
from streaming.records.lines import cut_between_lines

# An offset past the end of any file.
ENDLESS = 1 << 62

_UTF8_MARK = b"\xef\xbb\xbf"
_WIDE_MARKS = {  # UTF-32 comes first: one of its marks starts like one of UTF-16's
    b"\xff\xfe\0\0": "UTF-32",
    b"\0\0\xfe\xff": "UTF-32",
    b"\xff\xfe": "UTF-16",
    b"\xfe\xff": "UTF-16",
}


def codec_of(file: InputFile) -> Codec | None:
    return None if file.unpacked else codec_for(file.location)


class Source(NamedTuple):
    """An open file. Bytes added to it since it was listed are left out."""

    file: InputFile
    stream: BinaryIO
    block_bytes: int

    def read(self, start: int, stop: int) -> Bytes:
        """The bytes as stored, in a fresh buffer. Short only at the end of the file."""
        data = np.empty(max(0, min(stop, self.file.size) - start), np.uint8)
        filled = 0
        while filled < len(data):
            with stores.failures(f"read {self.file.name} at byte {start + filled:,}"):
                self.stream.seek(start + filled)
                count = cast(RawIOBase, self.stream).readinto(data[filled:].data)
            if not count:
                raise _shrunk(self.file, start + filled)
            filled += count
        return data

    def chunks(self, start: int = 0, stop: int = ENDLESS) -> Iterator[Bytes]:
        """The content, a block at a time. A compressed file can only be read whole."""
        stored = self._stored(start, min(stop, self.file.size))
        codec = codec_of(self.file)
        return decompress(codec, stored, self.block_bytes) if codec else stored

    def _stored(self, start: int, stop: int) -> Iterator[Bytes]:
        block = self.block_bytes
        if stores.is_local(self.file.read_from):
            while start < stop:
                data = self.read(start, min(start + block, stop))
                # Reading a few bytes twice is cheaper than mending the line that a cut would split.
                size = cut_between_lines(data) if start + block < stop else len(data)
                yield data[:size]
                start += size
            return
        step = block * max(1, stores.REMOTE_READ_BYTES // block)
        for offset in range(start, stop, step):
            data = self.read(offset, min(offset + step, stop))
            for at in range(0, len(data), block):
                yield data[at : at + block]

    def text(self, start: int = 0, stop: int = ENDLESS) -> tuple[int, Iterator[Bytes]]:
        """Where the text starts, which is after any byte order mark, and its chunks."""
        chunks = self.chunks(start, stop)
        if start:
            return start, chunks
        head = np.empty(0, np.uint8)
        while len(head) < 4 and (chunk := next(chunks, None)) is not None:
            head = np.concatenate((head, chunk)) if len(head) else chunk
        magic = head[:4].tobytes()
        for mark, encoding in _WIDE_MARKS.items():
            if magic.startswith(mark):
                raise DataError(
                    f"it starts with a {encoding} byte order mark, and text is read byte by byte; "
                    f"convert it first: iconv -f {encoding} -t UTF-8"
                )
        skipped = len(_UTF8_MARK) if magic.startswith(_UTF8_MARK) else 0
        return skipped, _prepended([head[skipped:]], chunks)

    def end_of(self, piece: Piece) -> int:
        """Where a piece ends in the content. A compressed file's length is not known."""
        return ENDLESS if codec_of(self.file) else piece.end

    def is_sequence_file(self) -> bool:
        return self.read(0, 3).tobytes() == b"SEQ"


@contextmanager
def opened(file: InputFile, block_bytes: int) -> Iterator[Source]:
    """Every failure within the block comes out with the file's name."""
    try:
        with (
            stores.failures(f"read {file.name}"),
            stores.open_input(file.read_from) as stream,
        ):
            if (size := stream.seek(0, os.SEEK_END)) < file.size:
                raise _shrunk(file, size)
            stream.seek(0)
            yield Source(file, stream, block_bytes)
    except DataError as error:
        raise DataError(f"{file.name}: {error}") from error


def _shrunk(file: InputFile, size: int) -> DataError:
    return DataError(
        f"it had {file.size:,} bytes when the job began and now ends at byte {size:,}; "
        "run the job when nothing is writing to it"
    )


def _prepended(first: list[Bytes], rest: Iterator[Bytes]) -> Iterator[Bytes]:
    yield first.pop()  # unlike `chain`, this lets go of the block
    yield from rest
