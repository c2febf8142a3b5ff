"""Whatever goes wrong, a job ends in the right bytes, or in an error with no output or litter."""

import itertools
import random
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

LINES = [b"%05d\t%d\n" % (number * 7919 % 1000, number) for number in range(1000)]
SORTED = b"".join(sorted(LINES))


@pytest.mark.skipif(sys.platform != "linux", reason="uses LD_PRELOAD")
@pytest.mark.parametrize("overwrite", [False, True])
def test_each_write_of_a_spilling_job_fails_in_turn(work, tmp_path, overwrite):
    library = tmp_path / "failing_disk.so"
    source = Path(__file__).with_name("failing_disk.c")
    subprocess.run(["cc", "-shared", "-fPIC", "-o", library, source, "-ldl"], check=True)
    work.write("in", b"".join(LINES[:10] if overwrite else LINES))
    wanted = b"".join(sorted(LINES[:10])) if overwrite else SORTED
    work.sh("m.sh", "echo a log line >&2; cat")
    work.env |= {"LD_PRELOAD": str(library), "PYTHONDONTWRITEBYTECODE": "1"}
    job = "-input in -output out -mapper ./m.sh -reducer cat -memory 16K -workers 1 -overwrite"
    messages = set()
    for number in itertools.count(1):
        shutil.rmtree(work / "out", ignore_errors=True)
        if overwrite:
            work.write("out/part-00000", "old")
            work.write("out/_SUCCESS", "")
        work.env["FAIL_AT"] = str(number)
        with work.start(job) as process:
            stderr = process.communicate()[1].decode()
        assert work.litter() == [], stderr
        assert "Traceback" not in stderr
        if process.returncode == 0:
            assert work.output() == wanted
        elif overwrite:
            assert work.output() == b"old", stderr
        else:
            assert not (work / "out").exists(), stderr
        if "STRUCK" not in stderr:
            break
        messages.add(stderr)
    assert process.returncode == 0
    assert "Spilled bytes" in stderr
    assert any("scratch disk is full" in text and "-scratch" in text for text in messages)
    assert any("output disk is full" in text and "-output" in text for text in messages)


@pytest.mark.parametrize("seed", range(6))
def test_tasks_killed_at_random(work, seed):
    chance = random.Random(seed)
    attempts = [f"{kind}_{n:06}_{k}" for kind in "mr" for n in range(4) for k in range(3)]
    doomed = {name: chance.randrange(300) for name in attempts if chance.random() < 0.45}
    for name, lines in doomed.items():
        work.write(f"doom/{name}", str(lines))
    work.sh(
        "p.sh",
        """echo reporter:counter:Test,runs,1 >&2
        doom=doom/${mapreduce_task_attempt_id#*_0001_}
        if [ -e $doom ]; then head -n $(cat $doom); kill -9 $$; fi
        cat""",
    )
    for number in range(4):
        work.write(f"in/{number}", b"".join(LINES[number::4]))
    survives = not any(all(f"{name[:-1]}{k}" in doomed for k in range(3)) for name in attempts)
    done = work.run(
        "-input in -output out -mapper ./p.sh -reducer ./p.sh -numReduceTasks 4 -memory 16K "
        "-D mapreduce.map.maxattempts=3 -D mapreduce.reduce.maxattempts=3",
        status=0 if survives else 1,
    )
    assert work.litter() == []
    if survives:
        assert sorted(work.output().splitlines(keepends=True)) == sorted(LINES)
        assert done.counters["Test"] == {"runs": 8}
        assert done.counters["Map-Reduce Framework"]["Map output records"] == len(LINES)
    else:
        assert not (work / "out").exists()
