"""Comparators as functions from keys to sort keys, which compare as plain bytes.

So one sort and one merge serve every comparator. Each `-k` adds a piece that no other piece
starts with, so pieces can stand end to end, and inverting one's bytes reverses its order:

    text     01, the bytes (00 and 01 escaped), 00              missing: 00 00
    number   2^31 + the count of whole digits, the digits, 00   missing: five times 00
             "007.50" gives 80000001 "7.5" 00; a negative number is that, inverted
"""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from streaming.job.settings import KeyFields
from streaming.records import arrays, batch, writables
from streaming.records.arrays import Ints, Mask, Spans, Strings
from streaming.records.batch import Column
from streaming.shuffle.fields import field_spans

INTEGERS = frozenset({batch.BYTE, batch.INT, batch.LONG, batch.VINT, batch.VLONG})
_FLOAT_BYTES = {batch.FLOAT: 4, batch.DOUBLE: 8}
_DIGITS = "0123456789"


def sorts_as_bytes(writable: str, comparator: KeyFields | None) -> bool:
    return comparator is None and writable not in INTEGERS and writable not in _FLOAT_BYTES


def sort_keys(keys: Column, comparator: KeyFields | None) -> Strings:
    if comparator is not None:
        return _by_fields(writables.pipe_text(keys), comparator)
    if keys.writable in INTEGERS:
        return arrays.from_rows((writables.integers(keys) ^ np.int64(-1 << 63)).astype(">i8"))
    if size := _FLOAT_BYTES.get(keys.writable):
        bits = arrays.flat(keys.strings).view(f">i{size}")
        flips = (bits >> (8 * size - 1)) | np.iinfo(bits.dtype).min
        return arrays.from_rows((bits ^ flips).astype(bits.dtype))
    return keys.strings


def _by_fields(keys: Strings, comparator: KeyFields) -> Strings:
    pieces = []
    for field, span, missing in field_spans(keys, comparator):
        piece = _number(span, missing) if field.numeric else _text(span, missing)
        data, offsets = arrays.layout(piece)
        pieces.append(arrays.from_offsets(~data, offsets) if field.reverse else piece)
    return pieces[0] if len(pieces) == 1 else arrays.join(*pieces)


def _text(span: Spans, missing: Mask) -> Strings:
    text = span.gather()
    if arrays.flat(text).min(initial=2) < 2:
        text = pc.replace_substring(text, b"\x01", b"\x01\x02")
        text = pc.replace_substring(text, b"\x00", b"\x01\x01")
    return arrays.join(arrays.from_rows(~missing), text, b"\x00")


def _number(span: Spans, missing: Mask) -> Strings:
    data, starts, ends = span
    negative = _is_at(span, starts, "-")
    unsigned = Spans(data, starts + negative, ends).gather().view(pa.large_string())
    from_digits = pc.ascii_ltrim(unsigned, "0")
    first = ends - arrays.spans(from_digits).sizes
    point = ends - arrays.spans(pc.ascii_ltrim(from_digits, _DIGITS)).sizes
    last = point.copy()
    if len(dotted := np.flatnonzero(_is_at(span, point, "."))):
        last[dotted] += _fraction_sizes(Spans(data, point[dotted] + 1, ends[dotted]))

    heads = np.where(missing, 0, (1 << 31) + point - first).astype(">u4")
    encoded = arrays.join(arrays.from_rows(heads), Spans(data, first, last).gather(), b"\x00")
    negative &= last > first  # minus zero is zero
    if not negative.any():
        return encoded
    magnitudes, offsets = arrays.flat(encoded), arrays.layout(encoded)[1]
    flips = np.repeat(negative * np.uint8(0xFF), np.diff(offsets))
    return arrays.from_offsets(magnitudes ^ flips, offsets)


def _fraction_sizes(after_point: Spans) -> Ints:
    """From the point through the last digit that is not 0; nothing if there is no such digit."""
    rest = pc.ascii_ltrim(after_point.gather().view(pa.large_string()), _DIGITS)
    digits = after_point._replace(ends=after_point.ends - arrays.spans(rest).sizes)
    sizes = arrays.spans(pc.ascii_rtrim(digits.gather().view(pa.large_string()), "0")).sizes
    return sizes + (sizes > 0)


def _is_at(span: Spans, positions: Ints, character: str) -> Mask:
    inside = positions < span.ends
    if inside.any():
        inside &= span.data.take(positions, mode="clip") == ord(character)
    return inside
