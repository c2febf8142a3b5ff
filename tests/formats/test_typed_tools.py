import io

import pytest

from streaming.formats.sequencefile import read_sequence
from streaming.formats.typed_tools import dump, load
from streaming.job.errors import DataError, JobRefused
from streaming.records.arrays import as_bytes
from streaming.records.batch import TYPED, FileLines
from tests.records.binary_cases import sized

STREAM = sized(7, b"key") + b"\x09\x02\x01\xff" + b"\x01\x05" + sized(0, b"\n")


def dumped(batches):
    out = io.BytesIO()
    dump(batches, out)
    return out.getvalue()


def test_text_is_dumped_as_offsets_and_strings():
    assert dumped([FileLines(as_bytes(b"ab\n"), 0)]) == b"\4" + bytes(8) + sized(7, b"ab")


@pytest.mark.parametrize("stream", [b"", STREAM])
def test_what_is_loaded_dumps_the_same(tmp_path, stream):
    path = tmp_path / "new" / "data.seq"
    load(io.BytesIO(stream), path)
    with path.open("rb") as file:
        batches = list(read_sequence(file, 0, path.stat().st_size, 1000))
    assert batches[0].keys.writable == batches[0].values.writable == TYPED
    assert dumped(batches) == stream
    assert list(path.parent.iterdir()) == [path]


def test_an_existing_path_is_left_alone(tmp_path):
    (tmp_path / "data").write_text("mine")
    with pytest.raises(JobRefused, match="already exists"):
        load(io.BytesIO(STREAM), tmp_path / "data")
    assert (tmp_path / "data").read_text() == "mine"


def test_a_broken_stream_leaves_nothing(tmp_path):
    with pytest.raises(DataError, match="ends inside"):
        load(io.BytesIO(STREAM[:-1]), tmp_path / "data")
    assert list(tmp_path.iterdir()) == []
