"""Sizes that break a careless engine. Memory is the peak resident size of our own process."""

import os
import subprocess
import sys

import pytest

from tests.jobs import SUM

FEW_FILES = ["sh", "-c", 'ulimit -n 256; exec "$@"', "sh"]
# A child's peak starts at its parent's, so the job is started from a process that is small.
MEASURE = [
    *(sys.executable, "-S", "-c"),
    "import os, sys; pid = os.spawnv(os.P_NOWAIT, sys.argv[1], sys.argv[1:]);"
    "_, status, usage = os.wait4(pid, 0); print(usage.ru_maxrss); sys.exit(status != 0)",
]
linux_only = pytest.mark.skipif(sys.platform != "linux", reason="ru_maxrss is in other units")


def peak_mib(work, arguments):
    return int(work.run(arguments, prefix=MEASURE).stdout) / 1024


@pytest.mark.slow
def test_10000_files_and_2000_reducers_under_256_descriptors(work):
    folder = work / ("long-name-" * 5)
    folder.mkdir()
    for number in range(10_000):
        (folder / str(number)).write_text(f"k{number}\t{number}\nall\t1\n")
    # Named one by one, they are also too many for one environment variable.
    names = " ".join(f"{folder.name}/{number}" for number in range(10_000))
    job = f"-input {names} -output out -mapper cat -reducer cat -numReduceTasks 2000 -workers 64"
    work.run(job + " -memory 16M", prefix=FEW_FILES)
    assert len(os.listdir(work / "out")) == 2001
    wanted = [f"k{number}\t{number}" for number in range(10_000)] + ["all\t1"] * 10_000
    assert sorted(work.output().decode().splitlines()) == sorted(wanted)


def test_a_200_mb_line(work):
    line = b"big\t" + b"x" * 200_000_000 + b"\n"
    work.write("in", b"z\t1\n" + line + b"a\t2\n")
    work.run("-input in -output out -mapper cat -reducer cat -memory 64M")
    assert work.output() == b"a\t2\n" + line + b"z\t1\n"


@linux_only
@pytest.mark.parametrize("combiner", ["", "-combiner cat"])
def test_one_key_with_ten_times_the_budget(work, combiner):
    with (work / "in").open("wb") as file:
        for start in range(0, 1_600_000, 1000):
            file.write(b"".join(b"hot\t%096d\n" % -n for n in range(start, start + 1000)))
    job = f"-input in -output out -mapper cat -reducer cat -memory 16M {combiner}"
    assert peak_mib(work, job) < 160
    assert subprocess.run(["cmp", work / "in", work / "out/part-00000"]).returncode == 0


@linux_only
@pytest.mark.parametrize("status", [0, 1])
def test_a_flood_of_stderr_does_not_grow_memory(work, status):
    work.write("in", "x\n")
    work.sh("m.sh", f"head -c 200000000 /dev/zero | tr '\\0' e >&2; exit {status}")
    job = "-input in -output out -mapper ./m.sh -D mapreduce.map.maxattempts=1"
    unheard = ["sh", "-c", 'exec "$@" 2>/dev/null', "sh", *MEASURE]
    assert int(work.run(job, status, prefix=unheard).stdout) / 1024 < 140


def test_500_counters(work):
    work.write("in", "a\t1\n")
    work.sh("m.sh", "seq 500 | sed 's/.*/reporter:counter:G,n&,&/' >&2; cat")
    done = work.run(f"-input in -output out -mapper ./m.sh -reducer {SUM}")
    assert done.counters["G"] == {f"n{number}": number for number in range(1, 501)}
