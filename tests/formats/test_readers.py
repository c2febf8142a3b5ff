import bz2
import gzip
import os
import zlib

import pytest

from streaming.formats import marks
from streaming.formats.locate import locate
from streaming.formats.readers import read_split
from streaming.formats.splitting import plan_splits
from streaming.job.errors import DataError, StorageError
from streaming.job.settings import InputFormat, InputSettings
from streaming.records.batch import FileLines
from tests.formats.inputs import everything, saved

TEXT = InputSettings()
XML = InputSettings(format=InputFormat.XML, xml_begin=b"<i>", xml_end=b"</i>")
FIXED = InputSettings(format=InputFormat.FIXED_LENGTH, record_length=4)
KEY_VALUE = InputSettings(format=InputFormat.KEY_VALUE, key_value_separator=b"=", delimiter=b"1")
PACKERS = {"": bytes, ".gz": gzip.compress, ".bz2": bz2.compress, ".deflate": zlib.compress}


@pytest.mark.parametrize("suffix", PACKERS)
@pytest.mark.parametrize(
    ("settings", "data", "expected"),
    [
        (TEXT, b"\xef\xbb\xbfa\r\n\xe9", [(0, b"a"), (6, b"\xe9")]),
        (TEXT._replace(delimiter=b"<>"), b"a\n<><>b", [(0, b"a\n"), (4, b""), (6, b"b")]),
        (TEXT._replace(format=InputFormat.AUTO), b"SE\nQ", [(0, b"SE"), (3, b"Q")]),
        (KEY_VALUE, b"a=1=2\rb", [(b"a", b"1=2"), (b"b", b"")]),
        (KEY_VALUE._replace(max_line=5), b"a=1\nb=long\n", [(b"a", b"1")]),
        (FIXED, b"\xff\xfe\n\nabcd", [(0, b"\xff\xfe\n\n"), (4, b"abcd")]),
        (XML, b"<<i>a\n<</i><i>", [(b"<i>a\n<</i>", b"")]),
        (
            XML._replace(xml_regex=True, xml_begin="(?i)<[éI]>".encode()),
            "<é><![CDATA[</i>]]></i><i></i>".encode(),
            [("<é><![CDATA[</i>]]></i>".encode(), b""), (b"<i></i>", b"")],
        ),
    ],
)
def test_formats_and_codecs(tmp_path, suffix, settings, data, expected):
    file = saved(tmp_path, PACKERS[suffix](data), f"data{suffix}")
    assert everything([file], settings, block_bytes=3) == expected


def test_text_comes_in_blocks_and_closing_closes_the_file(tmp_path):
    [split] = plan_splits([saved(tmp_path, b"line\n" * 100)], TEXT, None)
    before = os.listdir("/dev/fd")
    batches = read_split(split, TEXT, 50)
    batch = next(batches)
    assert isinstance(batch, FileLines)
    assert len(batch.data) == 50
    batches.close()
    assert os.listdir("/dev/fd") == before


@pytest.mark.parametrize("settings", [TEXT, XML, TEXT._replace(delimiter=b";")])
@pytest.mark.parametrize("encoding", ["UTF-16-LE", "UTF-16-BE", "UTF-32-LE", "UTF-32-BE"])
def test_wide_encodings_are_named(tmp_path, settings, encoding):
    file = saved(tmp_path, "\ufeffa b\n".encode(encoding))
    with pytest.raises(DataError, match=f"^data.txt: .*iconv -f {encoding[:6]} -t UTF-8"):
        everything([file], settings, block_bytes=1)


def test_damage_names_the_file(tmp_path, monkeypatch):
    with pytest.raises(DataError, match=r"^cut\.gz: "):
        everything([saved(tmp_path, gzip.compress(b"a\n" * 99)[:-9], "cut.gz")], TEXT)
    with pytest.raises(DataError, match=r"^data\.txt: .*at byte 8, has 2 of 4 bytes"):
        everything([saved(tmp_path, b"0123456789")], FIXED, block_bytes=3)
    monkeypatch.setattr(marks, "MAX_RECORD_BYTES", 20)
    with pytest.raises(DataError, match=r"^data\.txt: the record at byte 2 is longer"):
        everything([saved(tmp_path, b"..<i>" + b"x" * 50)], XML, block_bytes=3)


def test_a_file_that_changes_after_listing(tmp_path):
    file = saved(tmp_path, b"one\ntwo\n")
    saved(tmp_path, b"one\ntwo\nlate\n")
    assert everything([file], TEXT) == [(0, b"one"), (4, b"two")]
    batches = read_split(plan_splits([file], TEXT, None)[0], TEXT, 4)
    next(batches)
    os.truncate(file.location, 6)
    for read in (lambda: list(batches), lambda: everything([file], TEXT)):
        with pytest.raises(DataError, match=r"^data\.txt: it had 8 bytes .* ends at byte 6"):
            read()
    os.remove(file.location)
    with pytest.raises(StorageError, match=r"data\.txt: No such file"):
        everything([file], TEXT)


def test_locate_across_the_files_of_a_split(tmp_path):
    files = [saved(tmp_path, b"a\nb;c;", "x"), saved(tmp_path, gzip.compress(b"d\n\n;e"), "y.gz")]
    settings = InputSettings(format=InputFormat.COMBINE, delimiter=b";")
    [split] = plan_splits(files, settings, None)
    places = [("x:2", b"c"), ("y.gz:1", b"d\n\n"), ("y.gz:3", b"e")]
    assert locate(split, settings, [1, 2, 3]) == places
    with pytest.raises(DataError, match="fewer records"):
        locate(split, settings, [4])
