from itertools import accumulate

import pytest
from hypothesis import given
from hypothesis import strategies as st

from streaming.job.errors import DataError
from streaming.job.limits import MAX_NESTING
from streaming.records import typedbytes
from streaming.records.batch import TYPED
from streaming.records.writables import text_form
from tests.records.binary_cases import column, sized, typed_values


@given(st.lists(typed_values, max_size=4), st.data())
def test_the_walk_finds_the_whole_values_of_any_prefix(values, data):
    stream = b"".join(value[0] for value in values)
    size = data.draw(st.integers(0, len(stream)))
    ends = accumulate((len(value[0]) for value in values), initial=0)
    assert typedbytes.walk(stream[:size]) == [end for end in ends if end <= size]


@given(st.lists(typed_values, max_size=6))
def test_text_form_matches_a_model(values):
    texts = text_form(column(TYPED, [value[0] for value in values]))
    assert texts.to_pylist() == [value[1].encode() for value in values]


def test_a_broken_string_is_repaired_in_its_text_form():
    assert text_form(column(TYPED, [sized(7, b"a\xff")])).to_pylist() == ["a\ufffd".encode()]


def test_nesting_is_allowed_up_to_the_limit():
    deepest = b"\x09" * MAX_NESTING + b"\xff" * MAX_NESTING
    assert typedbytes.walk(deepest) == [0, len(deepest)]
    assert text_form(column(TYPED, [deepest]))[0].as_py() == b"[" * MAX_NESTING + b"]" * MAX_NESTING
    with pytest.raises(DataError, match="nested deeper"):
        typedbytes.walk(b"\x09" + deepest)


@pytest.mark.parametrize("stream", [b"\x0b", b"\x31", b"\xc9", b"\xff", b"\x09\x08\0\0\0\1\xff"])
def test_other_codes_are_refused(stream):
    with pytest.raises(DataError, match=f"{stream[-1]} is not a type code"):
        typedbytes.walk(stream)
