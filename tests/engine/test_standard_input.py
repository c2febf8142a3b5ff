"""Compressed bytes on standard input, which has no suffix to pick a codec."""

import bz2
import gzip

import pytest

from streaming.formats.codecs import compress_block
from streaming.job.settings import Codec
from tests.jobs import wait_until

JOB = "-input - -output out -mapper cat -quiet "
GZIP = gzip.compress(b"a\n")
ZSTD = compress_block(Codec.ZSTD, b"a\n")
PZSTD = b"\x50\x2a\x4d\x18\4\0\0\0" + len(ZSTD).to_bytes(4, "little") + ZSTD


@pytest.mark.parametrize(
    ("data", "codec", "tool"),
    [
        (GZIP, "gzip", "zcat"),
        (bz2.compress(b"a\n"), "bzip2", "bzcat"),
        (bz2.compress(b""), "bzip2", "bzcat"),
        (ZSTD, "zstd", "zstdcat"),
        (PZSTD, "zstd", "zstdcat"),
    ],
    ids=["gzip", "bzip2", "empty bzip2", "zstd", "pzstd"],
)
def test_the_codec_and_the_remedy_are_named(work, data, codec, tool):
    (line,) = work.run(JOB, status=1, stdin=data).stderr.splitlines()
    assert f"stdin is {codec} data" in line
    assert f"pipe it through {tool}," in line
    assert [*work.path.iterdir(), *work.litter()] == []


@pytest.mark.parametrize(
    "command",
    [
        "-input /dev/stdin -output out",
        "-input /dev/fd/0 -output out",
        JOB + "-inputformat KeyValueTextInputFormat",
        JOB + "-inputformat AutoInputFormat",
        "check -input - -mapper cat",
    ],
)
def test_wherever_it_would_be_read_as_text(work, command):
    assert "is gzip data" in work.run(command, status=1, stdin=GZIP).stderr


def test_a_slow_pipe_is_refused_before_it_ends(work):
    with work.start(JOB, bufsize=0) as process:
        process.stdin.write(GZIP[:1])
        wait_until(lambda: any(work.scratch.glob("*/input-*/stdin")))
        process.stdin.write(GZIP[1:])
        assert process.wait(30) == 1
        assert b"is gzip data" in process.stderr.read()


@pytest.mark.parametrize("text", [b"", b"BZh\n", b"BZh9 is how it starts\n", b"a\nBZh91AY&SY\n"])
def test_text_that_is_only_like_it_runs(work, text):
    work.run(JOB + "-reducer NONE -verbatim", stdin=text)
    assert work.output() == text


def test_a_binary_format_takes_any_bytes(work):
    length = f"-D fixedlengthinputformat.record.length={len(GZIP)}"
    done = work.run(
        f"-input - -output out -inputformat FixedLengthInputFormat {length}", stdin=GZIP
    )
    assert done.counters["Map-Reduce Framework"]["Map input records"] == 1
