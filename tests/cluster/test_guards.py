"""What is refused before any work, and what tasks must not get or send."""

import socket
import subprocess
import sys

import pytest

pytestmark = pytest.mark.cluster


@pytest.fixture
def job(rig):
    rig.work.write("in", "a\n")
    rig.work.sh("m.sh", "touch $MARKS/ran; cat")
    yield "-mapper ./m.sh"
    assert not (rig.marks / "ran").exists()


def test_an_input_or_output_that_only_the_driver_sees(rig, job):
    (rig.work / "mine").symlink_to("/proc/self/cwd")  # another folder for each process
    error = rig.run(f"{job} -input mine/in -output out", status=5).stderr
    assert "cannot see the input mine/in" in error
    error = rig.run(f"{job} -input in -output mine/out", status=5).stderr
    assert "cannot see the folder of the output mine/out" in error


def test_a_program_that_only_the_driver_has_on_its_path(rig, job):
    rig.work.sh("bin/rare", "cat")
    rig.work.env["PATH"] += f":{rig.work / 'bin'}"
    error = rig.run(f"{job} -input in -output out -reducer rare", status=1).stderr
    assert "node " in error
    assert "program rare not found" in error


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("-input - -output out", "cannot read standard input"),
        ("-input /dev/stdin -output out", "cannot read the stream /dev/stdin"),
        ("-input in -output -", "cannot write to standard output"),
        ("-input in -output out -resume", "-resume cannot keep"),
    ],
)
def test_what_needs_one_machine(rig, job, arguments, message):
    assert message in rig.run(f"{job} {arguments}", status=1).stderr


def test_an_address_with_no_cluster(rig, job):
    job += " -input in -output out -cluster"
    assert "HOST:PORT" in rig.work.run(f"{job} local", status=1).stderr
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        error = rig.work.run(f"{job} 127.0.0.1:{deaf.getsockname()[1]}", status=1).stderr
    assert "Connection refused" in error


def test_a_wrong_token_is_refused(rig, job):
    rig.work.env["RAY_AUTH_TOKEN"] = "0" * 64
    error = rig.run(f"{job} -input in -output out", status=1).stderr
    assert "cannot join the Ray cluster" in error
    assert len(error.splitlines()) <= 3, error


def test_tasks_get_no_token_or_blocked_signal_and_their_log_is_bounded(rig):
    rig.work.write("in", "a\n")
    rig.work.sh("m.sh", "env; seq 1000000 >&2")
    done = rig.run(
        "-input in -output out -mapper ./m.sh -report report.html "
        "-reducer 'grep -h -e = -e SigBlk - /proc/self/status'"
    )
    output = rig.work.output().decode()
    assert "mapreduce_task_id=" in output
    assert "SigBlk:\t0000000000000000" in output
    for text in (output, done.stderr, (rig.work / "report.html").read_text()):
        assert rig.cluster.environment["RAY_AUTH_TOKEN"] not in text
    assert "bytes of stderr are left out" in done.stderr
    assert "\n1000000\n" in done.stderr
    assert len(done.stderr) < 1.1 * 2**20


def test_ray_is_imported_only_for_a_cluster_and_its_absence_is_explained(work):
    work.write("in", "a\n")
    program = """if True:
        import sys, streaming
        streaming.run(streaming.Job(input="in", output="out", mapper="cat"))
        assert not [name for name in sys.modules if name == "ray" or "cluster" in name]
        sys.modules["ray"] = None
        streaming.run(streaming.Job(input="in", output="more", mapper="cat"), cluster="auto")
    """
    done = subprocess.run([sys.executable, "-c", program], cwd=work.path, capture_output=True)
    assert done.stderr.endswith(b"pip install '.[ray]'\n")
