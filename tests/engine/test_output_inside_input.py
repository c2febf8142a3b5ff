"""An output below an input folder, where the job makes folders before it lists its input."""

import os

import pytest

RECURSIVE = " -D mapreduce.input.fileinputformat.input.dir.recursive=true"
JOB = "-input d -output d/new/out -mapper cat"


@pytest.fixture(autouse=True)
def _input(work):
    work.write("d/a", "k\t1\n")
    (work / "link").symlink_to("d")


@pytest.mark.parametrize(
    ("source", "output"),
    [
        ("d", "d/out"),
        ("d", "d/new/out"),
        ("d", "d/new/er/out"),
        ("d/*", "d/new/er/out"),
        ("link", "d/new/out"),
        ("d", "link/new/out"),
        ("d" + RECURSIVE, "d/new/out"),
    ],
)
def test_it_runs_once_and_never_reads_its_own_output(work, source, output):
    job = f"-input {source} -output {output} -mapper cat"
    work.run(job)
    assert "already exists" in work.run(job, status=5).stderr
    assert "holds the" in work.run(job + " -overwrite", status=5).stderr
    assert (work.output(output), work.litter()) == (b"k\t1\n", [])


@pytest.mark.parametrize("other", ["d/new/b", "d/new/er/b", "d/new/other/b"])
def test_a_folder_with_data_is_not_passed_over(work, other):
    work.write(other, "k\t2\n")
    job = "-input d -output d/new/er/out -mapper cat"
    assert "holds the folder d/new;" in work.run(job, status=5).stderr
    work.run(job + RECURSIVE)
    assert work.output("d/new/er/out") == b"k\t1\nk\t2\n"


def test_nor_is_an_empty_one_elsewhere(work):
    (work / "d/empty").mkdir()
    assert "holds the folder d/empty;" in work.run(JOB, status=5).stderr
    assert not (work / "d/new").exists()


@pytest.mark.parametrize("output", ["typo/out", "typo/new/out"])
@pytest.mark.parametrize(("source", "cause"), [("typo", "does not exist"), ("t*", "matches no")])
def test_the_outputs_folders_do_not_stand_in_for_a_missing_input(work, source, cause, output):
    assert cause in work.run(f"-input {source} -output {output}", status=5).stderr
    assert sorted(os.listdir(work.path)) == ["d", "link"]


def test_a_failed_job_can_be_resumed(work):
    work.run(JOB + " -resume -reducer false", status=1)
    assert (work / "d/new").exists()
    work.run(JOB + " -resume -reducer cat")
    assert work.output("d/new/out") == b"k\t1\n"
