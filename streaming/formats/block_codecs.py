"""Snappy and LZ4 in Hadoop's framing, which is not that of the standard tools.

stream  block*
block   int32 uncompressed length, then chunks until that many bytes have come out
chunk   int32 compressed length, then one raw Snappy or LZ4 block
"""

from collections.abc import Iterator

import pyarrow as pa

from streaming.formats.cursor import Cursor
from streaming.job.errors import DataError
from streaming.job.limits import MAX_RECORD_BYTES
from streaming.job.settings import Codec

# Hadoop reads a chunk into 256 KiB, and Snappy may grow its input by a sixth and 32 bytes.
CHUNK_BYTES = 218_422

# At best, three bytes of Snappy copy 64, and one more byte of LZ4 copies 255 more.
_SNAPPY_RATIO, _LZ4_RATIO = 22, 255


class BlockCompressor:
    def __init__(self, codec: Codec) -> None:
        self._raw = pa.Codec("snappy" if codec is Codec.SNAPPY else "lz4_raw")
        self._empty = True

    def compress(self, data: bytes | memoryview) -> bytes:
        parts = []
        for start in range(0, len(data), CHUNK_BYTES):
            plain = data[start : start + CHUNK_BYTES]
            packed = self._raw.compress(plain)
            parts += [len(plain).to_bytes(4), len(packed).to_bytes(4), packed]
            self._empty = False
        return b"".join(parts)

    def flush(self) -> bytes:
        return bytes(4) if self._empty else b""


def expand(codec: Codec, source: Cursor) -> Iterator[bytes]:
    expand_chunk = _snappy if codec is Codec.SNAPPY else _lz4
    while not source.at_end():
        left = source.int32()
        if left < 0:
            raise DataError("a block has a negative length")
        while left:
            plain = expand_chunk(source.take(source.int32()), min(left, MAX_RECORD_BYTES))
            left -= len(plain)
            yield plain


def _snappy(chunk: memoryview, most: int) -> bytes:
    size = 0
    for place, digit in enumerate(chunk[:5]):  # a chunk opens with its size, in base 128
        size |= (digit & 0x7F) << 7 * place
        if digit < 0x80:
            break
    if size > min(most, _SNAPPY_RATIO * len(chunk)):
        raise DataError("a chunk claims more bytes than it can hold")
    try:
        plain: bytes = pa.decompress(chunk, size, "snappy", asbytes=True)
    except (OSError, pa.ArrowInvalid):
        raise DataError("a chunk is corrupt") from None
    return plain


def _lz4(chunk: memoryview, most: int) -> bytes:
    # Arrow must be told the exact size, which only decompressing reveals.
    from lz4 import block  # type: ignore[import-untyped, unused-ignore]

    try:
        plain: bytes = block.decompress(chunk, min(most, _LZ4_RATIO * len(chunk)))
    except block.LZ4BlockError:
        raise DataError("a chunk is corrupt") from None
    return plain
