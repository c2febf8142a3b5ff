"""Retries, timeouts, odd programs, and what a failure says."""

import gzip
import os

import pytest

from tests.jobs import is_alive

JOB = "-input in -output out "
ONCE = " -D mapreduce.map.maxattempts=1 -D mapreduce.reduce.maxattempts=1"


@pytest.fixture(autouse=True)
def _input(work):
    work.write("in", "b\t2\na\t1\n")


def test_a_retry_leaves_nothing_of_the_failed_attempt(work):
    work.sh(
        "p.sh",
        """echo reporter:counter:G,n,1 >&2
        case $mapreduce_task_attempt_id in *_[012])
            echo junk; echo flaky >&2; touch ${mapreduce_task_output_dir#file:}/side; exit 1;;
        esac
        cat""",
    )
    done = work.run(JOB + "-mapper ./p.sh -reducer ./p.sh")
    assert work.output() == b"a\t1\nb\t2\n"
    assert sorted(os.listdir(work / "out")) == ["_SUCCESS", "part-00000"]
    assert done.counters["G"] == {"n": 2}
    assert "Recovered: mapper `./p.sh` exited with status 1" in done.stderr


def test_a_failure_is_a_few_lines_with_stderr_once(work):
    work.sh("m.sh", "echo ran >> runs; echo 'no such table' >&2; exit 3")
    stderr = work.run(JOB + "-mapper ./m.sh", status=1).stderr
    assert "mapper `./m.sh` exited with status 3 (input: in), in 4 attempts" in stderr
    assert "fails on any input" in stderr
    assert stderr.count("no such table") == 1
    assert len(stderr.splitlines()) <= 6
    assert not (work / "out").exists()


def test_one_attempt_means_no_rerun(work):
    work.sh("m.sh", "echo ran >> runs; exit 3")
    work.run(JOB + "-mapper ./m.sh" + ONCE, status=1)
    assert (work / "runs").read_text() == "ran\n"


@pytest.mark.parametrize(
    ("mapper", "words"),
    [
        ("grep zebra", "grep exits 1 when no line matches"),
        ("sh -c 'kill -9 $$'", "out-of-memory killer"),
        ("sh -c 'kill -SEGV $$'", "SIGSEGV"),
        ("cat > file", "No shell reads the command"),
        ("false | cat", "its stage false exited with status 1"),
    ],
)
def test_usual_suspects(work, mapper, words):
    assert words in work.run(JOB + f'-mapper "{mapper}"' + ONCE, status=1).stderr


@pytest.mark.parametrize(
    ("name", "content", "words"),
    [
        ("other.py", "#!/bin/sh\n", "program ./r.py not found"),
        ("r.py", "#!/usr/bin/env python3\r\nprint()\r\n", "Windows line endings (CRLF)"),
        ("r.py", "#!/opt/gone/python2\n", "interpreter /opt/gone/python2, which is not installed"),
        ("r.py", "#!/usr/bin/env python1.5\n", "interpreter python1.5, which is not installed"),
        ("r.py", "\ufeff#!/bin/sh\n", "byte order mark"),
        ("r.py", "import sys\n", "has no #! line"),
        ("r.py/x", "", "is a folder"),
    ],
)
def test_what_cannot_start_is_found_before_any_work(work, name, content, words):
    work.write(name, content)
    stderr = work.run(JOB + "-mapper 'touch ran' -reducer ./r.py", status=1).stderr
    assert words in stderr
    assert len(stderr.splitlines()) == 1
    assert not (work / "ran").exists()


def test_a_silent_task_is_killed(work):
    work.sh("m.sh", "sleep 60 & echo $! > pid; wait")
    stderr = work.run(JOB + "-mapper ./m.sh -D mapreduce.task.timeout=300" + ONCE, status=1).stderr
    assert "timed out" in stderr
    assert "mapreduce.task.timeout" in stderr
    assert not is_alive(int((work / "pid").read_text()))


@pytest.mark.parametrize("sign", ["echo reporter:status:busy >&2", "read line"])
def test_status_lines_and_reading_keep_a_task_alive(work, sign):
    work.write("in", "line\n" * 15)
    work.sh("m.sh", f"for i in $(seq 15); do {sign}; sleep 0.2; done; echo done")
    work.run(JOB + "-mapper ./m.sh -D mapreduce.task.timeout=2000" + ONCE)
    assert work.output() == b"done\t\n"


