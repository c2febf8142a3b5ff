import struct

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from streaming.job.errors import DataError
from streaming.records import batch, vint, writables
from streaming.records.arrays import from_list, spans
from tests.records.binary_cases import VALUES, column, java_double

FORMS = [
    (batch.TEXT, b"caf\xe9", b"caf\xe9"),
    (batch.BYTES, b"\x00\x0f\xff", b"00 0f ff"),
    (batch.BYTE, b"\xfb", b"-5"),
    (batch.BOOLEAN, b"\x01", b"true"),
    (batch.BOOLEAN, b"\x00", b"false"),
    (batch.INT, struct.pack(">i", -70000), b"-70000"),
    (batch.LONG, struct.pack(">q", -(2**63)), b"-9223372036854775808"),
    (batch.VINT, vint.encode(-113), b"-113"),
    (batch.VLONG, vint.encode(2**40), b"1099511627776"),
    (batch.FLOAT, struct.pack(">f", 0.1), b"0.1"),
    (batch.DOUBLE, struct.pack(">d", 123456789.25), b"1.2345678925E8"),
    (batch.NULL, b"", b"(null)"),
    (batch.TYPED, b"\x03\x00\x00\x00\x0c", b"12"),
]


@pytest.mark.parametrize("count", [0, 3])
@pytest.mark.parametrize(("writable", "stored", "text"), FORMS)
def test_text_forms(writable, stored, text, count):
    values = column(writable, [stored] * count)
    assert writables.text_form(values).to_pylist() == [text] * count
    piped = stored if writable in (batch.BYTES, batch.TYPED) else text
    assert writables.pipe_text(values).to_pylist() == [piped] * count


@given(st.lists(st.binary(max_size=3)))
def test_bytes_are_spaced_hex(items):
    texts = writables.text_form(column(batch.BYTES, items)).to_pylist()
    assert texts == [item.hex(" ").encode() for item in items]


def test_integers():
    assert writables.integers(column(batch.BYTE, [b"\xff"])).tolist() == [-1]
    assert writables.integers(column(batch.BOOLEAN, [b"\0", b"\1", b"\2"])).tolist() == [0, 1, 1]
    assert writables.integers(column(batch.VLONG, [b"\x8e\x01\x2c", b"\5"])).tolist() == [300, 5]
    with pytest.raises(DataError, match="expected whole numbers"):
        writables.integers(column(batch.TEXT, [b"1"]))


def test_an_unknown_class_has_no_text_form():
    with pytest.raises(DataError, match=r"com\.example\.Point.*rawbytes"):
        writables.pipe_text(column("com.example.Point", [b"xy"]))


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_java_doubles_match_a_model(dtype):
    random = np.random.default_rng(0)
    tens = (10.0 ** np.arange(-37, 38)).astype(dtype)
    numbers = np.concatenate(
        [
            np.frombuffer(random.bytes(16_000), dtype),
            *(tens, -tens, np.nextafter(tens, 0), np.nextafter(tens, np.inf)),
            (random.integers(-9999, 9999, 2000) * 10.0 ** random.integers(-9, 9, 2000)).astype(
                dtype
            ),
            np.array([0, -0.0, np.inf, -np.inf, np.nan], dtype),
        ]
    )
    expected = [java_double(str(number)).encode() for number in numbers]
    assert writables.java_doubles(numbers).to_pylist() == expected


@given(st.lists(st.lists(st.sampled_from(b"a\n\x80\xa9\xc3\xe2\xf0\x9f\xff")).map(bytes)))
def test_each_string_is_repaired_by_itself(items):
    repaired = writables.repair_utf8(column(batch.TEXT, items).strings)
    assert repaired.to_pylist() == [item.decode(errors="replace").encode() for item in items]


def test_an_encoded_surrogate_is_one_replacement():
    assert writables.repair_utf8(from_list([b"\xed\xa0\x80!"])).to_pylist() == ["\ufffd!".encode()]


def test_valid_text_is_not_copied():
    strings = from_list(["é".encode(), b"a"])
    assert writables.repair_utf8(strings) is strings


@given(st.sampled_from(list(VALUES)), st.data())
def test_serialized_values_read_back(writable, data):
    items = data.draw(st.lists(VALUES[writable], max_size=5))
    stored = writables.serialize(column(writable, items))
    assert writables.deserialize(writable, spans(stored)).strings.to_pylist() == items


@pytest.mark.parametrize(
    ("writable", "stored"),
    [
        (batch.TEXT, b""),
        (batch.TEXT, b"\2a"),
        (batch.BYTES, b"\0\0"),
        (batch.BYTES, b"\0\0\0\1ab"),
        (batch.INT, b"abc"),
        (batch.NULL, b"a"),
        (batch.VINT, vint.encode(2**31)),
        (batch.VLONG, b"\1\1"),
        (batch.TYPED, b"\0\0\0\4\2\1\2\1"),
        (batch.TYPED, b"\0\0\0\0"),
    ],
)
def test_a_span_must_be_exactly_one_value(writable, stored):
    with pytest.raises(DataError):
        writables.deserialize(writable, spans(from_list([stored])))
