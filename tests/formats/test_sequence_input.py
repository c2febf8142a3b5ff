"""SequenceFiles as a job's input: split, read and located."""

import io

import numpy as np
import pytest

from streaming.formats.locate import locate
from streaming.formats.sequence_writer import SequenceWriter
from streaming.formats.splitting import plan_splits
from streaming.job.errors import DataError
from streaming.job.settings import Codec, InputFormat, InputSettings, OutputSettings
from streaming.records.arrays import from_list
from streaming.records.batch import TEXT, Column, Pairs, long_column
from tests.formats.inputs import by_split, everything, records, saved

VALUES = [b"value %d" % number for number in range(200)]
STORED = list(enumerate(VALUES))


@pytest.fixture
def content():
    stream = io.BytesIO()
    settings = OutputSettings(codec=Codec.DEFLATE, block_compression=True, sequence_block_bytes=99)
    writer = SequenceWriter(stream.write, settings)
    writer.write(Pairs(long_column(np.arange(len(VALUES))), Column(TEXT, from_list(VALUES))))
    writer.finish()
    return stream.getvalue()


@pytest.mark.parametrize(
    ("kind", "expected"),
    [
        (InputFormat.SEQUENCE, STORED),
        (InputFormat.AUTO, STORED),
        (InputFormat.SEQUENCE_AS_TEXT, [(b"%d" % key, value) for key, value in STORED]),
    ],
)
def test_splits_cover_the_file_whatever_its_suffix(tmp_path, content, kind, expected):
    file = saved(tmp_path, content, "data.gz")
    parts = by_split([file], InputSettings(format=kind, maps=5), tmp_path)
    assert sum(map(bool, parts)) == 5
    assert [record for part in parts for record in part] == expected


def test_records_are_numbered_in_the_whole_file(tmp_path, content):
    settings = InputSettings(format=InputFormat.SEQUENCE, maps=3)
    split = plan_splits([saved(tmp_path, content, "data.seq")], settings, None)[1]
    key, value = records(split, settings)[9]
    assert locate(split, settings, [9]) == [
        (f"data.seq: record {key + 1}", b"%d\t%b" % (key, value))
    ]


def test_damage_names_the_file(tmp_path, content):
    file = saved(tmp_path, content[:-5], "data.seq")
    with pytest.raises(DataError, match=r"^data\.seq: "):
        everything([file], InputSettings(format=InputFormat.SEQUENCE))


@pytest.mark.s3
def test_ranged_reads_from_a_store(s3, tmp_path, content):
    uri = f"{s3.folder()}/data.seq"
    s3.put(uri, content)
    file = saved(tmp_path, content)._replace(location=uri)
    assert everything([file], InputSettings(format=InputFormat.AUTO, maps=5)) == STORED
