"""Numbers, bytes and strings as Java prints them, a whole array at a time."""

import re
from collections.abc import Iterable
from typing import Any

import numpy as np
import numpy.typing as npt
import pyarrow as pa
import pyarrow.compute as pc

from streaming.records import lines
from streaming.records.arrays import (
    BINARY,
    Ints,
    Spans,
    Strings,
    as_bytes,
    flat,
    from_list,
    from_offsets,
    join,
    layout,
    spans,
    take,
    to_arrow,
    to_numpy,
)

# Java gives an encoded surrogate one U+FFFD, and Python one for each byte. Otherwise they agree.
_SURROGATE = rb"\xed[\xa0-\xbf][\x80-\xbf]?"


def interleave(groups: Iterable[tuple[Ints, Strings]]) -> Strings:
    """Put each group's strings in its rows. The groups' rows ascend, and cover every row once."""
    filled = [group for group in groups if len(group[0])]
    if len(filled) <= 1:
        return filled[0][1] if filled else from_list([])
    rows = np.concatenate([rows for rows, _ in filled])
    sources = np.empty_like(rows)
    sources[rows] = np.arange(len(rows))
    return take(pa.concat_arrays([strings for _, strings in filled]), sources)


def numerals(numbers: npt.NDArray[Any]) -> Strings:
    """Booleans, integers or floats, by the array's type. Any byte order will do."""
    native = numbers.astype(numbers.dtype.newbyteorder("="))
    if native.dtype == np.bool_:
        return _choose([b"false", b"true"], native.view(np.uint8) != 0)
    return java_doubles(native) if native.dtype.kind == "f" else decimals(native)


def decimals(numbers: Ints) -> Strings:
    return _arrow_text(numbers)


def java_doubles(numbers: npt.NDArray[np.floating[Any]]) -> Strings:
    """The shortest digits that read back exactly: `3.0`, `0.001`, `1.0E7`, `5.0E-4`, `NaN`."""
    with np.errstate(invalid="ignore"):  # a signalling NaN is data like any other
        sizes, finite = np.abs(numbers), np.isfinite(numbers)
        plain = (sizes == 0) | ((sizes >= 1e-3) & (sizes < 1e7))
        small, large, odd = map(np.flatnonzero, (plain, finite & ~plain, ~finite))
        kinds = (numbers[odd] > 0) + 2 * (numbers[odd] < 0)
    return interleave(
        [
            (small, _plain(numbers[small])),
            (large, _scientific(numbers[large])),
            (odd, _choose([b"NaN", b"Infinity", b"-Infinity"], kinds)),
        ]
    )


def _plain(numbers: npt.NDArray[Any]) -> Strings:
    return join(_arrow_text(numbers), _choose([b"", b".0"], numbers == np.floor(numbers)))


def _scientific(numbers: npt.NDArray[Any]) -> Strings:
    """Arrow finds the digits, but lays them out as `0.00025`, `12500000` or `1.25e+30`."""
    text = _arrow_text(np.abs(numbers))
    data, starts, ends = spans(text)
    marks = lines.nth_within(lines.positions(flat(text), ord("e")), starts, ends, 1)
    points = lines.nth_within(lines.positions(flat(text), ord(".")), starts, marks, 1)
    exponents = np.zeros(len(numbers), np.int64)
    marked = marks < ends
    written = Spans(data, marks + 1, ends).pick(marked).gather().cast(pa.large_string())
    exponents[marked] = to_numpy(pc.ascii_ltrim(written, "+").cast(pa.int64()))

    padded = pc.replace_substring(Spans(data, starts, marks).gather(), b".", b"")
    unled = pc.ascii_ltrim(padded.cast(pa.large_string()), "0")
    exponents += points - starts - 1 - (spans(padded).sizes - spans(unled).sizes)
    digits = pc.ascii_rpad(pc.ascii_rtrim(unled, "0"), 2, "0").cast(BINARY)
    mantissas = pc.binary_replace_slice(digits, 1, 1, b".")
    return join(_choose([b"", b"-"], numbers < 0), mantissas, b"E", decimals(exponents))


def _arrow_text(numbers: npt.NDArray[Any]) -> Strings:
    return to_arrow(numbers).cast(pa.large_string()).cast(BINARY)


def _choose(words: list[bytes], choices: npt.NDArray[Any]) -> Strings:
    return take(from_list(words), choices.astype(np.int8))


def hexadecimal(strings: Strings, *, spaced: bool) -> Strings:
    """`00 0f ff`, or `000fff`."""
    offsets = layout(strings)[1]
    offsets = offsets - offsets[0]
    if not spaced:
        return from_offsets(as_bytes(flat(strings).data.hex().encode()), 2 * offsets)
    text = as_bytes(flat(strings).data.hex(" ").encode())
    starts = np.minimum(3 * offsets[:-1], len(text))
    return Spans(text, starts, np.maximum(3 * offsets[1:] - 1, starts)).gather()


def repair_utf8(strings: Strings) -> Strings:
    """Replace what is not UTF-8 by U+FFFD, as Java does. Valid strings are returned as they are."""
    if flat(strings).max(initial=0) < 0x80:
        return strings
    try:
        strings.cast(pa.large_string())
    except pa.ArrowInvalid:
        return _repaired(strings)
    return strings


def _repaired(strings: Strings) -> Strings:
    # All strings are decoded in one call, each ended by an LF. Decoding keeps every LF, so the
    # nth of the input is the nth of the output.
    data, offsets = layout(join(strings, b"\n"))
    ranks = np.searchsorted(lines.positions(data[: offsets[-1]], lines.LF), offsets[1:] - 1)
    marked = re.sub(_SURROGATE, b"\xff", data[: offsets[-1]].tobytes())
    text = as_bytes(marked.decode(errors="replace").encode())
    ends = lines.positions(text, lines.LF)[ranks]
    return Spans(text, np.append(0, ends[:-1] + 1), ends).gather()
