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
from streaming.records.arrays import Bytes, Ints, Mask, Spans, Strings
from streaming.records.batch import Column
from streaming.records.lines import nth_within
from streaming.shuffle.fields import field_spans

INTEGERS = frozenset({batch.BYTE, batch.INT, batch.LONG, batch.VINT, batch.VLONG})
_FLOAT_BYTES = {batch.FLOAT: 4, batch.DOUBLE: 8}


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
    pieces: list[Strings | Spans] = []
    end: Bytes = np.empty((len(keys), 0), np.uint8)
    for field, span, missing in field_spans(keys, comparator):
        head, body, negative = _number(span, missing) if field.numeric else _text(span, missing)
        inverted = negative ^ field.reverse
        flips = (inverted * np.uint8(0xFF))[:, None]
        pieces += [arrays.from_rows(np.hstack((end, head ^ flips))), _inverted(body, inverted)]
        end = flips
    return arrays.join(*pieces, arrays.from_rows(end))


def _inverted(span: Spans, rows: Mask) -> Spans:
    if not rows.any():
        return span
    if rows.all():
        return span._replace(data=~span.data)
    shift = rows * len(span.data)
    return Spans(np.concatenate((span.data, ~span.data)), span.starts + shift, span.ends + shift)


def _text(span: Spans, missing: Mask) -> tuple[Bytes, Spans, Mask]:
    if span.data.min(initial=2) < 2:
        text = pc.replace_substring(span.gather(), b"\x01", b"\x01\x02")
        span = arrays.spans(pc.replace_substring(text, b"\x00", b"\x01\x01"))
    return (~missing).view(np.uint8)[:, None], span, np.zeros_like(missing)


def _number(span: Spans, missing: Mask) -> tuple[Bytes, Spans, Mask]:
    data, starts, ends = span
    negative = _is_at(span, starts, "-")
    first = starts + negative
    if len(zeros := np.flatnonzero(_is_at(span, first, "0"))):
        padded = Spans(data, first[zeros], ends[zeros]).gather().view(pa.large_string())
        first[zeros] = ends[zeros] - arrays.spans(pc.ascii_ltrim(padded, "0")).sizes
    point = first + _leading_digits(Spans(data, first, ends))
    last = point.copy()
    if len(dotted := np.flatnonzero(_is_at(span, point, "."))):
        last[dotted] += _fraction_sizes(Spans(data, point[dotted] + 1, ends[dotted]))
    head = np.where(missing, 0, (1 << 31) + point - first).astype(">u4")
    negative &= last > first  # minus zero is zero
    return head.view(np.uint8).reshape(-1, 4), Spans(data, first, last), negative


def _leading_digits(span: Spans) -> Ints:
    text = span.gather()
    others = np.flatnonzero(arrays.flat(text) - np.uint8(ord("0")) > 9)
    _, starts, ends = arrays.spans(text)
    return nth_within(others, starts, ends, 1) - starts


def _fraction_sizes(after_point: Spans) -> Ints:
    """From the point through the last digit that is not 0; nothing if there is no such digit."""
    digits = after_point._replace(ends=after_point.starts + _leading_digits(after_point))
    sizes = arrays.spans(pc.ascii_rtrim(digits.gather().view(pa.large_string()), "0")).sizes
    return sizes + (sizes > 0)


def _is_at(span: Spans, positions: Ints, character: str) -> Mask:
    inside = positions < span.ends
    if inside.any():
        inside &= span.data.take(positions, mode="clip") == ord(character)
    return inside
