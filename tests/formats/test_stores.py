from pathlib import Path

import pytest

from streaming.formats.stores import download, redact, resolve
from streaming.job.errors import UsageError


@pytest.mark.parametrize(
    ("text", "location"),
    [
        ("a/../b/", "/home/b"),
        ("12:30.log", "/home/12:30.log"),
        ("//x", "/x"),
        ("file:/x/a%20b", "/x/a%20b"),
        ("file:///x", "/x"),
        ("S3://bucket//key/", "s3://bucket/key"),
        ("s3a://bucket/", "s3a://bucket"),
        ("hdfs://node:8020/a@b", "hdfs://node:8020/a@b"),
        ("abfs://box@account/part-?", "abfs://box@account/part-?"),
    ],
)
def test_resolve(text, location):
    assert resolve(text, Path("/home")) == location


@pytest.mark.parametrize(
    "text",
    [
        "ftp://me:hush@host/a",
        "s3://me:hush/x@bucket/a",
        "s3://b/a?token=hush",
        "s3:///a",
        "file://a/b",
    ],
)
def test_refusals_show_no_secret(text):
    with pytest.raises(UsageError) as refusal:
        resolve(text, Path("/home"))
    assert "hush" not in str(refusal.value)


def test_redact():
    assert redact("s3://key:secret@bucket/part-?.gz?sig=secret") == "s3://bucket/part-?.gz"


def test_a_local_download_keeps_run_bits(tmp_path):
    (tmp_path / "bin").mkdir()
    (tmp_path / "bin/tool").touch(0o700)
    download(str(tmp_path / "bin"), tmp_path / "copy")
    assert (tmp_path / "copy/tool").stat().st_mode & 0o100
