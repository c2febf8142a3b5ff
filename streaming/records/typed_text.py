"""The text form of typed bytes: `7`, `two`, `[1, true]`, `{a=1, b=2}`.

Values are grouped by code and each group is spelt at once. The members of all the containers in
a group make one new array, which is spelt in the same way and then joined back together.
"""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from streaming.records import typedbytes
from streaming.records.arrays import (
    Ints,
    Spans,
    Strings,
    changes,
    flat,
    from_offsets,
    from_rows,
    join,
    layout,
    scalar,
    spans,
    take,
    to_arrow,
    to_numpy,
)
from streaming.records.spelling import hexadecimal, interleave, numerals, repair_utf8
from streaming.records.typedbytes import END_OF_LIST, LIST, MAP, NUMBERS, SIZED, STRING


def text_form(values: Strings) -> Strings:
    """Each string must be exactly one well-formed value."""
    return _texts(spans(values))


def _texts(values: Spans) -> Strings:
    return interleave((rows, _text(code, values.pick(rows))) for code, rows in _by_code(values))


def _by_code(values: Spans) -> list[tuple[int, Ints]]:
    codes = values.data[values.starts]
    present = np.flatnonzero(np.bincount(codes)).tolist()
    return [(code, np.flatnonzero(codes == code)) for code in present]


def _payloads(code: int, values: Spans) -> Strings:
    return values._replace(starts=values.starts + (5 if code in SIZED else 1)).gather()


def _text(code: int, values: Spans) -> Strings:
    if code in NUMBERS:
        return numerals(flat(_payloads(code, values)).view(NUMBERS[code]))
    if code == STRING:
        return repair_utf8(_payloads(code, values))
    if code in SIZED:
        return hexadecimal(_payloads(code, values), spaced=False)
    members, owners = _members(code, values.gather())
    if code != MAP:
        return join(b"[", _listed(_texts(members), owners, len(values.starts)), b"]")
    entries = 2 * _entry_order(members.pick(slice(0, None, 2)), owners[::2])
    texts = join(_texts(members.pick(entries)), b"=", _texts(members.pick(entries + 1)))
    return join(b"{", _listed(texts, owners[entries], len(values.starts)), b"}")


def _members(code: int, containers: Strings) -> tuple[Spans, Ints]:
    """Every member of every container, and the row of the container that it is in."""
    data, offsets = layout(containers)
    noted: list[int] = []
    buffer, note = data.tobytes(), noted.append
    for start in offsets[:-1].tolist():
        typedbytes.skip_container(buffer, start, 0, note)
    starts = np.array(noted, np.int64)
    owners = np.searchsorted(offsets, starts, "right") - 1
    ends = np.minimum(np.append(starts[1:], offsets[-1]), offsets[owners + 1])
    real = data[starts] != END_OF_LIST if code == LIST else slice(None)
    return Spans(data, starts, ends).pick(real), owners[real]


def _listed(texts: Strings, owners: Ints, count: int) -> Strings:
    offsets = to_arrow(np.searchsorted(owners, np.arange(count + 1)))
    return pc.binary_join(pa.LargeListArray.from_arrays(offsets, texts), scalar(b", "))


def _entry_order(keys: Spans, owners: Ints) -> Ints:
    """As in a Java TreeMap: each map's keys ascend, and the last of equal keys wins."""
    ranks = interleave((rows, _ranks(code, keys.pick(rows))) for code, rows in _by_code(keys))
    ranks = join(from_rows(owners.astype(">i8")), from_rows(keys.data[keys.starts]), ranks)
    order = to_numpy(pc.sort_indices(ranks)).astype(np.int64)
    last: Ints = order[np.roll(changes(take(ranks, order)), -1)]
    return last


def _ranks(code: int, keys: Spans) -> Strings:
    """Strings whose byte order is Java's order of the keys."""
    payloads = _payloads(code, keys)
    if code in NUMBERS:
        rows = flat(payloads).reshape(len(payloads), -1)
        flips = np.zeros_like(rows)
        flips[:, 0] = 0x80
        if code in (typedbytes.FLOAT, typedbytes.DOUBLE):
            flips[rows[:, 0] >= 0x80] = 0xFF
        return from_rows(rows ^ flips)
    if code == STRING:
        # In UTF-16, U+E000 to U+FFFF (lead bytes ee and ef) come after all other characters.
        data, offsets = layout(repair_utf8(payloads))
        return from_offsets(np.where(data | 1 == 0xEF, data | 0xF0, data), offsets)
    return payloads
