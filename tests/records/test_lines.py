"""Lines, and the batches made of them, against `bytes.splitlines` and `bytes.split`."""

from itertools import accumulate, pairwise

import pytest
from hypothesis import given
from hypothesis import strategies as st

from streaming.job.errors import DataError
from streaming.records import lines
from streaming.records.arrays import as_bytes
from streaming.records.batch import FileLines, Lines

parts = st.sampled_from([b"\n", b"\r", b"\r\n", b"\t", b"a", b"ab", b"\0", b"\xff" * 300])
texts = st.lists(parts, max_size=30).map(b"".join)
whole_texts = texts.map(lambda text: text + b"\n" if text[-1:] not in b"\r\n" else text)


def rows(batch):
    pairs = batch.pairs()
    return list(zip(pairs.keys.strings.to_pylist(), pairs.values.strings.to_pylist(), strict=True))


def assert_holds(batch, expected, data):
    assert len(batch) == len(expected)
    assert rows(batch) == expected
    start = data.draw(st.integers(0, len(batch)))
    stop = data.draw(st.integers(start, len(batch)))
    assert rows(batch.slice(start, stop)) == expected[start:stop]
    assert rows(batch.pairs().slice(start, stop)) == expected[start:stop]


@given(texts, st.data())
def test_chunks_are_cut_only_between_lines(text, data):
    cuts = sorted(data.draw(st.lists(st.integers(0, len(text)))))
    chunks = [as_bytes(text[start:stop]) for start, stop in pairwise([0, *cuts, len(text)])]
    blocks = [block.tobytes() for block in lines.whole_lines(chunks)]
    assert b"".join(blocks) in (text, text + b"\n")
    assert all(block.endswith((b"\n", b"\r")) for block in blocks)
    assert [line for block in blocks for line in block.splitlines()] == text.splitlines()


def test_a_line_past_the_limit_is_refused(monkeypatch):
    monkeypatch.setattr(lines, "MAX_RECORD_BYTES", 10)
    with pytest.raises(DataError, match="longer than the limit"):
        list(lines.whole_lines([as_bytes(b"abcd")] * 3))


@given(whole_texts, st.integers(0, 1 << 40), st.data())
def test_file_lines_are_keyed_by_offset(text, offset, data):
    batch = FileLines(as_bytes(text), offset)
    starts = accumulate(map(len, text.splitlines(keepends=True)), initial=offset)
    assert batch.plain.tobytes() == b"".join(line + b"\n" for line in text.splitlines())
    keys = [start.to_bytes(8) for start in starts][:-1]
    assert_holds(batch, list(zip(keys, text.splitlines(), strict=True)), data)


@given(texts, st.sampled_from([b"\t", b"a", b"aa", b"ab", b"\n"]), st.integers(1, 3), st.data())
def test_keys_end_at_the_nth_separator(text, separator, n, data):
    fields = [line.split(separator) for line in text.splitlines()]
    expected = [(separator.join(row[:n]), separator.join(row[n:])) for row in fields]
    plain = b"".join(line + b"\n" for line in text.splitlines())
    assert_holds(Lines(as_bytes(plain), separator, n), expected, data)
