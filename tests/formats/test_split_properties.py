"""Every record is in exactly one split: the one that Hadoop's rule names."""

import gzip
import re
from unittest.mock import patch

from hypothesis import example, given
from hypothesis import strategies as st

from streaming.formats import marks, xml_regex
from streaming.formats.locate import locate
from streaming.formats.splitting import plan_splits
from streaming.job.settings import InputFormat, InputSettings
from tests.formats.inputs import by_split, everything, records, temporary

BOM = b"\xef\xbb\xbf"
LINE_END = rb"\r\n|\r|\n"
sizes = st.integers(1, 24)
max_lines = st.none() | st.integers(1, 8)
short_marks = st.text("ab", min_size=1, max_size=3).map(str.encode)


def made_of(*parts, most=40):
    """Any bytes, rich in `parts`, that do not start like UTF-16 or UTF-32."""
    part = st.one_of(*map(st.just, parts), st.binary(max_size=3))
    joined = st.lists(part, min_size=0, max_size=most).map(b"".join)
    texts = st.tuples(joined, joined).map(b"".join)
    return texts.filter(lambda data: not data.startswith((b"\xff\xfe", b"\xfe\xff", b"\0\0\xfe")))


texts = made_of(b"\n", b"\r", b"\r\n", b"a", BOM)


def model_lines(data, terminator=LINE_END, max_line=None):
    at = len(BOM) if data.startswith(BOM) else 0
    found, offset = [], 0
    while at < len(data):
        match = re.compile(terminator).search(data, at)
        text_end, end = match.span() if match else (len(data), len(data))
        if max_line is None or end - at < max_line:
            found.append((offset, data[at:text_end]))
        offset = at = end
    return found


def model_xml(data, begin, end):
    pattern = re.escape(begin) + b".*?" + re.escape(end)
    return [(match.start(), match[0]) for match in re.finditer(pattern, data, re.DOTALL)]


def pieces_and_records(data, settings, block_bytes):
    with temporary(data) as file, patch.object(marks, "_FIRST_PROBE", 1):
        splits = plan_splits([file], settings, None)
        pieces = [piece for split in splits for piece in split.pieces]
        assert [piece.start for piece in pieces] == [0] + [piece.end for piece in pieces[:-1]]
        assert pieces[-1].end == len(data)
        return [(split.pieces[0], records(split, settings, block_bytes)) for split in splits]


def assert_lines_owned(data, settings, block_bytes, expected):
    for piece, found in pieces_and_records(data, settings, block_bytes):
        assert found == [
            (at, line)
            for at, line in expected
            if piece.start < at <= piece.end or at == piece.start == 0
        ]


@given(texts, sizes, sizes, max_lines)
@example(b"a" * 1023 + b"b\r\nc\r" + b"d" * 1024 + b"\r\ne", 1, 4096, None)
def test_every_line_is_in_exactly_one_split(data, split_bytes, block_bytes, max_line):
    settings = InputSettings(block_size=split_bytes, max_line=max_line)
    assert_lines_owned(data, settings, block_bytes, model_lines(data, max_line=max_line))


@given(made_of(b"a", b"b", b"aa", b"\n", BOM), short_marks, sizes, sizes, max_lines)
@example(b"xaaaaaaaaaaay", b"aa", 2, 3, None)
@example(BOM + b"ababababa", b"aba", 1, 1, None)
def test_every_delimited_record_is_in_exactly_one_split(
    data, delimiter, split_bytes, block_bytes, max_line
):
    settings = InputSettings(block_size=split_bytes, delimiter=delimiter, max_line=max_line)
    assert_lines_owned(data, settings, block_bytes, model_lines(data, delimiter, max_line))


@given(made_of(b"a", b"b", b"ab", BOM), short_marks, short_marks, sizes, sizes)
@example(b"<<i>1<i>2<</i> </i><i>3</i><i>", b"<i>", b"</i>", 3, 2)
def test_every_xml_record_is_in_exactly_one_split(data, begin, end, split_bytes, block_bytes):
    settings = InputSettings(
        format=InputFormat.XML, block_size=split_bytes, xml_begin=begin, xml_end=end
    )
    expected = model_xml(data, begin, end)
    for piece, found in pieces_and_records(data, settings, block_bytes):
        assert found == [(text, b"") for at, text in expected if piece.start <= at < piece.end]


@given(made_of(b"<i>", b"<ii>", b"</i>", b"<![CDATA[", b"]]>", "é".encode(), b"<"), sizes)
def test_regex_marks_count_only_outside_cdata(data, block_bytes):
    masked = re.sub(rb"(?s)<!\[CDATA\[.*?(\]\]>|\Z)", lambda match: b"." * len(match[0]), data)
    spans = [match.span() for match in re.finditer(rb"(?s)<ii?>.*?</i>", masked)]
    settings = InputSettings(
        format=InputFormat.XML, block_size=5, xml_begin=b"<ii?>", xml_end=b"</i>", xml_regex=True
    )
    with temporary(data) as file, patch.object(xml_regex, "MAX_MARK_CHARACTERS", 9):
        found = everything([file], settings, None, block_bytes)
        [split] = plan_splits([file], settings, None)
        places = locate(split, settings, range(len(spans)))
    assert found == [(data[start:end], b"") for start, end in spans]
    assert [place.where for place in places] == [f"data.txt: byte {start}" for start, _ in spans]


@given(st.binary(max_size=90), st.integers(1, 9), sizes, sizes)
def test_every_fixed_record_is_in_exactly_one_split(data, length, split_bytes, block_bytes):
    data = data[: len(data) - len(data) % length]
    settings = InputSettings(
        format=InputFormat.FIXED_LENGTH, block_size=split_bytes, record_length=length
    )
    for piece, found in pieces_and_records(data, settings, block_bytes):
        owned = [at for at in range(piece.start, piece.end) if at % length == 0]
        assert found == [(at, data[at : at + length]) for at in owned]


@given(texts, st.integers(1, 4), sizes)
@example(b"\na\n", 1, 8)
def test_nline_gives_each_mapper_its_lines(data, n, block_bytes):
    settings = InputSettings(format=InputFormat.NLINE, lines_per_map=n)
    expected = model_lines(data)
    with temporary(data) as file:
        found = by_split([file], settings, None, block_bytes)
    assert found == [expected[at : at + n] for at in range(0, len(expected), n)]


@given(texts, texts, st.none() | sizes, sizes)
def test_combining_keeps_every_line_in_order(plain, packed, max_split, block_bytes):
    settings = InputSettings(format=InputFormat.COMBINE, max_split=max_split)
    with temporary(plain) as first, temporary(gzip.compress(packed), "b.gz") as second:
        found = everything([first, second, first], settings, None, block_bytes)
    assert found == model_lines(plain) + model_lines(packed) + model_lines(plain)


@given(texts, sizes, max_lines)
def test_locate_numbers_lines_in_the_whole_file(data, split_bytes, max_line):
    settings = InputSettings(block_size=split_bytes, max_line=max_line)
    numbers = {at: number for number, (at, _) in enumerate(model_lines(data), 1)}
    with temporary(data) as file:
        for split in plan_splits([file], settings, None):
            found = records(split, settings)
            expected = [(f"data.txt:{numbers[at]}", line) for at, line in found]
            assert locate(split, settings, range(0, len(found), 2)) == expected[::2]
