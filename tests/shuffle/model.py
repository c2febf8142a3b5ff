"""Hadoop's shuffle, one record at a time: too simple to be wrong."""

import re
from fractions import Fraction
from functools import cmp_to_key

from streaming.job.settings import ByCutPoints, ByHash


def cut(line, separator, key_fields):
    pieces = line.split(separator, key_fields)
    if len(pieces) <= key_fields:
        return line, b""
    return separator.join(pieces[:-1]), pieces[-1]


def fold(units, start):
    for unit in units:
        start = (31 * start + unit) & 0xFFFFFFFF
    return start


def signed(data):
    return [byte - 256 if byte > 127 else byte for byte in data]


def span(key, separator, field):
    fields = key.split(separator)

    def offset(number):
        return sum(len(piece) + len(separator) for piece in fields[: number - 1])

    if field.first_field > len(fields) or offset(field.first_field) + field.first_char > len(key):
        return None
    start = offset(field.first_field) + field.first_char - 1
    if field.last_field == 0 or field.last_field > len(fields):
        return key[start:]
    length = field.last_char or len(fields[field.last_field - 1])
    return key[start : offset(field.last_field) + length]


def partition(key, partitioner, count):
    if isinstance(partitioner, ByCutPoints):
        return sum(point <= key for point in partitioner.keys)
    text = key.decode(errors="replace")
    if isinstance(partitioner, ByHash):
        code = fold(signed(key), 1)
    elif partitioner.fields is None:
        code = fold(memoryview(text.encode("utf-16")[2:]).cast("H"), 0)
    else:
        spans = [
            span(text.encode(), partitioner.fields.separator, f) for f in partitioner.fields.fields
        ]
        code = fold(signed(b"".join(piece or b"" for piece in spans)), 0)
    return (code & 0x7FFFFFFF) % count


def number(text):
    sign, whole, fraction = re.match(rb"(-?)([0-9]*)(?:\.([0-9]*))?", text).groups(b"")
    value = Fraction(int(b"0" + whole + fraction), 10 ** len(fraction))
    return -value if sign else value


def compare(left, right, comparator):
    if comparator is None:
        return (left > right) - (left < right)
    for field in comparator.fields:
        spans = [span(key, comparator.separator, field) for key in (left, right)]
        a, b = (() if s is None else (number(s) if field.numeric else s,) for s in spans)
        if a != b:
            return (1 if a > b else -1) * (-1 if field.reverse else 1)
    return 0


def shuffle(pairs, shape):
    """Each partition's pairs, sorted, with ties in the order given."""
    parts = [[] for _ in range(shape.partitions)]
    for key, value in pairs:
        parts[partition(key, shape.partitioner, shape.partitions)].append((key, value))
    order = cmp_to_key(lambda a, b: compare(a[0], b[0], shape.comparator))
    return [sorted(part, key=order) for part in parts]
