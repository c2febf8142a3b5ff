import tempfile
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from streaming.formats import remote_output
from streaming.formats.remote_output import abandon, claim, commit, upload
from streaming.job.errors import JobRefused, StorageError

pytestmark = pytest.mark.s3

OLD = {"_SUCCESS": b"", "part-00000": b"old", "part-00007": b"old"}


@pytest.fixture
def output(s3):
    return f"{s3.folder()}/out"


def fill(s3, output, files):
    for name, data in files.items():
        s3.put(f"{output}/{name}", data)


def stage(output, attempt, files, job="job"):
    with tempfile.TemporaryDirectory() as folder:
        for name, data in files.items():
            Path(folder, name).parent.mkdir(exist_ok=True)
            Path(folder, name).write_bytes(data)
        upload(Path(folder), output, job, attempt)


@pytest.mark.parametrize("copy_limit", [0, 100])
def test_only_the_kept_attempts_reach_the_output(s3, output, monkeypatch, copy_limit):
    monkeypatch.setattr(remote_output, "MAX_COPY_BYTES", copy_limit)
    claim(output, "job", overwrite=False)
    stage(output, "r0_0", {"part-00000.gz": b"failed", "junk": b"x"})
    stage(output, "r0_1", {"part-00000.gz": b"a", "side/x y+z": b"b"})
    stage(output, "r1_0", {"part-00001.gz": b""})
    commit(output, "job", ["r0_1", "r1_0", "r2_0"], overwrite=False, mark_success=True)
    abandon(output, "job")  # as a watchdog would, too late
    assert s3.tree(output) == {
        "_SUCCESS": b"",
        "part-00000.gz": b"a",
        "part-00001.gz": b"",
        "side": None,
        "side/x y+z": b"b",
    }


@pytest.mark.parametrize(
    ("files", "overwrite", "complaint"),
    [(OLD, False, "already exists"), ({"part-0": b"", "thesis.tex": b"x"}, True, "thesis.tex")],
)
def test_an_existing_output_is_refused_and_untouched(s3, output, files, overwrite, complaint):
    fill(s3, output, files)
    with pytest.raises(JobRefused, match=complaint):
        claim(output, "job", overwrite)
    abandon(output, "job")
    assert s3.tree(output) == files


def test_outputs_that_cannot_be_written_are_refused(s3, output):
    s3.put(output, b"x")
    with pytest.raises(JobRefused, match="is a file"):
        claim(output, "job", overwrite=True)
    with pytest.raises(JobRefused, match="whole bucket"):
        claim(s3.uri, "job", overwrite=True)


def test_wrong_credentials_are_found_by_the_claim(s3, monkeypatch):
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", "wrong-secret")
    with pytest.raises(JobRefused, match="cannot write to output s3://locked-bucket/out"):
        claim("s3://locked-bucket/out", "job", overwrite=False)


def test_overwrite_keeps_the_old_output_until_the_commit(s3, output):
    fill(s3, output, OLD)
    claim(output, "failed", overwrite=True)
    stage(output, "a", {"part-00000": b"lost"}, job="failed")
    abandon(output, "failed")
    assert s3.tree(output) == OLD
    claim(output, "job", overwrite=True)
    stage(output, "a", {"part-00000": b"new"})
    commit(output, "job", ["a"], overwrite=True, mark_success=False)
    assert s3.tree(output) == {"part-00000": b"new"}


@pytest.mark.parametrize("racers", [2, 3, 5])
def test_exactly_one_racing_job_wins(s3, output, racers):
    barrier = threading.Barrier(racers)

    def race(job):
        barrier.wait()
        try:
            claim(output, job, overwrite=False)
        except JobRefused:
            return abandon(output, job)
        return job

    with ThreadPoolExecutor(racers) as pool:
        [winner] = filter(None, pool.map(race, "abcde"[:racers]))
    stage(output, "r", {"part-00000": b"won"}, job=winner)
    commit(output, winner, ["r"], overwrite=False, mark_success=True)
    assert s3.tree(output) == {"_SUCCESS": b"", "part-00000": b"won"}


@pytest.mark.parametrize("marker", ["_claim", "_owner"])
@pytest.mark.parametrize("dead", ["a", "z"])
def test_a_stale_claim_says_what_to_delete(s3, output, monkeypatch, dead, marker):
    monkeypatch.setattr(remote_output, "RIVAL_SECONDS", 0.1)
    s3.put(f"{output}/_temporary/{dead}/{marker}", b"")
    before = s3.tree(output)
    with pytest.raises(JobRefused, match=f"delete {output}/_temporary/{dead}$"):
        claim(output, "job", overwrite=True)
    assert s3.tree(output) == before


def test_two_attempts_may_not_write_one_name(s3, output):
    claim(output, "job", overwrite=False)
    stage(output, "a", {"side": b"1"})
    stage(output, "b", {"side": b"2"})
    with pytest.raises(StorageError, match="two tasks wrote the output file side"):
        commit(output, "job", ["a", "b"], overwrite=False, mark_success=True)
    abandon(output, "job")
    assert s3.tree(output.removesuffix("/out")) == {}
    claim(output, "again", overwrite=False)


def test_abandon_takes_back_half_a_commit_and_nothing_else(s3, output, monkeypatch):
    place = remote_output._place

    def place_the_first(entry, destination):
        if destination.endswith("1"):
            raise OSError("connection lost")
        place(entry, destination)

    monkeypatch.setattr(remote_output, "_place", place_the_first)
    claim(output, "job", overwrite=False)
    stage(output, "a", {"part-00000": b"a", "part-00001": b"b"})
    with pytest.raises(StorageError, match="connection lost"):
        commit(output, "job", ["a"], overwrite=False, mark_success=True)
    assert {"part-00000", "_SUCCESS"} & set(s3.tree(output)) == {"part-00000"}
    s3.put(f"{output}/notes", b"mine")
    abandon(output, "job")
    assert s3.tree(output) == {"notes": b"mine"}


def test_a_job_whose_staging_was_deleted_does_not_commit(s3, output):
    claim(output, "job", overwrite=False)
    s3.fs.delete_dir(output.removeprefix("s3://"))
    with pytest.raises(StorageError, match="was deleted while the job ran"):
        commit(output, "job", [], overwrite=False, mark_success=True)