def test_exit_0_without_reading_succeeds_and_is_counted(work):
    work.write("in", b"0123456789\n" * 500_000)
    counters = work.run(JOB + "-mapper 'echo hello'").counters["Map-Reduce Framework"]
    assert work.output() == b"hello\t\n"
    assert (counters["Unread input bytes"], counters["Map input records"]) == (5_500_000, 500_000)


@pytest.mark.parametrize(
    ("reads", "unread"), [("wc -c", 0), ("head -c 3000000 | wc -c", 2_500_000)]
)
def test_input_keeps_coming_after_stdout_is_closed(work, reads, unread):
    work.write("in", b"0123456789\n" * 500_000)
    work.sh("m.sh", f"echo early; exec > count; {reads}")
    counters = work.run(JOB + "-mapper ./m.sh").counters["Map-Reduce Framework"]
    assert (work.output(), int((work / "count").read_text())) == (b"early\t\n", 5_500_000 - unread)
    assert counters.get("Unread input bytes", 0) == unread


@pytest.mark.parametrize("workers", [1, 2])
@pytest.mark.parametrize("mapper", ["cat", "true"])
def test_damage_late_in_the_input_is_not_blamed_on_the_mapper(work, mapper, workers):
    work.write("in.gz", gzip.compress(b"0123456789\n" * 500_000)[:-100])
    job = f"-input in.gz -output out -mapper {mapper} -workers {workers} -numReduceTasks 0"
    stderr = work.run(job, status=1).stderr
    assert "in.gz" in stderr
    assert "mapper" not in stderr


def test_output_of_a_grandchild_after_its_parent_has_exited_is_kept(work):
    work.sh("m.sh", "exec 3<&0; (sleep 1; cat <&3) &")
    work.run(JOB + "-mapper ./m.sh")
    assert work.output() == b"a\t1\nb\t2\n"


@pytest.mark.parametrize("escape", ["", "setsid"])
def test_a_grandchild_that_holds_stdout_for_ever_fails_the_job(work, escape):
    work.sh("m.sh", f"{escape} sleep 600 & echo $! > pid; cat")
    stderr = work.run(JOB + "-mapper ./m.sh -D mapreduce.task.timeout=4000", status=1).stderr
    assert "left in the background kept its stdout open" in stderr
    assert not is_alive(int((work / "pid").read_text()))


def test_a_grandchild_that_holds_only_stderr_is_ended(work):
    work.sh("m.sh", "sleep 600 > /dev/null & echo $! > pid; cat")
    work.run(JOB + "-mapper ./m.sh")
    assert work.output() == b"a\t1\nb\t2\n"
    assert not is_alive(int((work / "pid").read_text()))


def test_closing_stdout_is_not_success(work):
    work.sh("m.sh", "cat; exec >&-; sleep 0.3; exit 4")
    assert "status 4" in work.run(JOB + "-mapper ./m.sh" + ONCE, status=1).stderr


def test_a_crash_explains_a_cut_binary_record(work):
    work.sh("m.sh", r"printf '\0\0\0\5ab'; exit $1")
    job = JOB + "-D stream.map.output=rawbytes" + ONCE
    assert "status 9" in work.run(job + " -mapper './m.sh 9'", status=1).stderr
    assert "broken records" in work.run(job + " -mapper './m.sh 0'", status=1).stderr


def test_stderr_is_passed_on_as_text(work):
    work.sh("m.sh", r"printf 'note \033[2J \377\n' >&2; cat")
    assert "note \\x1b[2J \\xff\n" in work.run(JOB + "-mapper ./m.sh").stderr


@pytest.mark.parametrize(("role", "option"), [("mapper", "mapdebug"), ("reducer", "reducedebug")])
def test_debug_scripts_see_the_logs(work, role, option):
    work.sh("bad.sh", "echo kaboom >&2; exit 1")
    work.sh("debug.sh", 'echo "saw $(cat $2) and $(grep -c "<name>my.name" $4)"')
    job = JOB + f"-{role} ./bad.sh -{option} ./debug.sh -D my.name=x" + ONCE
    assert "saw kaboom and 1" in work.run(job, status=1).stderr
