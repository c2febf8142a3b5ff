"""mrjob and Luigi themselves, unpatched."""

import importlib.util
import os
import sys

import pytest

STEPS = """
from mrjob.job import MRJob
from mrjob.step import MRStep

class ByCount(MRJob):
    SORT_VALUES = True

    def words(self, _, line):
        self.increment_counter("text", "lines")
        for word in line.split():
            yield word, 1

    def add(self, word, counts):
        yield word, sum(counts)

    def invert(self, word, counts):
        yield sum(counts), word

    def gather(self, count, words):
        yield count, " ".join(words)

    def shout(self, count, words):
        yield count, words.upper()

    def steps(self):
        two = {"mapreduce.job.reduces": 2}
        return [
            MRStep(mapper=self.words, combiner=self.add, reducer=self.invert, jobconf=two),
            MRStep(reducer=self.gather),
            MRStep(mapper=self.shout),
        ]

if __name__ == "__main__":
    ByCount.run()
"""

ONE_METHOD = """
from mrjob.job import MRJob

class Job(MRJob):
    def {}

if __name__ == "__main__":
    Job.run()
"""

LUIGI = """
import luigi
from luigi.contrib.hadoop import JobTask
from luigi.contrib.hdfs import HdfsTarget

class Text(luigi.ExternalTask):
    def output(self):
        return HdfsTarget("/text")

class Count(JobTask):
    n_reduce_tasks = 2

    def requires(self):
        return Text()

    def output(self):
        return HdfsTarget("/results/counts")

    def mapper(self, line):
        for word in line.split():
            yield word, 1

    def reducer(self, word, counts):
        yield word, sum(counts)

    combiner = reducer

def main():
    with Text().output().open("w") as text:
        text.write("b a\\nb\\n")
    assert luigi.build([Count()], local_scheduler=True, log_level="INFO")
"""


def require(client):
    if client == "mrjob" and sys.version_info >= (3, 13):
        pytest.skip("mrjob does not import on Python 3.13")
    if not importlib.util.find_spec(client):
        (pytest.fail if os.environ.get("CI") else pytest.skip)("needs the `clients` extra")


@pytest.fixture
def mrjob(sh, work):
    require("mrjob")

    def run(source, text, status=0):
        work.write("job.py", source)
        work.write("in.txt", text)
        return sh("python job.py -r hadoop in.txt", status)

    return run


def test_mrjob_runs_several_steps_and_shows_counters(mrjob, sh, work):
    work.write("../hadoop-streaming.jar", "lies beside the shims, where nobody should look")
    done = mrjob(STEPS, "to be or\nnot to be\n")
    # SORT_VALUES makes the whole line the key, so lines gain a tab, as on Hadoop.
    assert sorted(done.stdout.splitlines()) == ['1\t"NOT OR"\t', '2\t"BE TO"\t']
    assert "\ttext\n\t\tlines=2\n" in done.stderr
    assert f"Found Hadoop streaming jar: {sh.folder.resolve()}/" in done.stderr
    assert "\x1b" not in done.stderr
    assert not [path for path in sh.root.rglob("*") if path.is_file()]


def test_mrjob_tasks_fetch_whole_files(mrjob):
    source = ONE_METHOD.format("mapper_raw(self, path, uri): yield 'text', open(path).read()")
    assert mrjob(source, "a\nb\n").stdout == '"text"\t"a\\nb\\n"\n'


def test_mrjob_shows_the_bad_line_as_the_probable_cause(mrjob):
    source = ONE_METHOD.format("mapper(self, _, line): yield 'n', int(line)")
    stderr = mrjob(source, "1\n2 ERROR db: oops\n3\n", status=1).stderr
    cause = stderr.partition("Probable cause of failure")[2]
    assert "in.txt" in cause
    assert "db: oops" in cause
    assert "ValueError" in cause


def test_luigi_runs_a_hadoop_task(sh, work):
    require("luigi")
    work.write("count.py", LUIGI)
    work.write("luigi.cfg", "[hadoop]\nstreaming-jar = any.jar\npython-executable = python3\n")
    sh("python -c 'import count; count.main()'")  # Luigi cannot ship a task from __main__
    counts = sh("hadoop fs -cat '/results/counts/part-*'").stdout
    assert sorted(counts.splitlines()) == ["a\t1", "b\t2"]
