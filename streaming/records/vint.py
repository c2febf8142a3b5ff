"""Hadoop's variable-length integers.

A number from -112 to 127 is one signed byte. Any other is a byte that gives its sign and width,
then its magnitude (the complement, if negative) in that many bytes: 300 is `8e 01 2c`, and -113
is `87 70`.
"""

import numpy as np

from streaming.job.errors import DataError
from streaming.records.arrays import Bytes, Ints, Spans, Strings, from_rows

_POSITIVE, _NEGATIVE = -112, -120  # minus the width, these make the first byte
_WIDTH_STEPS = 1 << np.arange(8, 64, 8)
_CUT_SHORT = "the data ends inside a variable-length integer"

SIZES = bytes(1 + 8 - first % 8 if 0x80 <= first < 0x90 else 1 for first in range(256))
"""The size of a whole vint, by its first byte."""


def encode(number: int) -> bytes:
    if _POSITIVE <= number <= 127:
        return bytes([number & 0xFF])
    base, magnitude = (_NEGATIVE, ~number) if number < 0 else (_POSITIVE, number)
    width = (magnitude.bit_length() + 7) // 8
    return bytes([(base - width) & 0xFF]) + magnitude.to_bytes(width)


def decode(data: bytes | bytearray | memoryview, start: int = 0) -> tuple[int, int]:
    """The number at `start`, and where it ends."""
    if start >= len(data) or (end := start + SIZES[data[start]]) > len(data):
        raise DataError(_CUT_SHORT)
    first = (data[start] ^ 0x80) - 0x80
    if first >= _POSITIVE:
        return first, end
    magnitude = int.from_bytes(data[start + 1 : end], signed=end - start == 9)
    return ~magnitude if first < _NEGATIVE else magnitude, end


def encode_each(numbers: Ints) -> Strings:
    short = (numbers >= _POSITIVE) & (numbers <= 127)
    if short.all():
        return from_rows(numbers.astype(np.int8))
    magnitudes = np.where(numbers < 0, ~numbers, numbers)
    widths = np.where(short, 0, np.searchsorted(_WIDTH_STEPS, magnitudes, "right") + 1)
    # Each number is laid out at the right of a row of nine bytes.
    rows = np.empty(len(numbers), [("spare", "u1"), ("magnitude", ">i8")])
    rows["magnitude"] = magnitudes
    data, ends = rows.view(np.uint8), np.arange(1, len(numbers) + 1) * 9
    starts = ends - widths - 1
    data[starts] = np.where(short, numbers, np.where(numbers < 0, _NEGATIVE, _POSITIVE) - widths)
    return Spans(data, starts, ends).gather()


def decode_at(data: Bytes, starts: Ints) -> tuple[Ints, Ints]:
    """The number at each of `starts`, and where each ends."""
    if (starts >= len(data)).any():
        raise DataError(_CUT_SHORT)
    firsts = data[starts]
    numbers = firsts.view(np.int8).astype(np.int64)
    ends = starts + np.frombuffer(SIZES, np.uint8)[firsts]
    if (ends > len(data)).any():
        raise DataError(_CUT_SHORT)
    long = np.flatnonzero(numbers < _POSITIVE)
    magnitudes = np.zeros(len(long), np.int64)
    long_starts, long_ends = starts[long], ends[long]
    for back in range(int((long_ends - long_starts).max(initial=1)) - 1, 0, -1):
        at = long_ends - back
        magnitudes = magnitudes << 8 | data.take(at, mode="clip") * (at > long_starts)
    numbers[long] = np.where(numbers[long] < _NEGATIVE, ~magnitudes, magnitudes)
    return numbers, ends


def decode_all(data: Bytes) -> Ints:
    """The numbers in a buffer that holds nothing else."""
    signed = data.view(np.int8)
    # Only a byte that looks like the head of a long vint can hide its neighbours.
    heads = np.flatnonzero(signed < _POSITIVE)
    ends = heads + np.frombuffer(SIZES, np.uint8)[data[heads]]
    real, covered = [], 0
    for index, (head, end) in enumerate(zip(heads.tolist(), ends.tolist(), strict=True)):
        if head >= covered:
            real.append(index)
            covered = end
    depth = np.zeros(len(data) + 9, np.int8)
    depth[heads[real] + 1], depth[ends[real]] = 1, -1
    return decode_at(data, np.flatnonzero(depth[: len(data)].cumsum(dtype=np.int8) == 0))[0]
