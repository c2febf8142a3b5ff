"""Hadoop's Writable classes: their serialized form, their text form and their numeric value.

A class that is not known here travels as opaque bytes. Only its text form needs Java.
"""

import numpy as np

from streaming.job.errors import DataError, printable
from streaming.records import typedbytes, vint
from streaming.records.arrays import Ints, Spans, Strings, flat, join, layout, repeated, spans
from streaming.records.batch import (
    BOOLEAN,
    BYTE,
    BYTES,
    DOUBLE,
    FLOAT,
    INT,
    LONG,
    NULL,
    TEXT,
    TYPED,
    VINT,
    VLONG,
    Column,
)
from streaming.records.prefixes import int32s_at, prefixed
from streaming.records.spelling import decimals, hexadecimal, java_doubles, numerals, repair_utf8

__all__ = [
    "decimals",
    "deserialize",
    "integers",
    "java_doubles",
    "pipe_text",
    "repair_utf8",
    "serialize",
    "text_form",
]

_NUMBERS = {BYTE: "i1", BOOLEAN: "?", INT: ">i4", LONG: ">i8", FLOAT: ">f4", DOUBLE: ">f8"}


def pipe_text(column: Column) -> Strings:
    """What a text pipe gets: text and both kinds of bytes raw, the rest in their text form."""
    return column.strings if column.writable in (TEXT, BYTES, TYPED) else text_form(column)


def text_form(column: Column) -> Strings:
    """What text output writes. Text is left as it is, whether or not it is UTF-8."""
    writable, strings = column
    if writable == TEXT:
        return strings
    if writable in _NUMBERS:
        return numerals(flat(strings).view(_NUMBERS[writable]))
    if writable in (VINT, VLONG):
        return decimals(integers(column))
    if writable == BYTES:
        return hexadecimal(strings, spaced=True)
    if writable == NULL:
        return repeated(b"(null)", len(strings))
    if writable == TYPED:
        from streaming.records import typed_text

        return typed_text.text_form(strings)
    if len(strings) == 0:
        return strings
    raise DataError(
        f"only Java can turn a {printable(writable)} into text; "
        "use -io rawbytes or -io typedbytes to get its serialized bytes"
    )


def integers(column: Column) -> Ints:
    """The values of a BYTE, BOOLEAN, INT, LONG, VINT or VLONG column."""
    writable, strings = column
    if writable in (VINT, VLONG):
        data, starts, _ = spans(strings)
        return vint.decode_at(data, starts)[0]
    if writable not in (BYTE, BOOLEAN, INT, LONG):
        raise DataError(f"expected whole numbers, but got values of {printable(writable)}")
    return flat(strings).view(_NUMBERS[writable]).astype(np.int64)


def serialize(column: Column) -> Strings:
    """Each value as Hadoop stores it: with its length prefix, if its class has one."""
    writable, strings = column
    if writable == TEXT:
        return join(vint.encode_each(spans(strings).sizes), strings)
    return prefixed(strings) if writable in (BYTES, TYPED) else strings


def deserialize(writable: str, stored: Spans) -> Column:
    """The inverse of `serialize`. Raises DataError unless each span is exactly one value."""
    data, starts, ends = stored
    if writable == TEXT:
        lengths, starts = vint.decode_at(data, starts)
        sound = (lengths >= 0) & (lengths == ends - starts)
    elif writable in (BYTES, TYPED):
        starts, sound = starts + 4, stored.sizes >= 4
        if sound.all():
            sound = int32s_at(data, stored.starts) == ends - starts
    elif writable in (VINT, VLONG):
        numbers, number_ends = vint.decode_at(data, starts)
        sound = (number_ends == ends) & ((numbers == numbers.astype(np.int32)) | (writable != VINT))
    elif writable in _NUMBERS or writable == NULL:
        sound = stored.sizes == (0 if writable == NULL else np.dtype(_NUMBERS[writable]).itemsize)
    else:
        return Column(writable, stored.gather())
    if sound.all():
        strings = Spans(data, starts, ends).gather()
        if writable != TYPED or _each_is_one_typed_value(strings):
            return Column(writable, strings)
    raise DataError(f"a stored {writable.rpartition('.')[2]} has the wrong length")


def _each_is_one_typed_value(strings: Strings) -> bool:
    return bool(typedbytes.walk(flat(strings).tobytes()) == layout(strings)[1].tolist())
