"""Hadoop's compression codecs. Each library is imported on first use, and releases the GIL."""

import sys
from collections.abc import Callable, Iterable, Iterator
from functools import cache, partial
from typing import Any, NamedTuple

from streaming.formats import block_codecs
from streaming.formats.cursor import Cursor
from streaming.job.errors import DataError
from streaming.job.settings import Codec
from streaming.records.arrays import Bytes, as_bytes

Buffer = Bytes | bytes | memoryview

_BLOCK_FRAMED = (Codec.SNAPPY, Codec.LZ4)

# A decompressor copies the input that it has not used yet, so it is given little at a time.
_FEED_BYTES = 1 << 16
_STEP_BYTES = 1 << 20


def codec_for(name: str) -> Codec | None:
    """The codec that a file name's suffix stands for, in any letter case."""
    return next((codec for codec in Codec if name.lower().endswith(codec.value)), None)


def decompress(codec: Codec, chunks: Iterable[Bytes], block_bytes: int) -> Iterator[Bytes]:
    """All the streams in a file, in pieces of at most `block_bytes`, none of them empty."""
    source = Cursor(chunks)
    held: list[memoryview] = []
    room = block_bytes
    for plain in _expand(codec, source, block_bytes):
        piece = memoryview(plain)
        while len(piece) >= room:
            yield as_bytes(b"".join([*held, piece[:room]]))
            held, piece, room = [], piece[room:], block_bytes
        if piece:
            held.append(piece)
            room -= len(piece)
    if held:
        yield as_bytes(b"".join(held))


def decompress_block(codec: Codec, data: Buffer, limit: int = sys.maxsize) -> bytes:
    """Raises DataError as soon as more than `limit` bytes have come out."""
    if codec not in _BLOCK_FRAMED and len(data) <= _FEED_BYTES:
        # One small, sound stream is the usual case, and may come once for each record.
        library = _library(codec)
        decompressor = library.new_decompressor()
        try:
            plain: bytes = decompressor.decompress(data, _STEP_BYTES)
        except library.error:
            pass  # the general path says what is wrong
        else:
            if decompressor.eof and not decompressor.unused_data and len(plain) <= limit:
                return plain
    pieces, size = [], 0
    for piece in _expand(codec, Cursor([data]), _STEP_BYTES):
        pieces.append(piece)
        size += len(piece)
        if size > limit:
            raise DataError(f"{codec.name.lower()} data expands to more than {limit:,} bytes")
    return b"".join(pieces)


def compress_block(codec: Codec, data: Buffer) -> bytes:
    """One complete stream."""
    compressor = _new_compressor(codec)
    packed: bytes = compressor.compress(data) + compressor.flush()
    return packed


class Compressor:
    """Passes one compressed stream to `write`. Its bytes do not depend on how the input is cut."""

    def __init__(self, codec: Codec, write: Callable[[bytes], object]) -> None:
        self._compressor = _new_compressor(codec)
        self._write = write
        self._held = bytearray()

    def write(self, data: Buffer) -> None:
        self._held += as_bytes(data).data
        step = block_codecs.CHUNK_BYTES
        whole = len(self._held) - len(self._held) % step
        with memoryview(self._held) as held:
            for start in range(0, whole, step):
                self._write(self._compressor.compress(held[start : start + step]))
        del self._held[:whole]

    def finish(self) -> None:
        self._write(self._compressor.compress(bytes(self._held)) + self._compressor.flush())


class _Library(NamedTuple):
    new_compressor: Callable[[], Any]
    new_decompressor: Callable[[], Any]
    error: Any  # an exception class


@cache
def _library(codec: Codec) -> _Library:
    if codec is Codec.BZIP2:
        import bz2

        return _Library(bz2.BZ2Compressor, bz2.BZ2Decompressor, OSError)
    if codec is Codec.ZSTD:
        if sys.version_info >= (3, 14):
            from compression import zstd
        else:
            from backports import zstd

        checked = partial(zstd.ZstdCompressor, options={zstd.CompressionParameter.checksum_flag: 1})
        return _Library(checked, zstd.ZstdDecompressor, zstd.ZstdError)
    from zlib_ng import zlib_ng

    wbits = 31 if codec is Codec.GZIP else 15  # 16 more selects a gzip header, with no time stamp
    new_compressor = partial(zlib_ng.compressobj, wbits=wbits)
    return _Library(new_compressor, partial(zlib_ng.decompressobj, wbits), zlib_ng.error)


def _new_compressor(codec: Codec) -> Any:
    if codec in _BLOCK_FRAMED:
        return block_codecs.BlockCompressor(codec)
    return _library(codec).new_compressor()


def _expand(codec: Codec, source: Cursor, step: int) -> Iterator[bytes]:
    try:
        if codec in _BLOCK_FRAMED:
            yield from block_codecs.expand(codec, source)
        elif codec is Codec.GZIP and source.at_end():
            raise DataError("it is empty, and even an empty gzip file has a header")
        else:
            while not source.at_end():
                yield from _expand_stream(_library(codec), source, step)
    except DataError as error:
        name = codec.name.lower()
        raise DataError(f"not valid {name} data near byte {source.offset:,}: {error}") from None


def _expand_stream(library: _Library, source: Cursor, step: int) -> Iterator[bytes]:
    """Leaves `source` just after the stream's last byte."""
    decompressor, start = library.new_decompressor(), source.offset
    while True:
        fed = source.peek(1)[:_FEED_BYTES]
        if not fed:
            raise DataError(f"it is cut short, in the stream that starts at byte {start:,}")
        data: Buffer = fed
        while True:
            try:
                plain = decompressor.decompress(data, step)
            except library.error as error:
                if start and start == source.offset:
                    raise DataError(
                        f"what follows the last sound stream is not one ({error})"
                    ) from None
                raise DataError(f"it is corrupt ({error})") from None
            yield plain
            if decompressor.eof:
                source.take(len(fed) - len(decompressor.unused_data))
                return
            data = getattr(decompressor, "unconsumed_tail", b"")  # only zlib hands input back
            if not data and len(plain) < step and getattr(decompressor, "needs_input", True):
                break
        source.take(len(fed))
