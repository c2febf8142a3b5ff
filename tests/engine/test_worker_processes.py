import os
import signal
import subprocess
import sys

import pytest

from streaming.engine.local import process_count
from tests.jobs import SUM, WORDS, is_alive, wait_until

PROCESSES = "-D streaming.worker.processes=2 -workers 2"
THREADS = "-D streaming.worker.processes=0 -workers 2"
FILE_EACH = "-D mapreduce.job.maps=4 -D mapreduce.input.fileinputformat.split.maxsize=4000"


@pytest.fixture(autouse=True)
def inputs(work):
    for name in "abcd":
        work.write(f"in/{name}", "".join(f"{name} w{n % 37} x{n}\n" for n in range(300)))


def without_spills(counters):
    """Between processes, all map output goes through the disk."""
    kept = {
        group: {name: n for name, n in named.items() if "spilled" not in name.lower()}
        for group, named in counters.items()
    }
    return {group: named for group, named in kept.items() if named}


@pytest.mark.parametrize(
    "job",
    [
        f"-mapper {WORDS} -combiner {SUM} -reducer {SUM} -numReduceTasks 3",
        "-files tag.sh,tag -mapper tag.sh -reducer cat",
        "-mapper 'printenv OPENBLAS_NUM_THREADS PYTHONPATH LANG' -numReduceTasks 0 "
        "-D stream.non.zero.exit.is.failure=false",
    ],
)
def test_same_bytes_and_counters_as_threads(work, job):
    work.write("tag", "shipped\n")
    work.sh("tag.sh", "cat tag -; echo reporter:counter:mine,maps,1 >&2")
    threads = work.run(f"{THREADS} {FILE_EACH} {job} -input in -output threads")
    processes = work.run(f"{PROCESSES} {FILE_EACH} {job} -input in -output out")
    assert work.output() == work.output("threads")
    assert without_spills(processes.counters) == without_spills(threads.counters) != {}
    assert not work.litter()


def test_the_bad_line_is_named_and_can_be_skipped(work):
    work.write("bad", "one\ntwo\npoison\nfour\n")
    work.sh("m.sh", "exec awk '/poison/ { exit 3 } { print }'")
    job = "-mapper ./m.sh -input bad -output out"
    said = [work.run(f"{way} {job}", status=1).stderr for way in (THREADS, PROCESSES)]
    threads, processes = ([s for s in text.splitlines() if "poison" in s] for text in said)
    assert processes == threads != []
    work.run(f"{PROCESSES} {job} -skipBadRecords 1")
    assert work.output().split() == [b"four", b"one", b"two"]


def test_threads_resume_what_processes_saved(work):
    job = f"{FILE_EACH} -mapper cat -input in -output out -resume"
    work.run(f"{PROCESSES} {job} -reducer false", status=1)
    assert "reusing 4 of 4 maps" in work.run(f"{THREADS} {job} -reducer cat").stderr
    assert work.output().count(b"\n") == 1200


def test_check_always_uses_threads(work):
    work.sh("m.sh", f"echo $PPID >> {work / 'parents'}; exec cat")
    with work.start(f"check {PROCESSES} -mapper ./m.sh -reducer cat -input in") as driver:
        driver.communicate()
    assert set((work / "parents").read_text().split()) == {str(driver.pid)}


def test_modules_in_the_launch_folder_are_not_imported(work):
    for name in ("streaming", "trio", "numpy"):
        work.write(f"{name}.py", "raise SystemExit(9)")
    job = f"{PROCESSES} -mapper cat -input in -output out"
    subprocess.run([sys.executable, "-Pm", "streaming", *job.split()], cwd=work.path, check=True)
    assert work.output().count(b"\n") == 1200


@pytest.mark.parametrize(
    ("victim", "cause"),
    [("driver", signal.SIGKILL), ("driver", signal.SIGTERM), ("worker", signal.SIGKILL)],
)
def test_a_kill_leaves_nothing(work, victim, cause):
    pids = work.write("pids", "")
    work.sh("m.sh", "echo $PPID $$ >> pids; exec sleep 60")
    with work.start(f"{PROCESSES} {FILE_EACH} -mapper ./m.sh -input in -output out") as driver:
        try:
            wait_until(lambda: len(pids.read_text().split()) == 4)
            started = [int(pid) for pid in pids.read_text().split()]
            assert len({driver.pid, *started}) == 5
            os.kill(driver.pid if victim == "driver" else started[0], cause)
            stderr = driver.communicate(timeout=30)[1].decode()
        finally:
            driver.kill()
    if victim == "worker":
        assert driver.returncode == 1
        assert "out-of-memory killer" in stderr.splitlines()[-1]
    wait_until(lambda: not any(map(is_alive, started)) and not work.litter(), seconds=5)
    assert not (work / "out").exists()


@pytest.mark.parametrize(
    ("wanted", "workers", "cores", "splits", "count"),
    [
        (None, 12, 12, 12, 3),
        (None, 16, 64, 16, 4),
        (None, 16, 16, 15, 0),
        (None, 11, 64, 99, 0),
        (None, 64, 11, 99, 0),
        (0, 64, 64, 99, 0),
        (2, 2, 1, 1, 2),
        (999, 4, 4, 1, 4),
    ],
)
def test_processes_are_used_when_they_pay(wanted, workers, cores, splits, count):
    assert process_count(wanted, workers, cores, splits) == count
