import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from streaming.job.errors import DataError
from streaming.records import vint
from streaming.records.arrays import as_bytes
from tests.conformance.runner import Reader

EDGES = [sign * (1 << bits) + step for bits in range(63) for sign in (1, -1) for step in (-1, 0)]
numbers = st.integers(-(2**63), 2**63 - 1) | st.integers(-300, 300) | st.sampled_from(EDGES)


@pytest.mark.parametrize(
    ("number", "spelt"), [(127, "7f"), (128, "8f80"), (300, "8e012c"), (-112, "90"), (-113, "8770")]
)
def test_known_encodings(number, spelt):
    assert vint.encode(number).hex() == spelt


@given(st.lists(numbers))
def test_scalar_and_array_forms_agree_with_an_independent_decoder(values):
    encoded = [vint.encode(value) for value in values]
    assert [Reader(item).vint() for item in encoded] == values
    assert [vint.decode(b"x" + item, 1) for item in encoded] == [
        (value, 1 + len(item)) for value, item in zip(values, encoded, strict=True)
    ]
    assert vint.encode_each(np.array(values, np.int64)).to_pylist() == encoded
    assert vint.decode_all(as_bytes(b"".join(encoded))).tolist() == values


@given(st.lists(st.integers(0x7E, 0x91) | st.integers(0, 255)).map(bytes))
def test_any_bytes_decode_alike_one_by_one_and_all_at_once(data):
    expected, position = [], 0
    try:
        while position < len(data):
            number, position = vint.decode(data, position)
            expected.append(number)
    except DataError:
        with pytest.raises(DataError, match="ends inside"):
            vint.decode_all(as_bytes(data))
    else:
        assert vint.decode_all(as_bytes(data)).tolist() == expected
