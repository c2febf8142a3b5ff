"""Compare two outputs as multisets of lines, allowing for float rounding.

Equal lines cancel. The rest are sorted by their text without its numbers, then by those numbers,
so that lines which differ only by rounding meet in a merge, and cancel too:

    a 1, b 0.3, c 5   and   a 1, b 0.30000000000000004, c 6   leave   c 5   and   c 6
"""

import math
import re
from collections import Counter, defaultdict
from itertools import islice
from statistics import median
from typing import NamedTuple

# awk prints six digits, so each program that a sum passes through can be off by 5e-6 of it.
PRINTED = 2e-5
# The same sums in the same programs, in whatever order a hash table gave. A clock is off by more.
COMPUTED = 1e-12
_AWK_DIGITS = 6
_SUMMED = 1e-9  # doubles printed in full, after very many additions
_ALMOST_ZERO = 1e-9  # what is left of 0.1 + 0.2 - 0.3
_TYPICAL_LINES = 1000
_NUMBER = re.compile(r"((?<![\w.])-?[0-9]+(?:\.[0-9]+)?(?:[eE][-+]?[0-9]+)?(?![\w.]*\w))")


class Difference(NamedTuple):
    lost: list[str]
    gained: list[str]


class _Line(NamedTuple):
    words: list[str]
    values: list[float]
    numbers: list[str]
    text: str


def compare(
    before: Counter[tuple[str, str]], after: Counter[tuple[str, str]], tolerance: float
) -> Difference | None:
    if dict.__eq__(before, after):  # Counter's own comparison is a Python loop
        return None
    old, new = _parsed(before - after), _parsed(after - before)
    sizes = _typical_sizes(before)
    lost, gained = [], []
    while old and new:
        if _same(old[-1], new[-1], tolerance, sizes):
            del old[-1], new[-1]
        elif old[-1] > new[-1]:
            lost.append(old.pop())
        else:
            gained.append(new.pop())
    lost, gained = lost + old, gained + new
    if not lost and not gained:
        return None
    return Difference(sorted(line.text for line in lost), sorted(line.text for line in gained))


def _parsed(records: Counter[tuple[str, str]]) -> list[_Line]:
    lines = []
    for (key, value), count in records.items():
        text = f"{key}\t{value}" if value else key
        pieces = _NUMBER.split(text)
        lines += [_Line(pieces[::2], [*map(float, pieces[1::2])], pieces[1::2], text)] * count
    return sorted(lines)


def _typical_sizes(records: Counter[tuple[str, str]]) -> dict[int, float]:
    """Of the last number in a line, the last but one, and so on, unless they are whole.

    A sum whose terms nearly cancel is small, but has the rounding error of a typical one.
    """
    columns = defaultdict(list)
    for line in _parsed(Counter(islice(records, _TYPICAL_LINES))):
        for column, value in enumerate(reversed(line.values)):
            if math.isfinite(value) and not value.is_integer():
                columns[column].append(abs(value))
    return {column: median(values) for column, values in columns.items()}


def _same(one: _Line, other: _Line, tolerance: float, sizes: dict[int, float]) -> bool:
    return one.words == other.words and all(
        a == b or _rounded(a, b, tolerance, sizes.get(column, 0))
        for column, (a, b) in enumerate(zip(one.numbers[::-1], other.numbers[::-1], strict=True))
    )


def _rounded(one: str, other: str, tolerance: float, typical: float) -> bool:
    a, b = float(one), float(other)
    if not math.isfinite(a - b):
        return False
    if one.lstrip("-").isdigit() and other.lstrip("-").isdigit():
        # Counts and ids are exact. But among fractions, awk prints 123456.5 as a whole number.
        as_awk = tolerance >= PRINTED and typical > 0 and 1e5 <= abs(a) < 1e6
        return a == b == 0 or (as_awk and abs(a - b) == 1)
    if min(_digits(one), _digits(other)) > _AWK_DIGITS and a and b:
        tolerance = min(tolerance, _SUMMED)
    if math.isclose(a, b, rel_tol=tolerance, abs_tol=max(_ALMOST_ZERO, tolerance * typical)):
        return True
    # In a fixed format such as %.2f, 2.675 can come out either way.
    places = len(one.partition(".")[2])
    is_fixed = places >= 2 and places == len(other.partition(".")[2])
    return is_fixed and abs(a - b) < min(1.5 * 0.1**places, abs(a) / 100)


def _digits(number: str) -> int:
    return len(number.lower().partition("e")[0].replace(".", "").lstrip("-0").rstrip("0"))
