import json
import os

import pytest

from tests.jobs import wait_until

JOB = "-input in -output out -mapper './m.sh table' -reducer ./r.sh -resume "
SORTED = b"a\t1\nb\t2\nc\t3\n"


def maps_run(work):
    count = len((work / "runs").read_text())
    (work / "runs").write_text("")
    return count


@pytest.fixture(autouse=True)
def _failed_once(work):
    for name, text in {"in/1": "c\t3\n", "in/2": "a\t1\n", "in/3": "b\t2\n", "table": "x"}.items():
        work.write(name, text)
    work.sh("m.sh", f"echo >> {work / 'runs'}; echo reporter:counter:G,maps,1 >&2; cat")
    work.sh("r.sh", "exit 1")
    work.run(JOB + "-D mapreduce.reduce.maxattempts=1", status=1)
    assert maps_run(work) == 3
    work.sh("r.sh", "cat")


def test_a_fixed_reducer_does_not_pay_for_the_maps_again(work):
    done = work.run(JOB + "-memory 16K")
    assert (maps_run(work), work.output()) == (0, SORTED)
    assert done.counters["G"] == {"maps": 3}
    assert work.litter() == []


@pytest.mark.parametrize(
    ("options", "edit", "reason"),
    [
        ("", "m.sh", "the mapper has changed"),
        ("", "table", "the mapper has changed"),
        ("-combiner cat", None, "the combiner has changed"),
        ("-cmdenv A=1", None, "-cmdenv has changed"),
        ("-file table", None, "a shipped file has changed"),
        ("-D my.threshold=2", None, "a setting has changed"),
        ("-numReduceTasks 2", None, "a setting has changed"),
    ],
)
def test_a_change_redoes_the_maps_and_says_why(work, options, edit, reason):
    if edit:
        work.write(edit, (work / edit).read_text() + "\n")
    assert reason in work.run(JOB + options).stderr
    assert maps_run(work) == 3


def test_an_input_edited_behind_its_time_stamp_is_mapped_again(work):
    before = (work / "in/2").stat()
    work.write("in/2", "a\t9\n")
    os.utime(work / "in/2", ns=(before.st_atime_ns, before.st_mtime_ns))
    assert "the input has changed: in/2" in work.run(JOB).stderr
    assert (maps_run(work), work.output()) == (1, SORTED.replace(b"1", b"9"))


@pytest.mark.parametrize(("name", "redone"), [("1/run.0", 1), ("1/task.json", 1), ("job.json", 3)])
def test_damaged_state_is_redone(work, name, redone):
    path = work / ".out.streaming-resume" / name
    data = path.read_bytes()
    middle = len(data) // 2
    path.write_bytes(data[:middle] + bytes([data[middle] ^ 1]) + data[middle + 1 :])
    assert "damaged" in work.run(JOB).stderr
    assert (maps_run(work), work.output()) == (redone, SORTED)


def test_state_of_another_shape_is_redone(work):
    (work / ".out.streaming-resume/job.json").write_text(json.dumps([2]))
    work.run(JOB)
    assert (maps_run(work), work.output()) == (3, SORTED)


def test_without_the_option_nothing_is_reused_and_success_removes_it(work):
    work.run(JOB.replace("-resume", ""))
    assert maps_run(work) == 3
    assert work.litter() == []


def test_a_killed_map_only_job_keeps_its_finished_parts(work):
    work.sh(
        "slow.sh",
        "echo >> runs; [ $mapreduce_task_partition = 2 -a ! -e go ] && touch hung && sleep 60; cat",
    )
    job = "-input in -output parts -mapper ./slow.sh -numReduceTasks 0 -workers 1 -resume"
    with work.start(job) as process:
        wait_until((work / "hung").exists)
        process.kill()
    work.write("go", "")
    assert maps_run(work) == 3
    wait_until(lambda: not (work / ".parts.streaming-staging").exists())
    work.run(job)
    assert (maps_run(work), work.output("parts")) == (1, b"c\t3\na\t1\nb\t2\n")


@pytest.mark.parametrize("mapper", ["grep -rh . tables", "sh -c 'cat tables/*'"])
def test_a_folder_or_glob_in_the_command_is_watched(work, mapper):
    job = f'-input table -output other -mapper "{mapper}" -resume -reducer '
    work.write("tables/t", "old\n")
    work.run(job + "false", status=1)
    work.write("tables/t", "new\n")
    work.run(job + "cat")
    assert work.output("other") == b"new\t\n"
