import random
import tracemalloc

import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

from streaming.formats.codecs import (
    Compressor,
    codec_for,
    compress_block,
    decompress,
    decompress_block,
)
from streaming.job.errors import DataError
from streaming.job.settings import Codec
from streaming.records.arrays import as_bytes
from tests.conformance import runner
from tests.formats.recorded import FILES
from tests.records.binary_cases import cut, damage

every_codec = pytest.mark.parametrize("codec", Codec)
contents = st.builds(bytes.__mul__, st.binary(max_size=40), st.integers(1, 30))
LARGE = random.Random(0).randbytes(150_000).hex().encode() * 2


def independent(codec, packed):
    if codec is Codec.ZSTD:
        return pa.CompressedInputStream(pa.BufferReader(packed), "zstd").read()
    return runner.CODECS[codec.name.lower()](packed)


def expand(codec, packed, block_bytes=1 << 20):
    return b"".join(decompress(codec, [as_bytes(packed)], block_bytes))


def test_the_suffix_picks_the_codec():
    names = ["a.GZ", "a.gz.Snappy", "a.gz/b", "agz", "a.zst"]
    assert list(map(codec_for, names)) == [Codec.GZIP, Codec.SNAPPY, None, None, Codec.ZSTD]


@pytest.mark.parametrize("name", [n for n in FILES if codec_for(n) and "/in/" in n])
def test_recorded_files(name):
    assert expand(codec_for(name), FILES[name]) == independent(codec_for(name), FILES[name])


@every_codec
@given(st.lists(contents, min_size=1, max_size=3), st.integers(1, 500), st.data())
def test_all_streams_read_back_in_bounded_pieces(codec, members, block_bytes, data):
    packed = b"".join(compress_block(codec, member) for member in members)
    pieces = list(decompress(codec, cut(data, packed), block_bytes))
    assert b"".join(pieces) == b"".join(members)
    assert decompress_block(codec, packed) == independent(codec, packed) == b"".join(members)
    assert all(0 < len(piece) <= block_bytes for piece in pieces)


@every_codec
def test_output_does_not_depend_on_the_writes(codec):
    outputs = set()
    for step in (len(LARGE), 9973):
        parts = []
        compressor = Compressor(codec, parts.append)
        for start in range(0, len(LARGE), step):
            compressor.write(as_bytes(LARGE)[start : start + step])
        compressor.finish()
        outputs.add(b"".join(parts))
    (packed,) = outputs
    assert independent(codec, packed) == expand(codec, packed, 50_000) == LARGE


def test_gzip_has_no_time_stamp():
    assert compress_block(Codec.GZIP, b"a")[4:8] == bytes(4)


@pytest.mark.parametrize("codec", [Codec.SNAPPY, Codec.LZ4])
def test_a_block_may_have_several_chunks(codec):
    chunks = [compress_block(codec, text)[4:] for text in (b"abc" * 20, b"de")]
    assert expand(codec, (62).to_bytes(4) + b"".join(chunks) + bytes(4)) == b"abc" * 20 + b"de"


@every_codec
def test_every_truncation_is_refused(codec):
    packed = compress_block(codec, b"one two three\n" * 9)
    for size in range(1, len(packed)):
        with pytest.raises(DataError, match=r"near byte \d+: it is cut short"):
            expand(codec, packed[:size])


@every_codec
def test_trailing_junk_is_refused(codec):
    with pytest.raises(DataError, match="near byte"):
        expand(codec, compress_block(codec, b"text") + b"junk at the end")


def test_junk_after_gzip_is_located():
    packed = compress_block(Codec.GZIP, b"text")
    with pytest.raises(DataError, match=f"byte {len(packed)}: what follows"):
        expand(Codec.GZIP, packed + b"junk")


def test_a_gzip_file_of_no_bytes_is_refused():
    with pytest.raises(DataError, match="empty"):
        expand(Codec.GZIP, b"")


@every_codec
@given(contents, st.data())
def test_damage_gives_our_error_or_what_another_decoder_reads(codec, content, data):
    packed = damage(data, compress_block(codec, content))
    try:
        plain = b"".join(decompress(codec, cut(data, packed), 100))
    except DataError:
        with pytest.raises(DataError):
            decompress_block(codec, packed)
    else:
        assert plain == decompress_block(codec, packed)
        if codec is not Codec.LZ4:  # its library lets a copy from distance 0 pass
            assert plain == independent(codec, packed)


@every_codec
def test_a_highly_compressed_file_is_expanded_a_step_at_a_time(codec):
    packed = compress_block(codec, bytes(24 << 20))
    tracemalloc.start()
    try:
        size = sum(map(len, decompress(codec, [as_bytes(packed)], 1 << 16)))
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert size == 24 << 20
    assert peak < 8 << 20
    with pytest.raises(DataError, match="more than 1,000 bytes"):
        decompress_block(codec, packed, limit=1000)


def test_a_snappy_size_is_not_trusted():
    with pytest.raises(DataError, match="more bytes than it can hold"):
        expand(Codec.SNAPPY, bytes.fromhex("3fffffff 00000005 ffffffff03"))
