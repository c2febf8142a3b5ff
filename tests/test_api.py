"""`streaming.run` and `streaming.run_async`."""

import gc
import os
import signal
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
import trio

import streaming
from streaming.job.events import JobEnded, JobStarted, TaskLog
from tests.jobs import SUM, WORDS, is_alive, wait_until

COUNTS = [("a", "3"), ("b", "2"), ("c", "1")]
HANG = "sleep 60 & echo $$ $! > pids.tmp; mv pids.tmp pids; wait"


@pytest.fixture(autouse=True)
def _in_the_launch_folder(work, monkeypatch):
    monkeypatch.chdir(work.path)
    monkeypatch.setenv("TMPDIR", str(work.scratch))
    work.write("in.txt", "a b a\nc b a\n")


def job(**fields):
    usual = {"input": "in.txt", "output": "out", "mapper": WORDS, "reducer": SUM}
    return streaming.Job(**usual | fields)


def assert_nothing_is_left(work):
    assert not any(map(is_alive, (work / "pids").read_text().split()))
    assert not work.litter()
    assert not (work / "out").exists()


def test_every_export_exists():
    assert all(callable(getattr(streaming, name)) for name in streaming.__all__)
    assert not hasattr(streaming, "nothing")


def test_result(work):
    work.sh("m.sh", f"echo reporter:counter:Mine,tasks,1 >&2; exec {WORDS}")
    result = streaming.run(job(mapper="./m.sh", reducers=3))
    assert result.output == str(work / "out")
    assert result.parts == [work / f"out/part-0000{n}" for n in range(3)]
    assert sorted(result.records()) == COUNTS
    assert result.counters["Mine"] == {"tasks": 1}
    assert result.counters["Map-Reduce Framework"]["Map output records"] == 6


@pytest.mark.parametrize(
    "fields",
    [
        {"output_format": "SequenceFileOutputFormat"},
        {"properties": {"mapred.output.compress": True}},
        {"properties": {"mapreduce.output.textoutputformat.separator": "::"}},
    ],
)
def test_records_reads_every_kind_of_part(fields):
    assert list(streaming.run(job(**fields)).records()) == COUNTS


def test_a_path_is_no_glob_and_bytes_survive(work):
    source = work.write("odd[1],*.txt", b"\xff\n")
    assert list(streaming.run(job(input=source)).records()) == [("\udcff", "1")]


@pytest.mark.parametrize(
    ("field", "value", "kind"),
    [
        ("mapper", "./missing", streaming.UsageError),
        ("input", "missing", streaming.JobRefused),
        ("output", "in.txt", streaming.JobRefused),
        ("mapper", "false", streaming.TaskFailed),
    ],
)
def test_an_exception_carries_what_the_command_prints(work, field, value, kind):
    fields = {"input": "in.txt", "output": "out", "mapper": "cat", field: value}
    with pytest.raises(kind) as raised:
        streaming.run(streaming.Job(**fields))
    options = " ".join(f"-{name} {word}" for name, word in fields.items())
    done = work.run(f"-quiet {options}", status=raised.value.exit_status)
    assert done.stderr == f"streaming: {raised.value}\n"


def test_nothing_is_printed_but_a_listener_hears_all(work, capfd):
    work.sh("m.sh", "echo chatter >&2; cat")
    streaming.run(job(mapper="./m.sh", reducer="cat"))
    events = []
    streaming.run(job(mapper="./m.sh", reducer="cat", overwrite=True), listener=events.append)
    assert capfd.readouterr() == ("", "")
    assert any(isinstance(event, JobStarted) for event in events)
    assert any(isinstance(event, TaskLog) and "chatter" in event.text for event in events)
    assert isinstance(events[-1], JobEnded)


def test_no_signal_handler_is_installed():
    def handlers():
        return [signal.getsignal(number) for number in signal.Signals]

    before, during = handlers(), []
    streaming.run(job(), listener=lambda _: during.append(handlers()))
    assert during
    assert all(seen == before for seen in [*during, handlers()])


@pytest.mark.parametrize("role", ["mapper", "reducer"])
def test_cancelling_leaves_no_process_or_file(work, role):
    work.sh("hang.sh", HANG)

    async def main():
        async with trio.open_nursery() as nursery:
            nursery.start_soon(streaming.run_async, job(**{role: "./hang.sh"}))
            await trio.to_thread.run_sync(wait_until, (work / "pids").exists)
            nursery.cancel_scope.cancel()
        assert_nothing_is_left(work)

    trio.run(main)


def test_an_interrupt_that_another_thread_takes_still_stops_the_job(work):
    work.sh("hang.sh", HANG)

    def interrupt():
        wait_until((work / "pids").exists)
        signal.pthread_kill(threading.get_ident(), signal.SIGINT)

    previous = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        threading.Thread(target=interrupt).start()
        with pytest.raises(KeyboardInterrupt):
            streaming.run(job(mapper="./hang.sh"))
    finally:
        signal.signal(signal.SIGINT, previous)
    assert_nothing_is_left(work)


def test_keyboard_interrupt_cleans_up_and_goes_on(work):
    work.sh("hang.sh", HANG)
    script = """
import signal, streaming
signal.signal(signal.SIGINT, signal.default_int_handler)
try:
    streaming.run(streaming.Job(input="in.txt", output="out", mapper="./hang.sh"))
except KeyboardInterrupt:
    print("caught", flush=True)
    input()
"""
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", script], **pipes) as process:
        try:
            wait_until((work / "pids").exists)
            os.kill(process.pid, signal.SIGINT)
            assert process.stdout.readline() == b"caught\n"
            assert_nothing_is_left(work)  # while it lives, so this is not the watchdog's doing
        finally:
            process.kill()


def test_two_jobs_from_two_threads(work):
    work.sh("meet.sh", f"touch $1; until [ -e $2 ]; do sleep 0.01; done; exec {WORDS}")
    patient = {"mapreduce.task.timeout": 30_000, "mapreduce.map.maxattempts": 1}
    jobs = [
        job(mapper=f"./meet.sh {me} {other}", output=f"out-{me}", properties=patient)
        for me, other in ("xy", "yx")
    ]
    with ThreadPoolExecutor(2) as threads:
        assert [list(r.records()) for r in threads.map(streaming.run, jobs)] == [COUNTS, COUNTS]
    assert not work.litter()


def test_the_search_for_a_bad_key_leaves_no_thread(work):
    work.write("many", b"".join(b"%08d\t%090d\n" % (n * 7919 % 200_000, n) for n in range(200_000)))
    job = streaming.Job(
        input="many", output="out", mapper="cat", reducer="awk '/^00001000/ { exit 1 }'"
    )
    before = set(threading.enumerate())
    gc.disable()  # it would end them, at a time and in a thread of its own choosing
    try:
        with pytest.raises(streaming.TaskFailed, match="00001000"):
            streaming.run(job, workers=2, memory="32M")
        assert not [t for t in set(threading.enumerate()) - before if "Pool" in t.name]
    finally:
        gc.enable()
