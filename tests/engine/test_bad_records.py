import gzip
import subprocess
import sys

import pytest

from tests.jobs import SUM

PARSE = f"""#!{sys.executable} -S
import sys
for line in sys.stdin: print("sum", int(line), sep="\\t")
"""
JOB = f"-input n.txt -output out -mapper ./m.py -reducer {SUM} "


def numbers(bad, end="\n"):
    return "".join(bad.get(n, str(n)) + end for n in range(1, 20_001))


def reproduce(work, stderr):
    command = stderr.partition("To reproduce: ")[2].partition("\n")[0]
    return subprocess.run(command, shell=True, cwd=work.path, capture_output=True, text=True)


@pytest.fixture(autouse=True)
def _mapper(work):
    work.write("m.py", PARSE)


@pytest.mark.parametrize(("end", "more"), [("\n", ""), ("\r\n", "-D mapreduce.job.maps=7")])
def test_the_bad_line_is_named(work, end, more):
    work.write("n.txt", numbers({7421: "seven"}, end))
    stderr = work.run(JOB + more, status=1).stderr
    assert "n.txt:7421: 'seven'" in stderr
    assert stderr.count("ValueError") == 1
    assert "ValueError" in reproduce(work, stderr).stderr
    assert work.litter() == []


@pytest.mark.parametrize("line", ["-it's 100% $(touch pwned) \\n \x1b[2J é", "x" * 5000])
def test_the_line_stays_text_in_the_message_and_in_the_command(work, line):
    work.write("n.txt", f"1\n{line}\n3\n")
    work.sh("m.py", "cat > seen; ! grep -q '[^0-9]' seen")
    stderr = work.run(JOB, status=1).stderr
    assert "\x1b" not in stderr
    assert len(stderr) < 1000
    (work / "seen").unlink()
    assert reproduce(work, stderr).returncode == 1
    assert (work / "seen").read_text() == line + "\n"
    assert not (work / "pwned").exists()


def test_a_mapper_that_needs_its_header_does_not_frame_an_innocent_line(work):
    work.write("n.txt", numbers({1: "header", 900: "oops"}))
    work.write("m.py", PARSE.replace("for line", "assert next(sys.stdin) == 'header\\n'\nfor line"))
    assert "n.txt:900: 'oops'" in work.run(JOB, status=1).stderr


def test_a_line_in_a_compressed_file(work):
    work.write("n.txt.gz", gzip.compress(numbers({19_999: ""}).encode()))
    assert "n.txt.gz:19999: ''" in work.run(JOB.replace("n.txt", "n.txt.gz"), status=1).stderr


def test_a_failure_that_does_not_come_back(work):
    work.write("n.txt", "1\n2\n")
    work.sh("m.py", "echo >> runs; [ $(wc -l < runs) -gt 4 ]")
    assert "could not be reproduced" in work.run(JOB, status=1).stderr


def test_the_bad_key_is_named(work):
    work.write("in", "".join(f"k{n % 500}\t{'x' if n == 4321 else 1}\n" for n in range(9000)))
    stderr = work.run(f"-input in -output out -mapper cat -reducer {SUM}", status=1).stderr
    assert "fails on the key 'k321'" in stderr


def test_skipping_gives_the_right_sum(work):
    work.write("n.txt", numbers({7421: "seven"}))
    done = work.run(JOB + "-skipBadRecords 1")
    assert work.output() == b"sum\t%d\n" % (sum(range(20_001)) - 7421)
    assert (work / "out/_skipped/map-00000").read_text() == "n.txt:7421\tseven\n"
    assert done.counters["Map-Reduce Framework"]["Map skipped records"] == 1


def test_the_allowance_is_for_the_whole_job(work):
    bad = {1: "a", 2: "b", 12_000: "c", 20_000: "d"}
    work.write("n.txt", numbers(bad))
    job = JOB + "-D mapreduce.job.maps=3 -D mapreduce.map.maxattempts=2 -skipBadRecords "
    assert "more bad records than -skipBadRecords 3" in work.run(job + "3", status=1).stderr
    work.run(job + "4")
    assert work.output() == b"sum\t%d\n" % (sum(range(20_001)) - sum(bad))
    listed = {
        line for f in (work / "out/_skipped").iterdir() for line in f.read_text().splitlines()
    }
    assert listed == {f"n.txt:{number}\t{text}" for number, text in bad.items()}


def test_good_lines_are_not_skipped_for_a_mapper_that_tires(work):
    work.write("n.txt", "1\n" * 10)
    work.sh("m.py", "awk 'NR == 5 { exit 1 } 1'")
    assert "whatever the line" in work.run(JOB + "-skipBadRecords 10", status=1).stderr
