"""Lines as Hadoop reads them: each ends at LF, CRLF or a lone CR."""

from collections.abc import Iterable, Iterator

import numpy as np

from streaming.job.errors import DataError
from streaming.job.limits import MAX_RECORD_BYTES
from streaming.records.arrays import Bytes, Ints, Spans, as_bytes, from_offsets, occurrences

LF, CR = 10, 13

# A scan's temporary mask stays in the cache at this size.
_SCAN_BYTES = 1 << 20
_SAMPLE_BYTES = 2048
_NEAR_BYTES = 4096


def _pieces(data: Bytes) -> Iterator[tuple[int, Bytes]]:
    for start in range(0, len(data), _SCAN_BYTES):
        yield start, data[start : start + _SCAN_BYTES]


def _where(data: Bytes, test: np.ufunc, byte: int) -> Ints:
    if len(data) <= _SCAN_BYTES:
        return np.flatnonzero(test(data, byte))
    return np.concatenate([np.flatnonzero(test(p, byte)) + start for start, p in _pieces(data)])


def positions(data: Bytes, byte: int) -> Ints:
    return _where(data, np.equal, byte)


def _offsets_after(ends: Ints) -> Ints:
    offsets = np.empty(len(ends) + 1, np.int64)
    offsets[0] = 0
    np.add(ends, 1, out=offsets[1:])
    return offsets


def scan(data: Bytes, key_fields: int) -> tuple[Ints, Ints, bool] | None:
    """`line_offsets` and `key_ends` at tabs, in one pass that also looks for a CR. Then whether
    the lines are a table with a column for values.

    None if there is any other control character as low as CR. Also None if lines repeat, since
    they will then be counted, and only the different ones need cutting.
    """
    sample = data[:_SAMPLE_BYTES].tobytes().split(b"\n")
    if len(set(sample)) < 0.95 * len(sample):
        return None
    marks = _where(data, np.less_equal, CR)
    # As bytes they are checked without letting go of the GIL, which would cost more than this.
    kinds = data.take(marks).tobytes()
    each = kinds.find(b"\n") + 1
    if each and kinds == (b"\t" * (each - 1) + b"\n") * (len(kinds) // each):
        ends = marks[min(key_fields, each) - 1 :: each]
        return _offsets_after(marks[each - 1 :: each]), ends, key_fields < each
    if kinds.translate(None, b"\t\n"):
        return None
    line_marks = positions(as_bytes(kinds), LF)
    key_marks = np.minimum(np.concatenate(([-1], line_marks[:-1])) + key_fields, line_marks)
    return _offsets_after(marks.take(line_marks)), marks.take(key_marks), False


def count(data: Bytes, byte: int) -> int:
    return sum(int(np.count_nonzero(piece == byte)) for _, piece in _pieces(data))


def holds(data: Bytes, byte: int) -> bool:
    """The byte must not be NUL. Seen as one string, the data is searched by memchr."""
    return any(np.strings.find(p.view(f"S{len(p)}"), bytes([byte])) >= 0 for _, p in _pieces(data))


def whole_lines(chunks: Iterable[Bytes]) -> Iterator[Bytes]:
    """The same bytes, cut only after line ends, plus an LF if the last line has no end.

    A chunk's lines are not copied, so the line that straddles two chunks comes by itself.
    """
    held: list[Bytes] = []  # the start of a line
    held_bytes = 0
    for chunk in chunks:
        end = _after_last_line(chunk)
        if end:
            start = _after_first_line(chunk[:end]) if held else 0
            if held:
                yield np.concatenate([*held, chunk[:start]])
            if start < end:
                yield chunk[start:end]
            held, held_bytes = [], 0
        if end < len(chunk):
            held.append(chunk[end:].copy() if end else chunk)
            held_bytes += len(chunk) - end
            if held_bytes > MAX_RECORD_BYTES:
                raise DataError(f"a line is longer than the limit of {MAX_RECORD_BYTES:,} bytes")
    if held:
        yield np.concatenate(held if held[-1][-1] == CR else [*held, as_bytes(b"\n")])


def cut_between_lines(data: Bytes) -> int:
    """Where to end a chunk: after a line, if one ends near enough. Never at 0."""
    tail = data[-_NEAR_BYTES:]
    return len(data) - len(tail) + (_after_last_line(tail) or len(tail))


def _after_last_line(data: Bytes) -> int:
    """A CR in last place does not count yet: its LF may be in the next chunk."""
    end = len(data) - (len(data) > 0 and int(data[-1]) == CR)
    step = 256
    while end > 0:
        start = max(0, end - step)
        tail = data[start:end].tobytes()
        if (last := max(tail.rfind(b"\n"), tail.rfind(b"\r"))) >= 0:
            return start + last + 1
        end, step = start, min(4 * step, _SCAN_BYTES)
    return 0


def _after_first_line(data: Bytes) -> int:
    """After the first LF, or else all of `data`, which ends with a line end."""
    start, step = 0, 256
    while start < len(data):
        if (first := data[start : start + step].tobytes().find(b"\n")) >= 0:
            return start + first + 1
        start, step = start + step, min(4 * step, _SCAN_BYTES)
    return len(data)


def with_lf_ends(data: Bytes) -> Bytes:
    """Whole lines, with every line end made a plain LF."""
    if not holds(data, CR):
        return data
    return as_bytes(data.tobytes().replace(b"\r\n", b"\n").replace(b"\r", b"\n"))


def line_offsets(data: Bytes) -> Ints:
    """Where each LF-ended line starts, and then the end of the last."""
    return _offsets_after(positions(data, LF))


def line_spans(data: Bytes) -> Spans:
    """Whole lines with any ends, as spans that leave the ends out."""
    if not holds(data, CR):
        offsets = line_offsets(data)
        return Spans(data, offsets[:-1], offsets[1:] - 1)
    marks = np.flatnonzero((data == LF) | (data == CR))
    is_cr = data[marks] == CR
    second_half = np.zeros(len(marks), np.bool_)  # the LF of a CRLF
    second_half[1:] = is_cr[:-1] & ~is_cr[1:] & (np.diff(marks) == 1)
    last_bytes = marks[~np.append(second_half[1:], False)]
    return Spans(data, np.concatenate(([0], last_bytes[:-1] + 1)), marks[~second_half])


def key_ends(data: Bytes, offsets: Ints, separator: bytes, key_fields: int) -> Ints:
    """For each LF-ended line, where its `key_fields`th separator is, or else its LF."""
    starts, ends = offsets[:-1], offsets[1:] - 1
    if b"\n" in separator:
        return ends
    if len(separator) == 1:
        found = positions(data, separator[0])
    else:
        found = occurrences(from_offsets(data, offsets), separator)
    return nth_within(found, starts, ends, key_fields)


def nth_within(found: Ints, starts: Ints, ends: Ints, n: int) -> Ints:
    """For each range, the `n`th of the positions `found` in it, or else its end.

    The ranges ascend, and every position is in one of them.
    """
    if len(found) == 0 or len(starts) == 0:
        return ends
    each, uneven = divmod(len(found), len(starts))
    # A table, with as many separators in every row, needs no search.
    if not uneven and (found[::each] >= starts).all() and (found[each - 1 :: each] < ends).all():
        return found[n - 1 :: each] if n <= each else ends
    nth = np.searchsorted(found, starts) + (n - 1)
    return np.minimum(np.append(found, ends[-1]).take(nth, mode="clip"), ends)
