"""Strategies and plain models shared by the tests of binary formats."""

import math
import struct
from decimal import Decimal
from itertools import pairwise

from hypothesis import strategies as st

from streaming.records import batch, vint
from streaming.records.arrays import as_bytes, from_list


def column(writable, items):
    """A slice, so that no code can rely on its first offset being 0."""
    return batch.Column(writable, from_list([b"before", *items, b"after"])[1:-1])


def rows(batches):
    return [
        row
        for pairs in batches
        for row in zip(
            pairs.keys.strings.to_pylist(), pairs.values.strings.to_pylist(), strict=True
        )
    ]


def pairs_of(records, key_writable=batch.TEXT, value_writable=batch.TEXT):
    keys, values = [key for key, _ in records], [value for _, value in records]
    return batch.Pairs(column(key_writable, keys), column(value_writable, values))


def bounds(data, size):
    """Ranges that cover `size` items. Some may be empty."""
    return list(pairwise([0, *sorted(data.draw(st.lists(st.integers(0, size), max_size=6))), size]))


def cut(data, content):
    return [as_bytes(content[start:end]) for start, end in bounds(data, len(content))]


def damage(data, content):
    """Overwrite, drop or insert a few bytes, and perhaps lose the end."""
    for _ in range(data.draw(st.integers(1, 3))):
        at = data.draw(st.integers(0, 9973)) * 7919 % (len(content) + 1)
        new = data.draw(st.binary(max_size=4) | st.sampled_from([b"\xff" * 4, b"\x3f\xff\xff\xff"]))
        gone = data.draw(st.sampled_from([len(new), len(new), 0, 1, len(content)]))
        content = content[:at] + new + content[at + gone :]
    return content


def java_double(shortest):
    """From Python's or NumPy's shortest digits."""
    number = Decimal(shortest)
    if not number.is_finite():
        return str(number)
    if number == 0 or Decimal("0.001") <= abs(number) < 10**7:
        plain = f"{number:f}"
        return plain if "." in plain else plain + ".0"
    digits = "".join(map(str, number.as_tuple().digits)).rstrip("0")
    return f"{'-' * (number < 0)}{digits[0]}.{digits[1:] or 0}E{number.adjusted()}"


def sized(code, payload):
    return struct.pack(">Bi", code, len(payload)) + payload


# Each typed value is drawn as its encoding, its text form and its rank as a map key.


def _numbers(code, layout, values, spell=str):
    return values.map(lambda n: (struct.pack(">B" + layout, code, n), spell(n), _rank(n)))


def _rank(number):
    return number, math.copysign(1, number)


_SCALARS = [
    _numbers(1, "b", st.integers(-128, 127)),
    _numbers(2, "?", st.booleans(), lambda flag: str(flag).lower()),
    _numbers(3, "i", st.integers(-(2**31), 2**31 - 1)),
    _numbers(4, "q", st.integers(-(2**63), 2**63 - 1)),
    _numbers(5, "f", st.integers(-999, 999).map(lambda n: n / 4)),
    _numbers(6, "d", st.floats(allow_nan=False), lambda n: java_double(repr(n))),
    (st.text(max_size=4) | st.text("a\ue000\U00010000", max_size=2)).map(
        lambda text: (sized(7, text.encode()), text, text.encode("utf-16-be"))
    ),
    *(
        st.binary(max_size=4).map(lambda raw, code=code: (sized(code, raw), raw.hex(), raw))
        for code in (0, 50, 200)
    ),
]


def _sequence(members, as_list):
    body = b"".join(member[0] for member in members)
    encoded = b"\x09" + body + b"\xff" if as_list else struct.pack(">Bi", 8, len(members)) + body
    return encoded, "[" + ", ".join(member[1] for member in members) + "]", None


def _map(entries):
    body = b"".join(key[0] + value[0] for key, value in entries)
    shown = {key[2]: f"{key[1]}={value[1]}" for key, value in entries}
    text = "{" + ", ".join(shown[rank] for rank in sorted(shown)) + "}"
    return struct.pack(">Bi", 10, len(entries)) + body, text, None


def _containers(members):
    maps = [st.lists(st.tuples(keys, members), max_size=4) for keys in _SCALARS]
    sequences = st.builds(_sequence, st.lists(members, max_size=3), st.booleans())
    return st.booleans().flatmap(lambda is_map: st.one_of(maps).map(_map) if is_map else sequences)


typed_values = st.recursive(st.one_of(_SCALARS), _containers, max_leaves=6)

_strings = st.binary(max_size=12) | st.binary(min_size=1, max_size=3).map(lambda unit: unit * 130)
VALUES = {
    batch.TEXT: _strings,
    batch.BYTES: _strings,
    batch.LONG: st.binary(min_size=8, max_size=8),
    batch.FLOAT: st.binary(min_size=4, max_size=4),
    batch.VINT: st.integers(-(2**31), 2**31 - 1).map(vint.encode),
    batch.NULL: st.just(b""),
    batch.TYPED: typed_values.map(lambda value: value[0]),
    "com.example.Point": _strings,
}
"""What a column of each class may hold."""
