import itertools

import pytest
from hypothesis import given
from hypothesis import strategies as st

from streaming.job.errors import DataError
from streaming.job.settings import Protocol
from streaming.records import batch, frames, typedbytes
from streaming.records.arrays import as_bytes
from streaming.records.writables import text_form
from tests.records.binary_cases import VALUES, column, cut, damage, rows, sized

RAW, TYPED = Protocol.RAW_BYTES, Protocol.TYPED_BYTES
CARRIED = {RAW: batch.BYTES, TYPED: batch.TYPED}


@pytest.mark.parametrize(
    ("writable", "stored", "raw", "typed"),
    [
        (batch.TEXT, b"ab", "00000003 026162", "07 00000002 6162"),
        (batch.TEXT, b"\xff", "00000002 01ff", "07 00000003 efbfbd"),
        (batch.BYTES, b"ab", "00000002 6162", "00 00000002 6162"),
        (batch.BOOLEAN, b"\1", "00000001 01", "02 01"),
        (batch.INT, b"\0\0\0\7", "00000004 00000007", "03 00000007"),
        (batch.VINT, b"\x87\x70", "00000002 8770", "03 ffffff8f"),
        (batch.VLONG, b"\5", "00000001 05", "04 0000000000000005"),
        (batch.TYPED, b"\2\1", "00000002 0201", "02 01"),
        ("a.B", b"\7", "00000001 07", "32 00000008 00000003 612e42 07"),
    ],
)
def test_frames(writable, stored, raw, typed):
    values = column(writable, [stored, stored])
    assert frames.frame(values, RAW).to_pylist() == [bytes.fromhex(raw)] * 2
    assert frames.frame(values, TYPED).to_pylist() == [bytes.fromhex(typed)] * 2


def test_a_collection_that_hadoop_would_convert_is_refused():
    with pytest.raises(DataError, match="MapWritable"):
        frames.frame(column("org.apache.hadoop.io.MapWritable", [b"\0"]), TYPED)


def draw_stream(data, protocol):
    values = VALUES[CARRIED[protocol]]
    records = data.draw(st.lists(st.tuples(values, values), max_size=4))
    framed = frames.frame(column(CARRIED[protocol], itertools.chain(*records)), protocol)
    return records, b"".join(framed.to_pylist())


@given(st.sampled_from([RAW, TYPED]), st.data())
def test_records_read_back_however_the_stream_is_cut(protocol, data):
    records, stream = draw_stream(data, protocol)
    assert rows(frames.read_pairs(cut(data, stream), protocol)) == records


@given(st.sampled_from([RAW, TYPED]), st.data())
def test_a_damaged_stream_is_refused_or_read_to_its_last_byte(protocol, data):
    stream = damage(data, draw_stream(data, protocol)[1])
    try:
        batches = list(frames.read_pairs(cut(data, stream), protocol))
    except DataError as error:
        message = str(error)
    else:
        items = column(CARRIED[protocol], itertools.chain(*rows(batches)))
        assert b"".join(frames.frame(items, protocol).to_pylist()) == stream
        assert len(text_form(items)) == len(items.strings)
        return
    assert f"not valid {protocol.value} at byte" in message


@pytest.mark.parametrize(
    ("protocol", "stream", "complaint"),
    [
        (RAW, bytes(8) + b"\0\0\0\1k", "byte 8: the data ends inside the record"),
        (RAW, bytes(8) + b"\xff\xff\xff\xfe", "byte 8: a length of -2 is negative"),
        (TYPED, b"\2\1\2\1word\t1\n", r"byte 4: .* over the limit.*'word\\t1\\n'"),
        (TYPED, b"\2\1\x08\xff\xff\xff\xff", "byte 2: a length of -1"),
    ],
)
def test_errors_give_the_offset(protocol, stream, complaint):
    with pytest.raises(DataError, match=complaint):
        list(frames.read_pairs([as_bytes(stream[:4]), as_bytes(stream[4:])], protocol))


@pytest.mark.parametrize("protocol", [RAW, TYPED])
def test_text_is_refused_without_waiting_for_more(protocol):
    with pytest.raises(DataError, match="over the limit"):
        list(frames.read_pairs(itertools.repeat(as_bytes(b"hello\t1\n")), protocol))


def test_a_record_that_never_ends_is_refused_at_the_limit(monkeypatch):
    monkeypatch.setattr(frames, "MAX_RECORD_BYTES", 1000)
    chunks = itertools.chain([b"\x09"], itertools.repeat(b"\2\1"))
    with pytest.raises(DataError, match="record is over the limit"):
        list(frames.read_pairs(map(as_bytes, chunks), TYPED))


def test_a_record_of_many_chunks_is_walked_in_linear_time(monkeypatch):
    walked, walk = [], typedbytes.walk
    monkeypatch.setattr(typedbytes, "walk", lambda data: walked.append(len(data)) or walk(data))
    key, value = sized(7, b"k"), b"\x09" + b"\2\1" * 20_000 + b"\xff"
    stream = key + value
    chunks = [as_bytes(stream[start : start + 50]) for start in range(0, len(stream), 50)]
    assert rows(frames.read_pairs(chunks, TYPED)) == [(key, value)]
    assert sum(walked) < 3 * len(stream)
