import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

from tests.jobs import is_alive, wait_until
from tests.pipes.recorded import INPUT, RECORDED

JOB = "pipes -input in -output out -program wordcount"
ONCE = "-D mapreduce.map.maxattempts=1 -D mapreduce.reduce.maxattempts=1"
PARTS = {"wordcount-simple": "", "wordcount-part": "-D child.combiner=1 -D child.partition=0"}
COUNTS = bytes.fromhex(RECORDED["hadoop_jobs"]["jobs"][1]["files_hex"]["part-00000"])


@pytest.fixture(scope="session")
def binary(tmp_path_factory):
    probe = "echo '#include <openssl/hmac.h>' | g++ -E -x c++ -"
    if subprocess.run(probe, shell=True, capture_output=True).returncode:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("needs g++ and OpenSSL's headers")
    path, source = tmp_path_factory.mktemp("pipes") / "child", Path(__file__).with_name("child.cc")
    subprocess.run(["g++", "-std=c++17", "-pthread", source, "-o", path, "-lcrypto"], check=True)
    return path


@pytest.fixture
def work(work, binary):
    work.write("wordcount", binary.read_bytes())  # without a run bit
    work.write("in/a.txt", INPUT)
    work.env["CHILD_NAP_MS"] = "20"
    return work


def files(work):
    return {path.name: path.read_bytes() for path in (work / "out").iterdir()}


def python_wrapper(work, body):
    """A program that connects to the parent as `line`, before it does anything else."""
    work.write(
        "wrapper",
        f"#!{sys.executable}\nimport os, socket, time\n"
        "port = int(os.environ['mapreduce.pipes.command.port'])\n"
        f"line = socket.create_connection(('127.0.0.1', port))\n{body}\n",
    )
    return f"{JOB} -program wrapper -files wordcount {ONCE}"


@pytest.mark.parametrize("job", RECORDED["hadoop_jobs"]["jobs"], ids=lambda job: job["options"])
def test_output_is_hadoops(work, job):
    done = work.run(f"{JOB} {job['options']} {PARTS[job['program']]}")
    assert {name: data.hex() for name, data in files(work).items()} == job["files_hex"]
    assert "INPUT_WORDS=9" in done.stderr
    assert not work.litter()


@pytest.mark.parametrize("name", ["part-%", "part-0000%"])
def test_own_reader_and_writer_are_discovered(work, name):
    # The file has several splits, and more records than a socket holds.
    work.write("in/a.txt", b"".join(b"%0100d\n" % number for number in range(100_000)))
    own = f"-D child.reader=1 -D child.writer={name} -D fs.local.block.size=4000000"
    done = work.run(f"{JOB} {own} {ONCE}")
    expected = b"".join(b"%0100d -> 1\n" % number for number in range(100_000))
    assert files(work) == {"_SUCCESS": b"", name.replace("%", "0"): expected}
    assert "not needed" not in done.stderr
    assert "Map input records=0" in done.stderr


def test_own_writer_in_each_partition(work):
    work.run(f"{JOB} -reduces 2 -D child.writer=part-% {PARTS['wordcount-part']} {ONCE}")
    assert files(work).keys() == {"_SUCCESS", "part-0", "part-1"}
    assert work.output().replace(b" -> ", b"\t") == COUNTS


def test_map_only_job_keeps_its_output_whatever_the_writer_flag(work):
    work.run(f"{JOB} -reduces 0 -D hadoop.pipes.java.recordwriter=false")
    assert work.output().count(b"\t1\n") == 9


def test_any_bytes_flow_both_ways_at_once(work):
    lines = [b"%099d" % number for number in range(200_000)]
    work.write("in/a.txt", b"\n".join(lines))
    work.run(f"{JOB} -D child.echo=1 -memory 32M")
    rows = (b"%s\t%s\n" % ((100 * row).to_bytes(8), line) for row, line in enumerate(lines))
    assert work.output() == b"".join(rows)


def test_conf_file_jobconf_and_task_properties(work):
    needs = (
        "a b mapred.task.id mapreduce.job.id mapreduce.job.reduces mapreduce.task.id "
        "mapreduce.task.ismap mapreduce.task.output.dir mapreduce.task.io.sort.mb "
        "mapreduce.output.fileoutputformat.outputdir"
    )
    settings = {"hadoop.pipes.executable": "wordcount#wc", "child.needs": needs}
    listed = (
        f"<property><name>{n}</name><value>{v}</value></property>" for n, v in settings.items()
    )
    work.write("job.xml", f"<configuration>{''.join(listed)}</configuration>")
    done = work.run("pipes -conf job.xml -jobconf a=1,b=2 -input in -input other -output out")
    assert work.output() == COUNTS
    assert "-input other is ignored" in done.stderr


