"""Exit 0 means complete output, and nothing outlives a job."""

import os
import signal
import stat
import subprocess

import pytest

from tests.jobs import is_alive, wait_until

JOB = "-input in -output out "


@pytest.fixture(autouse=True)
def _files(work):
    work.write("in", "b\t2\na\t1\n")
    work.sh("wait.sh", "touch started; until [ -e go ]; do sleep 0.02; done; cat")


def start_waiting(work, arguments=JOB, **options):
    process = work.start(arguments + " -mapper ./wait.sh", **options)
    wait_until((work / "started").exists)
    return process


def finish(work, process):
    work.write("go", "")
    stderr = process.communicate()[1].decode()
    return process.returncode, stderr


@pytest.mark.parametrize("cause", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP, signal.SIGKILL])
def test_nothing_outlives_the_job(work, cause):
    work.sh("m.sh", "sleep 600 & a=$!; setsid sleep 600 & echo $$ $a $! > p; mv p pids; wait")
    restore = lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)  # noqa: E731
    with work.start(JOB + "-mapper ./m.sh", preexec_fn=restore) as process:
        wait_until((work / "pids").exists)
        process.send_signal(cause)
        assert b"Traceback" not in process.communicate()[1]
    assert process.returncode in (-cause, 128 + cause)
    pids = (work / "pids").read_text().split()
    wait_until(lambda: not any(map(is_alive, pids)) and not work.litter(), seconds=5)
    assert not (work / "out").exists()


def test_an_ignored_hangup_stays_ignored(work):
    process = start_waiting(work, prefix=["nohup"])
    process.send_signal(signal.SIGHUP)
    assert finish(work, process)[0] == 0


def test_interrupt_while_waiting_for_standard_input(work):
    with work.start("-input - -output out -mapper cat") as process:
        wait_until(lambda: list(work.path.glob(".out.*")))
        process.terminate()
        process.wait(10)
    wait_until(lambda: not work.litter(), seconds=5)


def test_scratch_is_private_and_the_output_appears_at_once(work):
    process = start_waiting(work)
    (scratch,) = work.scratch.iterdir()
    assert stat.S_IMODE(scratch.stat().st_mode) == 0o700
    assert not (work / "out").exists()
    assert finish(work, process)[0] == 0
    assert sorted(os.listdir(work / "out")) == ["_SUCCESS", "part-00000"]


def test_a_second_job_for_the_same_output_fails_early(work):
    first = start_waiting(work)
    assert "another job is writing" in work.run(JOB + "-mapper 'touch ran'", status=5).stderr
    assert not (work / "ran").exists()
    assert finish(work, first)[0] == 0
    assert work.output() == b"a\t1\nb\t2\n"


def test_of_many_racing_jobs_exactly_one_wins(work):
    jobs = [work.start(JOB + f"-mapper 'echo {n}'", stderr=subprocess.DEVNULL) for n in range(6)]
    statuses = [(job.communicate(), job.returncode)[1] for job in jobs]
    assert sorted(statuses) == [0, 5, 5, 5, 5, 5]
    assert work.output() == b"%d\t\n" % statuses.index(0)
    assert work.litter() == []


def test_an_output_made_meanwhile_is_not_replaced(work):
    process = start_waiting(work)
    work.write("out/mine", "precious")
    assert finish(work, process)[0] == 5
    assert os.listdir(work / "out") == ["mine"]


def test_a_later_run_sweeps_up_after_the_dead_but_not_the_living(work):
    living = start_waiting(work, "-input in -output living")
    before = set(work.litter())
    work.write("../tmp/streaming-job-0123456789ab/m0.0.run.0", "x")
    work.write(".dead.streaming-staging/attempt/part-00000", "x")
    work.write(".swapped.streaming-staging/previous/swapped/part-00000", "old")
    bystander = work.write("../tmp/streaming-notes/mine", "x").parent.resolve()
    work.run(JOB + "-mapper cat")
    assert set(work.litter()) == before | {bystander}
    assert (work / "swapped/part-00000").read_text() == "old"
    assert finish(work, living)[0] == 0


def test_overwrite_swaps_only_after_success(work):
    work.run(JOB + "-mapper cat -numReduceTasks 2")
    old = work.output()
    work.run(JOB + "-mapper false -overwrite", status=1)
    assert work.output() == old
    work.run(JOB + "-mapper 'echo new' -overwrite")
    assert work.output() == b"new\t\n"
    assert work.litter() == []


def test_overwrite_refuses_what_is_not_an_output(work):
    work.write("out/thesis.tex", "years of work")
    assert "does not look like" in work.run(JOB + "-overwrite", status=5).stderr
    work.write("_SUCCESS", "")
    work.run("-input /dev/null -output . -overwrite", status=5)
    assert (work / "out/thesis.tex").exists()


@pytest.mark.parametrize("name", ["out", "out/part-00000", "link"])
def test_overwrite_refuses_a_folder_that_holds_an_input(work, name):
    work.run(JOB + "-mapper cat")
    (work / "link").symlink_to("out/part-00000")
    assert "holds the input" in work.run(f"-input {name} -output out -overwrite", status=5).stderr


def test_an_unwritable_output_is_found_before_any_work(work):
    stderr = work.run("-input in -output in/below/out -mapper 'touch ran'", status=5).stderr
    assert "not writable" in stderr
    assert not (work / "ran").exists()


def test_a_failed_job_removes_the_parents_that_it_made(work):
    work.run("-input in -output a/b/out -mapper false", status=1)
    assert not (work / "a").exists()


def test_side_files_of_one_name_must_agree(work):
    work.sh("r.sh", "cat; eval echo $1 > ${mapreduce_task_output_dir#file:}/side")
    job = JOB + "-mapper cat -numReduceTasks 2 -reducer "
    stderr = work.run(job + "'./r.sh $mapreduce_task_partition'", status=1).stderr
    assert "two tasks wrote different files named side" in stderr
    work.run(job + "'./r.sh same'")
    assert (work / "out/side").read_text() == "same\n"
