from contextlib import suppress

import pytest

from tests.jobs import SUM, WORDS, wait_until

pytestmark = pytest.mark.s3
TEXT = b"".join(b"word%d and word%d\n" % (n % 97, n % 13) for n in range(20_000))


@pytest.fixture
def place(work, s3):
    work.env |= s3.env
    uri = s3.folder()
    s3.put(f"{uri}/in/text", TEXT)
    return uri


def test_the_same_bytes_as_on_disk(work, s3, place):
    work.write("in/text", TEXT)
    with open(WORDS, "rb") as mapper:
        s3.put(f"{place}/words.awk", mapper.read())
    job = f" -reducer {SUM} -numReduceTasks 3 -D mapreduce.job.maps=4"
    work.run(f"-input in -output out -mapper {WORDS}" + job)
    other_name = place.replace("s3:", "s3a:")
    work.run(
        f"-input {other_name}/in/t* -output {place}/out -files {place}/words.awk#m -mapper m" + job
    )
    assert s3.tree(f"{place}/out") == {f.name: f.read_bytes() for f in (work / "out").iterdir()}


def test_a_failed_job_removes_what_it_wrote_and_overwrite_waits_for_success(work, s3, place):
    work.sh("r.sh", "cat; [ $mapreduce_task_partition = 0 ]")
    job = f"-input {place}/in -output {place}/out -mapper 'echo a' -numReduceTasks 2 -workers 1 "
    work.run(job + "-reducer ./r.sh", status=1)
    assert s3.tree(f"{place}/out") == {}
    work.run(job)
    old = s3.tree(f"{place}/out")
    work.run(job, status=5)
    work.run(job + "-reducer ./r.sh -overwrite", status=1)
    assert s3.tree(f"{place}/out") == old
    work.run(job + "-numReduceTasks 1 -overwrite")
    assert s3.tree(f"{place}/out") == {"_SUCCESS": b"", "part-00000": b"a\t\n"}


def test_a_killed_job_removes_what_it_wrote(work, s3, place):
    work.sh("r.sh", "[ $mapreduce_task_partition = 1 ] && touch hung && sleep 60; cat")
    job = f"-input {place}/in -output {place}/out -mapper cat -reducer ./r.sh -numReduceTasks 2"
    with work.start(job + " -workers 1") as process:
        wait_until((work / "hung").exists)
        assert s3.tree(f"{place}/out")
        process.kill()

    def is_empty():
        with suppress(OSError):  # an object went between being listed and being read
            return s3.tree(f"{place}/out") == {}

    wait_until(is_empty)


@pytest.mark.parametrize("output", ["in/out", "in/new/er/out"])
def test_an_output_inside_the_input(work, s3, place, output):
    job = f"-input {place}/in -output {place}/{output} -mapper 'wc -l'"
    work.run(job)
    assert "holds the" in work.run(job + " -overwrite", status=5).stderr
    assert s3.tree(f"{place}/{output}") == {"_SUCCESS": b"", "part-00000": b"20000\t\n"}


def test_a_folder_with_data_above_the_output_is_not_passed_over(work, s3, place):
    s3.put(f"{place}/in/new/more", b"a\n")
    job = f"-input {place}/in -output {place}/in/new/out"
    assert "holds the folder" in work.run(job, status=5).stderr


@pytest.mark.parametrize(("source", "cause"), [("typo", "does not exist"), ("t*", "matches no")])
def test_the_claim_on_the_output_does_not_stand_in_for_a_missing_input(
    work, s3, place, source, cause
):
    job = f"-input {place}/{source} -output {place}/typo/out"
    job += " -D mapreduce.input.fileinputformat.input.dir.recursive=true"
    assert cause in work.run(job, status=5).stderr
    assert s3.tree(f"{place}/typo") == {}


def test_an_output_below_an_object_is_refused(work, s3, place):
    job = f"-input {place}/in -output {place}/in/text/new/out"
    assert f"is below the file {place}/in/text;" in work.run(job, status=5).stderr
    assert s3.tree(f"{place}/in") == {"text": TEXT}
