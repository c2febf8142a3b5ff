"""Byte strings in bulk, and the bridges between NumPy and Arrow.

NumPy finds things and Arrow moves them. Both see the same memory, and both release the GIL.
"""

from collections.abc import Sequence
from itertools import accumulate
from typing import Any, NamedTuple, TypeAlias

import numpy as np
import numpy.typing as npt
import pyarrow as pa
import pyarrow.compute as pc

Bytes: TypeAlias = npt.NDArray[np.uint8]
Ints: TypeAlias = npt.NDArray[np.int64]
Mask: TypeAlias = npt.NDArray[np.bool_]
Strings: TypeAlias = pa.LargeBinaryArray
"""Byte strings without nulls. The 64-bit offsets are NumPy's own index type."""

BINARY = pa.large_binary()


class Spans(NamedTuple):
    """Byte strings as ranges of one buffer. They may overlap and come in any order."""

    data: Bytes
    starts: Ints
    ends: Ints

    @property
    def sizes(self) -> Ints:
        return self.ends - self.starts

    def pick(self, rows: Ints | Mask | slice) -> "Spans":
        return Spans(self.data, self.starts[rows], self.ends[rows])

    def item(self, row: int) -> bytes:
        return self.data[self.starts[row] : self.ends[row]].tobytes()

    def gather(self) -> Strings:
        """Copy the ranges end to end."""
        return join(self)


def as_bytes(buffer: Any) -> Bytes:
    return np.frombuffer(buffer, np.uint8)


def from_offsets(data: Bytes, offsets: Ints) -> Strings:
    """String `i` is `data[offsets[i] : offsets[i + 1]]`. Nothing is copied."""
    buffers = [None, pa.py_buffer(np.ascontiguousarray(offsets, np.int64)), pa.py_buffer(data)]
    return pa.Array.from_buffers(BINARY, len(offsets) - 1, buffers)


def from_list(items: Sequence[bytes]) -> Strings:
    sizes = np.fromiter(map(len, items), np.int64, len(items))
    return from_offsets(as_bytes(b"".join(items)), offsets_for(sizes))


def from_rows(rows: npt.NDArray[Any]) -> Strings:
    """The memory of each element of a vector, or each row of a matrix, as one string."""
    width = rows.itemsize * (rows.shape[1] if rows.ndim == 2 else 1)
    data = np.ascontiguousarray(rows).reshape(-1).view(np.uint8)
    return from_offsets(data, np.arange(len(rows) + 1) * width)


def repeated(item: bytes, count: int) -> Strings:
    return from_offsets(as_bytes(item * count), np.arange(count + 1) * len(item))


def offsets_for(sizes: npt.NDArray[Any]) -> Ints:
    """0, then the running total."""
    offsets = np.zeros(len(sizes) + 1, np.int64)
    np.cumsum(sizes, out=offsets[1:])
    return offsets


def layout(strings: Strings) -> tuple[Bytes, Ints]:
    """The inverse of `from_offsets`. The first offset need not be 0."""
    if len(strings) == 0:
        return np.empty(0, np.uint8), np.zeros(1, np.int64)
    _, offsets, data = strings.buffers()
    return as_bytes(data), np.frombuffer(offsets, np.int64, len(strings) + 1, 8 * strings.offset)


def spans(strings: Strings) -> Spans:
    data, offsets = layout(strings)
    return Spans(data, offsets[:-1], offsets[1:])


def flat(strings: Strings) -> Bytes:
    """All the strings end to end. Nothing is copied."""
    data, offsets = layout(strings)
    return data[offsets[0] : offsets[-1]]


def to_arrow(numbers: npt.NDArray[Any]) -> pa.Array:
    """Like `pa.array`, which would import pandas if it is installed. Not for booleans."""
    buffers = [None, pa.py_buffer(np.ascontiguousarray(numbers))]
    return pa.Array.from_buffers(pa.from_numpy_dtype(numbers.dtype), len(numbers), buffers)


def to_numpy(array: pa.Array) -> npt.NDArray[Any]:
    """Numbers or booleans without nulls. Arrow's own method would import pandas."""
    if array.type == pa.bool_():
        return to_numpy(array.cast(pa.uint8())).view(np.bool_)
    return np.from_dlpack(array)


