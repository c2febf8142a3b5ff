"""Java's longs and doubles read from text, and sums of longs that cannot wrap."""

import math
from bisect import bisect_left
from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np
import numpy.typing as npt
import pyarrow as pa
import pyarrow.compute as pc

from streaming.records import arrays
from streaming.records.arrays import Ints, Mask, Strings

Doubles: TypeAlias = npt.NDArray[np.float64]
Wide: TypeAlias = npt.NDArray[np.int64]
"""Two rows, high and low: number `i` is `high[i] * 2**32 + low[i]`."""

_LOW_BITS = (1 << 32) - 1

_DECIMAL = r"(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][+-]?[0-9]+)?"
_HEX = r"0[xX](?:[0-9a-fA-F]+\.?[0-9a-fA-F]*|\.[0-9a-fA-F]+)[pP][+-]?[0-9]+"
_DOUBLE = rf"^[\x00- ]*[+-]?(?:NaN|Infinity|(?:{_DECIMAL}|{_HEX})[dDfF]?)[\x00- ]*$"
_AROUND_A_DOUBLE = "".join(map(chr, range(ord(" ") + 1))) + "+dDfF"


class BadNumber(Exception):
    def __init__(self, row: int, wanted: str) -> None:
        self.row, self.wanted = row, wanted


def longs(texts: Strings) -> Ints:
    """Raises BadNumber for the first that is not a sign and digits within 64 bits."""
    return _read(texts, _longs, "a whole number that fits 64 bits, without blanks")


def doubles(texts: Strings) -> Doubles:
    """Raises BadNumber for the first that Java's `parseDouble` refuses."""
    return _read(texts, _doubles, "a number such as 12, -0.5 or 1e-3")


def _read(texts: Strings, parse: Callable[[Strings], Any], wanted: str) -> npt.NDArray[Any]:
    """`parse` gives None if any text is bad, without saying which."""
    numbers: npt.NDArray[Any] | None = parse(texts)
    if numbers is None:
        row = bisect_left(range(len(texts)), True, key=lambda n: parse(texts[: n + 1]) is None)
        raise BadNumber(row, wanted)
    return numbers


def _longs(texts: Strings) -> Ints | None:
    data, offsets = arrays.flat(texts), arrays.layout(texts)[1]
    offsets = offsets - offsets[0]
    # Arrow reads hexadecimal, which Java refuses, and refuses a plus, which Java reads.
    if len(others := np.flatnonzero(data - ord("0") > 9)):
        rows = np.searchsorted(offsets, others, "right") - 1
        plus = data[others] == ord("+")
        leading = (offsets[rows] == others) & (offsets[rows + 1] > others + 1)
        if not (leading & (plus | (data[others] == ord("-")))).all():
            return None
        data = data.copy()
        data[others[plus]] = ord("0")
    try:
        return arrays.to_numpy(arrays.from_offsets(data, offsets).cast(pa.int64()))
    except pa.ArrowInvalid:
        return None


def _doubles(texts: Strings) -> Doubles | None:
    if not arrays.to_numpy(pc.match_substring_regex(texts, _DOUBLE)).all():
        return None
    bare = pc.ascii_trim(texts.cast(pa.large_string()), _AROUND_A_DOUBLE)
    is_hex = arrays.to_numpy(pc.match_substring(bare, "x"))
    is_hex = is_hex | arrays.to_numpy(pc.match_substring(bare, "X"))
    numbers = np.empty(len(bare))
    numbers[~is_hex] = arrays.to_numpy(arrays.take(bare, np.flatnonzero(~is_hex)).cast("float64"))
    numbers[is_hex] = list(map(_from_hex, arrays.take(bare, np.flatnonzero(is_hex)).to_pylist()))
    return numbers


def _from_hex(text: str) -> float:
    try:
        return float.fromhex(text)
    except OverflowError:
        return -math.inf if text.startswith("-") else math.inf


def widen(numbers: Ints) -> Wide:
    return np.stack((numbers >> 32, numbers & _LOW_BITS))


def wide_sums(numbers: Wide, groups: Ints, count: int) -> Wide:
    """The exact sum in each of `count` groups, of up to 2**31 longs or earlier sums."""
    sums = np.zeros((2, count), np.int64)
    high, low = sums
    np.add.at(high, groups, numbers[0])
    np.add.at(low, groups, numbers[1])
    high += low >> 32
    low &= _LOW_BITS
    return sums


def narrow(sums: Wide) -> tuple[Ints, Mask]:
    """Each sum as a long, and whether it is too large for that."""
    high, low = sums
    numbers = high << 32 | low
    return numbers, numbers >> 32 != high
