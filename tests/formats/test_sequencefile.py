import io
import struct
from itertools import pairwise
from unittest import mock

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from streaming.formats import sequence_writer, sequencefile
from streaming.formats.sequence_writer import SequenceWriter
from streaming.formats.sequencefile import read_sequence
from streaming.job.errors import DataError
from streaming.job.settings import Codec, OutputSettings
from streaming.records import batch
from streaming.records.writables import serialize, text_form
from tests.conformance import runner
from tests.formats.recorded import FILES
from tests.records.binary_cases import VALUES, bounds, damage, pairs_of, rows

PLAIN = OutputSettings()
RECORD = OutputSettings(codec=Codec.DEFLATE)
BLOCK = OutputSettings(codec=Codec.DEFLATE, block_compression=True, sequence_block_bytes=40)
layouts = st.just(PLAIN) | st.builds(
    OutputSettings,
    codec=st.sampled_from(Codec),
    block_compression=st.booleans(),
    sequence_block_bytes=st.integers(0, 200),
)


def written(batches, layout=PLAIN):
    file = io.BytesIO()
    with mock.patch.object(sequence_writer, "_SYNC_INTERVAL", 20):
        writer = SequenceWriter(file.write, layout)
    for pairs in batches:
        writer.write(pairs)
    writer.finish()
    return file.getvalue()


def read(content, start=0, end=None, block_bytes=1000):
    end = len(content) if end is None else end
    with mock.patch.object(sequencefile, "_OVERRUN_BYTES", 33):
        return list(read_sequence(io.BytesIO(content), start, end, block_bytes))


def as_the_runner_sees(batches):
    def stored(side):
        return side if side.writable == batch.TEXT else side._replace(strings=serialize(side))

    return rows(batch.Pairs(stored(pairs.keys), stored(pairs.values)) for pairs in batches)


@st.composite
def any_pairs(draw):
    types = [draw(st.sampled_from(list(VALUES))) for _ in range(2)]
    return pairs_of(draw(st.lists(st.tuples(*map(VALUES.get, types)), max_size=12)), *types)


@pytest.mark.parametrize("name", [name for name in FILES if FILES[name].startswith(b"SEQ\6")])
def test_recorded_files_read_whole_and_in_small_splits(name):
    content, expected = FILES[name], runner.read_sequence_file(FILES[name])
    batches = read(content)
    assert batches[0].keys.writable == expected.key_class
    assert batches[0].values.writable == expected.value_class
    assert as_the_runner_sees(batches) == expected.records
    splits = [read(content, start, start + 7) for start in range(0, len(content), 7)]
    assert [row for split in splits for row in rows(split)] == rows(batches)


@given(any_pairs(), layouts, st.integers(1, 300), st.data())
def test_every_record_is_in_exactly_one_split(pairs, layout, block_bytes, data):
    content = written([pairs], layout)
    splits = [read(content, *bound, block_bytes) for bound in bounds(data, len(content))]
    assert [row for split in splits for row in rows(split)] == rows([pairs])
    for split in splits:
        assert split[0].keys.writable == pairs.keys.writable
        assert len(split) == 1 or all(map(len, split))


@pytest.mark.parametrize("layout", [PLAIN, RECORD, BLOCK])
def test_a_file_can_be_split_at_every_byte(layout):
    records = [(b"key %d" % n, b"value" * n) for n in range(8)]
    content = written([pairs_of(records)], layout)
    splits = [rows(read(content, *bound)) for bound in pairwise(range(len(content) + 1))]
    assert [row for split in splits for row in split] == records
    assert sum(map(bool, splits)) >= 3


@given(any_pairs(), layouts, st.data())
def test_the_bytes_do_not_depend_on_batching_and_suit_another_reader(pairs, layout, data):
    content = written([pairs], layout)
    assert written([pairs.slice(*bound) for bound in bounds(data, len(pairs))], layout) == content
    if layout.codec is not Codec.ZSTD:
        assert runner.read_sequence_file(content).records == as_the_runner_sees([pairs])


@settings(max_examples=3 * settings().max_examples)
@given(any_pairs(), layouts, st.data())
def test_damage_gives_our_error_or_sound_values(pairs, layout, data):
    content = written([pairs], layout)
    kept = data.draw(st.sampled_from([0, len(written([pairs.slice(0, 0)], layout))]))
    content = content[:kept] + damage(data, content[kept:])
    try:
        batches = [pairs for bound in bounds(data, len(content)) for pairs in read(content, *bound)]
    except DataError:
        return
    for side in (side for pairs in batches for side in (pairs.keys, pairs.values)):
        if side.writable in VALUES and side.writable.startswith("org."):
            assert len(text_form(side)) == len(side.strings)
    assert rows(batches) == rows(read(content))


@pytest.mark.parametrize("layout", [PLAIN, RECORD, BLOCK._replace(sequence_block_bytes=10**6)])
def test_batches_are_near_the_size_asked_for(layout):
    batches = read(written([pairs_of([(b"k", b"v" * 99)] * 300)], layout), block_bytes=2000)
    assert sum(map(len, batches)) == 300
    assert 10 < max(map(len, batches)) <= 21


@pytest.mark.parametrize("layout", [PLAIN, RECORD, BLOCK])
def test_a_file_cut_inside_a_record_is_refused(layout):
    content, header = written([pairs_of([(b"k", b"v")])], layout), written([], layout)
    for size in {*range(3, len(content))} - {len(header)}:
        with pytest.raises(DataError, match=r"byte \d+.*(cut short|ends inside)"):
            read(content[:size])


@pytest.mark.parametrize(
    ("record", "complaint"),
    [
        (struct.pack(">ii", 4, 2) + b"\1k\7v", "Text has the wrong length"),
        (struct.pack(">ii", 4, 5) + b"\1k\1v", "key does not fit"),
        (struct.pack(">ii", 2**31 - 1, 2), "over the limit"),
        (struct.pack(">ii", 2**29, 2), "cut short"),
        (struct.pack(">ii", -7, 2), "-7 is negative"),
        (b"\xff" * 20, "marker is not the header's"),
    ],
)
def test_a_damaged_record_is_named_by_its_offset(record, complaint):
    sound = struct.pack(">ii", 4, 2) + b"\1k\1v"
    before = written([]) + sound * 5
    with pytest.raises(DataError, match=f"at byte {len(before)} is damaged: .*{complaint}"):
        read(before + record + sound * 3)


@pytest.mark.parametrize(
    ("content", "complaint"),
    [
        (b"", "not a SequenceFile: it is empty"),
        (b"some text\n", "not a SequenceFile: it starts with 'some text"),
        (b"SEQ\4", "version 4"),
        (b"SEQ\6\1a\1b\1\0\x08LzoCodec", "'LzoCodec'; rewrite it with one of DefaultCodec"),
    ],
)
def test_foreign_files_are_explained(content, complaint):
    with pytest.raises(DataError, match=complaint):
        read(content)


def test_metadata_is_skipped():
    content = b"SEQ\6\1a\1b\0\0\0\0\0\1\1n\2vv" + bytes(16) + struct.pack(">ii", 2, 1) + b"kv"
    assert rows(read(content)) == [(b"k", b"v")]


def test_a_value_may_hold_another_sequence_file():
    inner = written([pairs_of([(b"key", b"value" * 9)] * 5)])
    records = [(b"first", inner), (b"second", inner)]
    content = written([pairs_of(records)])
    splits = [read(content, start, start + 50) for start in range(0, len(content), 50)]
    assert [row for split in splits for row in rows(split)] == records
