import os
import signal
import time

import pytest

from tests.cluster.rig import of_records, write_words
from tests.jobs import SUM, WORDS, is_alive, wait_until

pytestmark = pytest.mark.cluster

ONE_TRY = "-D mapreduce.map.maxattempts=1 -D mapreduce.reduce.maxattempts=1"
# The first attempt of task 3 says where it is, and stays.
STALL = """
case $mapreduce_task_attempt_id in *_000003_0)
    echo $$ > $MARKS/pid; echo $PPID > $MARKS/agent; echo $TMPDIR > $MARKS/place; exec sleep 200
esac
"""


def finish(process):
    stderr = process.communicate(timeout=90)[1].decode()
    assert process.returncode == 0, stderr
    return stderr


@pytest.mark.parametrize(
    ("phase", "victim"), [("map", "node"), ("reduce", "node"), ("reduce", "agent")]
)
def test_the_job_outlives_a_node_and_counts_each_task_once(rig, phase, victim):
    work = rig.work
    expected = write_words(work, 8)
    tally = "echo reporter:counter:Mine,Tasks,1 >&2; echo $mapreduce_task_id >> $MARKS/started"
    work.sh("map.sh", f"{tally}\nexec {WORDS}")
    work.sh("reduce.sh", f"{tally}\nexec {SUM}")
    job = f"-input text -mapper ./map.sh -reducer ./reduce.sh -numReduceTasks 6 {ONE_TRY}"
    here = work.run(f"{job} -output here -cmdenv MARKS={work.path}")
    work.sh(f"{phase}.sh", STALL + (work / f"{phase}.sh").read_text())
    with rig.running(f"{job} -output out") as process:
        node = rig.node_with(rig.mark("place"))
        if victim == "node":
            rig.cluster.kill_node(node)
        else:
            os.kill(int(rig.mark("agent")), signal.SIGKILL)
        stderr = finish(process)
    assert sorted(work.output().splitlines()) == expected
    assert rig.files("out") == rig.files("here")
    assert of_records(stderr) == of_records(here.stderr)
    assert stderr.count("lost the node") == 1
    assert (rig.marks / "started").read_text().count("_m_") > 8
    wait_until(lambda: not is_alive(rig.mark("pid")))


def test_a_reducer_reads_one_attempt_of_each_map(rig):
    """Each map prints its attempt's id, so a mixture would show."""
    write_words(rig.work, 4)
    rig.work.sh("m.sh", 'seq 20000 | sed "s/$/\t$mapreduce_task_attempt_id/"')
    rig.work.sh("r.sh", STALL + "cut -f2 | sort -u")
    job = "-input text -output out -mapper ./m.sh -reducer ./r.sh -numReduceTasks 6 -memory 1M"
    with rig.running(job) as process:
        rig.cluster.kill_node(rig.node_with(rig.mark("place")))
        finish(process)
    parts = [part.read_text().split() for part in sorted((rig.work / "out").glob("part-*"))]
    for attempts in parts:
        assert [int(name.split("_")[-2]) for name in attempts] == [0, 1, 2, 3]
    assert parts[0] != parts[3]


def test_a_node_that_died_just_before_the_job_is_left_out(rig):
    expected = write_words(rig.work, 2)
    rig.cluster.kill_node(rig.cluster.nodes[0])
    rig.run(f"-input text -output out -mapper {WORDS} -reducer {SUM}")
    assert sorted(rig.work.output().splitlines()) == expected


def test_the_loss_of_every_node_fails_the_job(rig):
    write_words(rig.work, 4)
    rig.work.sh("m.sh", STALL)
    with rig.running("-input text -output out -mapper ./m.sh") as process:
        rig.mark("place")
        for node in list(rig.cluster.nodes):
            rig.cluster.kill_node(node)
        assert b"every node of the cluster was lost" in process.communicate(timeout=60)[1]
    assert process.returncode == 1
    assert not (rig.work / "out").exists()


@pytest.mark.parametrize("phase", ["map", "reduce"])
def test_a_straggler_is_overtaken_if_the_job_asks(rig, phase):
    expected = write_words(rig.work, 5)
    programs = {"map": WORDS, "reduce": SUM}
    rig.work.sh("slow.sh", f"{STALL}exec {programs[phase]}")
    programs[phase] = "./slow.sh"
    started = time.monotonic()
    rig.run(
        f"-input text -output out -mapper {programs['map']} -reducer {programs['reduce']} "
        f"-numReduceTasks 5 -D mapreduce.{phase}.speculative=true {ONE_TRY}"
    )
    assert time.monotonic() - started < 100
    assert sorted(rig.work.output().splitlines()) == expected
    assert not is_alive(rig.mark("pid"))


@pytest.mark.parametrize("cause", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_nothing_outlives_the_driver(rig, cause):
    write_words(rig.work, 2)
    rig.work.sh(
        "m.sh",
        "sleep 200 & child=$!\nsetsid sleep 200 &\n"
        "echo $PPID $$ $child $! > $MARKS/$mapreduce_task_partition; wait",
    )
    with rig.running("-input text -output out -mapper ./m.sh") as process:
        pids = f"{rig.mark('0')} {rig.mark('1')}".split()
        assert all(any(folder.glob("streaming-*")) for folder in rig.scratches)
        process.send_signal(cause)
        stderr = process.communicate(timeout=10)[1]
    assert process.returncode in (-cause, 128 + cause)
    assert len(stderr.splitlines()) <= 3, stderr
    wait_until(lambda: not any(map(is_alive, pids)), 20)
    rig.wait_until_clean()
    assert not (rig.work / "out").exists()