def test_a_class_can_take_one_side(work):
    work.run(f"{JOB} -reduce org.apache.hadoop.mapred.lib.IdentityReducer -D child.combiner=1")
    assert work.output() == COUNTS


def test_commands_can_be_kept(work):
    work.run(f"{JOB} -reduces 0 -D mapreduce.pipes.commandfile.preserve=true")
    (kept,) = (work / "out").glob("_pipes/*/downlink.data")
    assert kept.read_bytes().endswith(bytes.fromhex(RECORDED["tasks"][0]["down_hex"])[-140:])


def test_idle_wait_holds_no_worker_and_is_no_timeout(work):
    for number in range(5):
        work.write(f"in/{number}.txt", INPUT)
    work.env["CHILD_NAP_MS"] = "3000"
    started = time.monotonic()
    work.run(f"{JOB} -reduces 0 -workers 1 -D mapreduce.task.timeout=1500 {ONCE}")
    assert time.monotonic() - started < 12  # one after another, they would take 18 s
    assert work.output().count(b"\n") == 6 * 9


def test_a_child_that_computes_keeps_its_worker(work):
    work.write("in/b.txt", INPUT)
    work.run(f"{JOB} -reduces 0 -workers 1 -D child.fault=spin -D child.diary={work / 'diary'}")
    assert (work / "diary").read_text() == "()()"


@pytest.mark.parametrize(
    ("options", "causes"),
    [
        ("-cmdenv CHILD_PASSWORD=other", ["failed authentication", "wrong password"]),
        ("-D child.fault=throw", ["status 0 before it had finished", "no such word"]),
        ("-D child.fault=crash", ["SIGABRT"]),
        ("-D child.fault=garbage", ["unknown code 99"]),
        ("-D child.fault=counter", ["counter 7"]),
        ("-D child.partition=2 -reduces 2", ["partition 2", "from 0 to 1"]),
        ("-D child.reader=1 -inputformat TextInputFormat", ["has a record reader"]),
        ("-D mapreduce.pipes.isjavarecordwriter=false", ["has no record writer"]),
        ("-D child.fault=hang -D mapreduce.task.timeout=500", ["timed out"]),
        ("-program dies", ["status 3 before it had connected", "no licence"]),
        ("-program missing", ["missing: no such file"]),
        ("-map org.example.Mapper", ["-map org.example.Mapper is not built in"]),
    ],
)
def test_failures_name_their_cause(work, options, causes):
    work.sh("dies", "echo no licence >&2; exit 3")
    done = work.run(f"{JOB} {ONCE} {options}", status=1)
    assert all(cause in done.stderr for cause in causes), done.stderr
    assert not (work / "out").exists()
    assert not work.litter()


def test_a_wrong_answer_fails_though_the_child_lives_on(work):
    job = python_wrapper(work, "line.sendall(b'\\x39\\x1c' + b'A' * 28); time.sleep(600)")
    assert "wrong password" in work.run(job, status=1).stderr


def test_an_earlier_caller_gets_only_the_challenge(work):
    body = (
        "import subprocess; subprocess.run('./wordcount'); line.setblocking(False)\n"
        f"open({str(work / 'heard')!r}, 'wb').write(line.recv(9999))"
    )
    work.run(python_wrapper(work, body))
    assert work.output() == COUNTS
    assert len((work / "heard").read_bytes()) == len(b"\x0a\x1c\x28") + 28 + 40


def test_wrappers(work):
    # Not every sh drops dotted variables, so this one does it by name.
    work.sh("dropping", "exec env -u mapreduce.pipes.command.port ./wordcount")
    assert "#!/bin/bash" in work.run(f"{JOB} -program dropping -files wordcount", status=1).stderr
    work.write("keeping", "./wordcount\n")
    work.run(
        f"{JOB} -program keeping -files wordcount -D mapreduce.pipes.executable.interpretor=bash"
    )
    assert work.output() == COUNTS


def test_cancelling_kills_the_child(work):
    pidfile = work / "pid"
    with work.start(f"{JOB} -D child.fault=hang -D child.pidfile={pidfile}") as job:
        wait_until(lambda: pidfile.exists() and pidfile.read_text().endswith("\n"))
        job.terminate()
        assert job.wait(30) == -signal.SIGTERM
    assert not is_alive(int(pidfile.read_text()))
    assert not work.litter()


def test_usage(work):
    assert b"-program" in work.run("pipes -help").stdout
    assert "Usage: streaming pipes" in work.run("pipes", status=1).stderr
    assert "No application program" in work.run("pipes -input in -output out", status=1).stderr
