"""Byte strings that follow their length, a big-endian 32-bit integer."""

import struct

import numpy as np

from streaming.job.errors import DataError
from streaming.job.limits import MAX_RECORD_BYTES
from streaming.records.arrays import Bytes, Ints, Strings, from_rows, join, spans

# Read as unsigned, a negative length is merely too large, and needs no test of its own.
LENGTH = struct.Struct(">I")


class BadFrame(DataError):
    """A fault at `position` in a buffer. The buffer's owner knows where that is in the stream."""

    def __init__(self, problem: str, position: int = 0) -> None:
        super().__init__(problem)
        self.position = position


def bad_length(length: int, position: int) -> BadFrame:
    """The error for a length, read as `LENGTH`, that is above `MAX_RECORD_BYTES`."""
    if length >> 31:
        return BadFrame(f"a length of {length - (1 << 32):,} is negative", position)
    problem = f"a length of {length:,} is over the limit of {MAX_RECORD_BYTES:,} bytes"
    return BadFrame(problem, position)


def int32s(numbers: Ints) -> Strings:
    return from_rows(numbers.astype(">i4"))


def int32s_at(data: Bytes, starts: Ints) -> Ints:
    """Each of `starts` must have four bytes left."""
    at_every_byte = np.ndarray(max(len(data) - 3, 0), ">i4", data, strides=(1,))
    return at_every_byte[starts].astype(np.int64)


def prefixed(strings: Strings, *heads: bytes) -> Strings:
    """For each string: `heads`, its length, and itself."""
    return join(*heads, int32s(spans(strings).sizes), strings)


def walk(data: bytes, position: int, header: int = 4) -> list[int]:
    """The bounds of the whole frames from `position`: where each starts, then the last one's end.

    A frame is `header` bytes that begin with a length, then that many bytes. Each length tells
    where the next is, so this cannot be done on arrays; the loop does nothing else.
    """
    bounds: list[int] = []
    note, length_at = bounds.append, LENGTH.unpack_from
    try:
        while True:
            note(position)
            position += length_at(data, position)[0] + header
    except struct.error:
        return bounds if position <= len(data) else bounds[:-1]