def scalar(item: bytes) -> pa.Scalar:
    return repeated(item, 1)[0]


def take(array: pa.Array, rows: npt.NDArray[Any]) -> pa.Array:
    return pc.take(array, to_arrow(rows), boundscheck=False)


def join(*columns: Strings | Spans | bytes) -> Strings:
    """Concatenate row by row. At least one of the columns must not be plain bytes.

    One gather from all the columns' bytes is twice as fast as Arrow's kernel for this.
    """
    parts = [_tight_spans(c) if isinstance(c, pa.Array) else c for c in columns if not _nothing(c)]
    count = next(len(part.starts) for part in parts if isinstance(part, Spans))
    buffers = {id(b): b for b in (p if isinstance(p, bytes) else p.data for p in parts)}
    bases = dict(zip(buffers, accumulate(map(len, buffers.values()), initial=0), strict=False))
    offsets = np.empty(2 * count * len(parts) + 2, np.int64)
    bounds = offsets[1:-1].reshape(count, len(parts), 2)
    total = 0
    for number, part in enumerate(parts):
        if isinstance(part, bytes):
            bounds[:, number] = bases[id(part)], bases[id(part)] + len(part)
            total += count * len(part)
        else:
            np.add(part.starts, bases[id(part.data)], out=bounds[:, number, 0])
            np.add(part.ends, bases[id(part.data)], out=bounds[:, number, 1])
            total += int(part.ends.sum() - part.starts.sum())
    sources = [as_bytes(b) if isinstance(b, bytes) else b for b in buffers.values()]
    pieces = _take_between(
        np.concatenate(sources) if len(sources) > 1 else sources[0], offsets, total
    )
    if len(parts) == 1:
        return pieces
    data, piece_offsets = layout(pieces)
    return from_offsets(data, piece_offsets[:: len(parts)])


def _nothing(column: Strings | Spans | bytes) -> bool:
    return isinstance(column, bytes) and not column


def _tight_spans(strings: Strings) -> Spans:
    """Over no more of the buffer than the strings take, as a slice may have a large one."""
    offsets = layout(strings)[1]
    offsets = offsets - offsets[0] if offsets[0] else offsets
    return Spans(flat(strings), offsets[:-1], offsets[1:])


def _take_between(data: Bytes, offsets: Ints, total: int) -> Strings:
    """`offsets` is a spare, then start, end, start, end and so on, then another spare.

    Read as Arrow offsets, that makes every other string a wanted one. Those between may be of
    negative length, but `take` never looks at them.
    """
    count = len(offsets) // 2 - 1
    offsets[0] = offsets[-1] = 0  # all that Arrow checks
    between = from_offsets(data, offsets)
    offsets[-1] = 2 * total + count  # `take` sizes its output by the mean length
    return take(between, np.arange(1, 2 * count, 2))


def distinct(strings: Strings) -> tuple[Strings, npt.NDArray[np.int32]]:
    """The different strings in order of first appearance, and each row's number among them."""
    encoded = pc.dictionary_encode(strings)
    return encoded.dictionary, to_numpy(encoded.indices)


def differ(left: Strings, right: Strings) -> Mask:
    return to_numpy(pc.not_equal(left, right))


def changes(strings: Strings) -> Mask:
    """True for the first row and for each row that differs from the one before."""
    changed = np.ones(len(strings), np.bool_)
    if len(strings) > 1:
        changed[1:] = differ(strings[1:], strings[:-1])
    return changed


def occurrences(strings: Strings, pattern: bytes) -> Ints:
    """Where `pattern` starts in `layout(strings)`: left to right in each string, no overlaps."""
    data, offsets = layout(strings)
    if len(pattern) == 1:
        found: Ints = np.flatnonzero(data[offsets[0] : offsets[-1]] == pattern[0]) + offsets[0]
        return found
    if len(strings) == 0 or not pattern:
        return np.empty(0, np.int64)
    pieces = pc.split_pattern(strings, pattern)
    followed = np.ones(len(pieces.values), np.bool_)  # by the pattern, not by the string's end
    followed[to_numpy(pieces.offsets)[1:] - 1] = False
    steps = spans(pieces.values).sizes + followed * len(pattern)
    starts: Ints = (np.cumsum(steps) + offsets[0] - len(pattern))[followed]
    return starts
