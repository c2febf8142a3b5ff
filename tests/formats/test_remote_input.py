import gzip
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from streaming.formats import stores
from streaming.formats.listing import list_inputs
from streaming.job.errors import DataError, JobRefused, StorageError
from streaming.job.settings import InputSettings
from tests.formats.inputs import by_split, everything, saved

pytestmark = pytest.mark.s3


def listed(*paths, **settings):
    return list_inputs(InputSettings(paths, **settings), Path("/"), Path("/nowhere"))


def test_ranged_splits_give_the_same_records_as_on_disk(s3, tmp_path):
    data = b"".join(b"line %d\r\n" % number for number in range(2000))
    uri = f"{s3.folder()}/100% größe.txt"
    s3.put(uri, data)
    settings = InputSettings(maps=7)
    found = by_split(listed(uri), settings, block_bytes=1000)
    assert len(found) == 7
    assert found == by_split([saved(tmp_path, data)], settings)


def test_a_compressed_object_is_unpacked_for_many_mappers(s3, tmp_path):
    uri = f"{s3.folder()}/a.gz"
    s3.put(uri, gzip.compress(b"abc\n" * 100))
    found = by_split(listed(uri.replace("s3:", "s3a:")), InputSettings(maps=4), tmp_path)
    assert [len(part) for part in found] == [26, 25, 25, 24]


def test_globs_folders_and_hidden_names(s3):
    root = s3.folder()
    for name in ["d1/a", "d1/_SUCCESS", "d2/b", "d2/_logs/x", "e/c", "e/deep/d"]:
        s3.put(f"{root}/{name}", b"x\n")

    def names(pattern, **settings):
        return [file.name.removeprefix(root) for file in listed(root + pattern, **settings)]

    assert names("/d?") == names("/d[12]/*") == names("/{d2/b,d1/}") == ["/d1/a", "/d2/b"]
    assert names("/", recursive=True) == ["/d1/a", "/d2/b", "/e/c", "/e/deep/d"]
    with pytest.raises(JobRefused, match="holds the folder"):
        names("/e")
    with pytest.raises(JobRefused, match="does not exist"):
        names("/d")


def test_a_folder_of_many_objects_needs_no_request_for_each(s3, monkeypatch):
    root = s3.folder()
    uris = [f"{root}/{number:04}" for number in range(1100)]
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(lambda uri: s3.put(uri, b""), uris))
    calls, remote = [], stores.remote
    monkeypatch.setattr(stores, "remote", lambda uri: calls.append(uri) or remote(uri))
    for pattern in (root, f"{root}/*"):
        assert [file.location for file in listed(pattern)] == uris
    assert len(calls) == 3


def test_an_object_that_shrank_or_vanished_is_an_error(s3):
    uri = f"{s3.folder()}/a"
    s3.put(uri, b"one\ntwo\n")
    files = listed(uri)
    s3.put(uri, b"one\n")
    with pytest.raises(DataError, match="now ends at byte 4"):
        everything(files, InputSettings())
    s3.fs.delete_file(uri.removeprefix("s3://"))
    with pytest.raises(StorageError, match=uri):
        everything(files, InputSettings())


def test_download_takes_a_file_or_a_folder(s3, tmp_path):
    root = s3.folder()
    s3.put(f"{root}/lib/a.gz", b"not unpacked")
    stores.download(root, tmp_path / "folder")
    stores.download(f"{root}/lib/a.gz", tmp_path / "file")
    assert (tmp_path / "folder/lib/a.gz").read_bytes() == b"not unpacked"
    assert (tmp_path / "file").read_bytes() == b"not unpacked"
    with pytest.raises(JobRefused, match="does not exist"):
        stores.download(f"{root}/none", tmp_path / "none")


def test_wrong_credentials_are_one_line(s3, monkeypatch):
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", "wrong-secret")
    with pytest.raises(JobRefused, match="check the credentials") as refusal:
        listed("s3://locked-bucket/in")
    assert "\n" not in str(refusal.value)
    assert "wrong-secret" not in str(refusal.value)
