import numpy as np
import pytest

from streaming.formats.codecs import decompress_block
from streaming.formats.writers import open_part
from streaming.job.errors import DataError
from streaming.job.settings import Codec, OutputFormat, OutputSettings
from streaming.records.arrays import as_bytes
from streaming.records.batch import BYTES, LONG, NULL, TEXT, FileLines, Lines, no_pairs
from tests.conformance import runner
from tests.records.binary_cases import pairs_of

LINES = Lines(as_bytes(b"a\t1\nb\nc\t\n"))
NO_LINES = Lines(np.empty(0, np.uint8))
PAIRS = pairs_of([(b"a", b"1"), (b"b", b"")])


@pytest.fixture
def parts(tmp_path):
    def write_part(*batches, **settings):
        with open_part(tmp_path / "part-00003", OutputSettings(**settings)) as write:
            for batch in batches:
                write(batch)
        return runner.read_output(tmp_path)

    return write_part


@pytest.mark.parametrize(
    ("batch", "settings", "expected"),
    [
        (LINES, {}, b"a\t1\nb\t\nc\t\n"),
        (LINES, {"separator": b"::"}, b"a::1\nb::\nc::\n"),
        (LINES, {"separator": b",", "verbatim": True}, b"a\t1\nb\nc\t\n"),
        (PAIRS, {}, b"a\t1\nb\t\n"),
        (PAIRS, {"separator": b""}, b"a1\nb\n"),
        (PAIRS, {"separator": b",", "verbatim": True}, b"a,1\nb\n"),
        (FileLines(as_bytes(b"x\r\ny\n"), 10), {}, b"10\tx\n13\ty\n"),
        (pairs_of([(b"a\n", b"")], BYTES, NULL), {}, b"61 0a\n"),
        (pairs_of([(b"", b"v")], NULL, TEXT), {}, b"v\n"),
        (pairs_of([(b"", b"")], NULL, NULL), {}, b""),
        (NO_LINES, {}, b""),
        (no_pairs(LONG, BYTES), {"verbatim": True}, b""),
    ],
)
def test_text(parts, batch, settings, expected):
    assert parts(batch, batch, **settings) == {"part-00003": expected * 2}


@pytest.mark.parametrize("count", [0, 2])
@pytest.mark.parametrize("codec", Codec)
def test_compressed_text_has_a_suffix_and_is_a_stream_even_if_empty(parts, codec, count):
    ((name, content),) = parts(*[PAIRS] * count, codec=codec).items()
    assert name == "part-00003" + codec.value
    assert content
    assert decompress_block(codec, content) == b"a\t1\nb\t\n" * count


@pytest.mark.parametrize("kind", [OutputFormat.TEXT, OutputFormat.SEQUENCE])
def test_a_lazy_part_appears_with_its_first_record(parts, kind):
    assert parts(NO_LINES, no_pairs(), format=kind, lazy=True) == {}
    assert parts(NO_LINES, LINES, PAIRS, format=kind, lazy=True) == parts(LINES, PAIRS, format=kind)


def test_null_output_writes_nothing(parts):
    assert parts(LINES, format=OutputFormat.NULL) == {}


@pytest.mark.parametrize(
    ("codec", "blocks", "compression"),
    [(None, True, "none"), (Codec.GZIP, False, "record"), (Codec.LZ4, True, "block")],
)
def test_sequence_files_have_no_suffix(parts, codec, blocks, compression):
    files = parts(LINES, format=OutputFormat.SEQUENCE, codec=codec, block_compression=blocks)
    found = runner.read_sequence_file(files["part-00003"])
    assert found.compression == compression
    assert found.records == [(b"a", b"1"), (b"b", b""), (b"c", b"")]


@pytest.mark.parametrize(
    ("batches", "types"), [([], (TEXT, TEXT)), ([no_pairs(LONG, BYTES)], (LONG, BYTES))]
)
def test_an_empty_sequence_file_has_types(parts, batches, types):
    found = runner.read_sequence_file(parts(*batches, format=OutputFormat.SEQUENCE)["part-00003"])
    assert (found.key_class, found.value_class, found.records) == (*types, [])


def test_types_may_not_change_within_a_sequence_file(parts):
    with pytest.raises(DataError, match=r"LongWritable.*followed by.*Text"):
        parts(no_pairs(LONG, TEXT), PAIRS, format=OutputFormat.SEQUENCE)


def test_errors_of_the_disk_pass_through(tmp_path):
    with pytest.raises(FileNotFoundError), open_part(tmp_path / "no" / "part", OutputSettings()):
        pass
