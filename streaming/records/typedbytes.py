"""Typed bytes: a code byte, then a payload whose shape the code gives.

`08 00000002 02 01 07 00000001 61` is the vector [true, "a"].
"""

import struct
from collections.abc import Callable
from contextlib import suppress

from streaming.job.limits import MAX_NESTING, MAX_RECORD_BYTES
from streaming.records.prefixes import LENGTH, BadFrame, bad_length

BYTES, BYTE, BOOL, INT, LONG, FLOAT, DOUBLE, STRING, VECTOR, LIST, MAP = range(11)
WRITABLE = 50
END_OF_LIST = 255

NUMBERS = {BYTE: "i1", BOOL: "?", INT: ">i4", LONG: ">i8", FLOAT: ">f4", DOUBLE: ">f8"}
"""The NumPy type of each payload of fixed size."""

SIZED = frozenset({BYTES, STRING, *range(WRITABLE, 201)})
"""The codes that are followed by a length and that many bytes."""

_FIXED_SIZES = [{BYTE: 2, BOOL: 2, INT: 5, LONG: 9, FLOAT: 5, DOUBLE: 9}.get(c) for c in range(256)]
_ENDLESS = 1 << 62

Note = Callable[[int], object]


def walk(data: bytes) -> list[int]:
    """The bounds of the whole values in `data`: where each starts, then the last one's end."""
    bounds: list[int] = []
    with suppress(IndexError, struct.error):  # the only way out: the data ends
        _skip_values(data, 0, _ENDLESS, 0, bounds.append)
    return bounds if bounds[-1] <= len(data) else bounds[:-1]


def skip_container(data: bytes, start: int, depth: int, note: Note) -> int:
    """Where the vector, list or map at `start` ends. `note` is told where each member starts."""
    code = data[start]
    if depth >= MAX_NESTING:
        raise BadFrame(f"values are nested deeper than the limit of {MAX_NESTING}", start)
    if code == LIST:
        return _skip_values(data, start + 1, _ENDLESS, depth + 1, note)
    if code not in (VECTOR, MAP):
        raise BadFrame(f"{code} is not a type code", start)
    (count,) = LENGTH.unpack_from(data, start + 1)
    if count > MAX_RECORD_BYTES:
        raise bad_length(count, start)
    return _skip_values(data, start + 5, count * 2 if code == MAP else count, depth + 1, note)


def _skip_values(data: bytes, position: int, count: int, depth: int, note: Note) -> int:
    fixed_sizes, length_at = _FIXED_SIZES, LENGTH.unpack_from
    for _ in range(count):
        note(position)
        code = data[position]
        if size := fixed_sizes[code]:
            position += size
        elif code in SIZED:
            (length,) = length_at(data, position + 1)
            if length > MAX_RECORD_BYTES:
                raise bad_length(length, position)
            position += 5 + length
        elif code == END_OF_LIST and count == _ENDLESS and depth:
            return position + 1
        else:
            position = skip_container(data, position, depth, id)  # `id`: the cheapest no-op
    return position
