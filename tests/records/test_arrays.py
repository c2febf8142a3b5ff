"""Operations on many strings at once, against the same on one at a time."""

import re
from itertools import accumulate

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from streaming.records import arrays

items = st.lists(st.sampled_from([b"a", b"b", b"\0", b"\xff"]), max_size=6).map(b"".join)


@st.composite
def columns(draw):
    """A list, and the same as a slice of a longer array."""
    before, wanted, after = (draw(st.lists(items, max_size=most)) for most in (2, 12, 2))
    return wanted, arrays.from_list(before + wanted + after).slice(len(before), len(wanted))


@given(columns())
def test_views_of_a_column(column):
    expected, strings = column
    spans = arrays.spans(strings)
    assert arrays.flat(strings).tobytes() == b"".join(expected)
    assert [spans.item(row) for row in range(len(expected))] == expected
    assert arrays.from_offsets(*arrays.layout(strings)).to_pylist() == expected


@given(st.binary(max_size=20), st.data())
def test_gather_takes_any_ranges(buffer, data):
    bound = st.integers(0, len(buffer))
    ranges = data.draw(st.lists(st.tuples(bound, bound).map(sorted)))
    starts, ends = np.array(ranges, np.int64).reshape(-1, 2).T
    gathered = arrays.Spans(arrays.as_bytes(buffer), starts, ends).gather()
    gathered.validate(full=True)
    assert gathered.to_pylist() == [buffer[start:end] for start, end in ranges]


@given(columns(), items)
def test_join_take_and_repeat(column, glue):
    expected, strings = column
    assert arrays.join(strings, glue, strings).to_pylist() == [s + glue + s for s in expected]
    assert arrays.take(strings, np.arange(len(expected))[::-1]).to_pylist() == expected[::-1]
    assert arrays.repeated(glue, len(expected)).to_pylist() == [glue] * len(expected)


@given(columns())
def test_distinct_and_changes(column):
    expected, strings = column
    values, numbers = arrays.distinct(strings)
    assert values.to_pylist() == list(dict.fromkeys(expected))
    assert [values[number].as_py() for number in numbers] == expected
    changed = [row == 0 or item != expected[row - 1] for row, item in enumerate(expected)]
    assert arrays.changes(strings).tolist() == changed


@given(columns(), st.sampled_from([b"a", b"aa", b"ab", b"\0\xff", b"aba"]))
def test_occurrences_stay_within_strings(column, pattern):
    expected, strings = column
    starts = accumulate(map(len, expected), initial=arrays.layout(strings)[1][0])
    assert arrays.occurrences(strings, pattern).tolist() == [
        start + match.start()
        for item, start in zip(expected, starts, strict=False)
        for match in re.finditer(pattern, item)
    ]


@given(st.lists(st.integers(-(1 << 63), (1 << 63) - 1)))
def test_numbers_cross_both_ways(numbers):
    vector = np.array(numbers, np.int64)
    assert arrays.to_numpy(arrays.to_arrow(vector)[1:]).tolist() == numbers[1:]
    rows = arrays.from_rows(vector.astype(">i8"))
    assert rows.to_pylist() == [number.to_bytes(8, signed=True) for number in numbers]
