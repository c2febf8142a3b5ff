import os
import pty
import re
import subprocess
import sys
from contextlib import suppress

import pytest

import streaming
from streaming.cli.job_options import JOB_OPTIONS

JOB = "-input in -output out "
KEYS = "-D mapreduce.partition.keycomparator.options=-k2,2n "


@pytest.fixture(autouse=True)
def _input(work):
    work.write("in", "b\t2\na\t1\n")


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ("", "streaming -help"),
        (JOB + "-maper cat", "did you mean -mapper?"),
        (JOB + "-numreducetasks 2", "did you mean -numReduceTasks?"),
        (JOB + "-mapper wc -l", "unknown option -l"),
        (JOB + "-mapper tr a b", "quote a command with its arguments"),
        (JOB + "-mapper -reducer cat", "-mapper needs a value"),
        (JOB + "-mapper ''", "-mapper is empty"),
        (JOB + "-mapper com.example.MyMapper", "Built in: IdentityMapper"),
        (JOB + "-memory lots", "such as 256M"),
        (JOB + "-workers 0", "at least 1"),
        (JOB + "-numReduceTasks 1000000", "limit of 100,000"),
        (JOB + "-D mapreduce.job.reduces=-1", "at least 0"),
        (JOB + "-D a=${b} -D b=x${a}", "refers to itself"),
        (JOB + "-conf absent.xml", "absent.xml: No such file"),
        (JOB + "-conf in", "not well-formed"),
        (JOB + "-cmdenv A", "NAME=VALUE"),
        (JOB + "-sortBy x", "field numbers"),
        (JOB + "-sortBy 1 " + KEYS, "one or the other"),
        (JOB + "-scratch in/x", "cannot make a scratch folder"),
        (JOB + "-files a/x,b/x", "both shipped as x"),
        (JOB + "-files in#../x", "plain name"),
        (JOB + "-sortBy 1", "such as -mapper cat"),
        (JOB + "-scratch out/tmp", "inside the output"),
        ("-input in -output - -resume", "-output - has none"),
        ("chek", "did you mean check?"),
    ],
)
def test_a_mistake_gets_a_line_or_two(work, arguments, words):
    stderr = work.run(arguments, status=1).stderr
    assert words in stderr
    assert len(stderr.splitlines()) <= 2
    assert not (work / "out").exists()


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (KEYS, "does nothing without -D mapreduce.job.output.key.comparator.class"),
        (KEYS + "-D mapred.output.key.comparator.class=KeyFieldBasedComparator", "fewer fields"),
        ("-D num.key.fields.for.partition=1", "without -partitioner KeyFieldBasedPartitioner"),
        ("-D mapreduce.job.reduce=2", "did you mean mapreduce.job.reduces?"),
        ("-D stream.num.map.output.key.field=2", "did you mean stream.num.map.output.key.fields?"),
        ("-io typedbyte", "did you mean typedbytes?"),
        ("-reducer 'echo | srot'", "srot is not a program"),
        ("-mapper tac", "given more than once"),
    ],
)
def test_a_setting_that_does_nothing_gets_a_warning(work, arguments, words):
    assert words in work.run(JOB + "-mapper cat -quiet " + arguments).stderr


def test_real_tuning_properties_pass_in_silence(work):
    names = [
        *("mapreduce.map.memory.mb", "mapreduce.reduce.memory.mb", "mapreduce.map.java.opts"),
        *("mapreduce.job.queuename", "mapred.job.queue.name", "mapred.child.java.opts"),
        *("mapreduce.job.maxtaskfailures.per.tracker", "mapreduce.job.priority", "my.own"),
        *("mapreduce.job.reduce.slowstart.completedmaps", "mapred.job.map.capacity"),
        *("mapred.min.split.size.per.node", "mapreduce.job.jar", "mapreduce.job.tags"),
        "mapreduce.input.fileinputformat.split.minsize.per.node",
    ]
    tuning = " ".join(f"-D {name}=1" for name in names)
    assert work.run(JOB + f"-quiet -libjars a.jar -jt local -background {tuning}").stderr == ""


def test_options_in_any_order_and_spelling(work):
    separator = "-Dmapreduce.output.textoutputformat.separator="
    work.run(f"streamjob --mapper=cat -output=out {separator} --input in -reducer '\"cat\"'")
    assert work.output() == b"a1\nb2\n"


def test_help_and_version_load_nothing_heavy(work):
    work.env["PYTHONPROFILEIMPORTTIME"] = "1"
    done = work.run("-help")
    assert not {"trio", "numpy", "pyarrow", "rich"} & set(done.stderr.split())
    named = set(re.findall(r"(?<![\w-])-(\w+)", done.stdout.decode()))
    assert set(JOB_OPTIONS) - named == {
        *("h", "info", "verbose", "debug", "background"),
        *("libjars", "fs", "jt", "dfs", "tokenCacheFile", "additionalconfspec"),
    }
    assert work.run("-version").stdout.decode() == f"streaming {streaming.__version__}\n"


def test_without_a_terminal_the_log_is_plain(work):
    lines = work.run(JOB + "-mapper cat").stderr.splitlines()
    plain = [line.split()[0] for line in lines if not line.startswith("\t")]
    assert plain == ["Running", "Counters:", "Done"]


def test_on_a_terminal_there_is_a_live_bar(work):
    work.sh("m.sh", "echo 'reporter:status:[bold]half way' >&2; sleep 1.5; cat")
    work.env |= {"TERM": "xterm", "COLUMNS": "120"}
    ours, theirs = pty.openpty()
    screen = b""
    with work.start(JOB + "-mapper ./m.sh", stderr=theirs) as process:
        os.close(theirs)
        with suppress(OSError):
            while data := os.read(ours, 65536):
                screen += data
    os.close(ours)
    assert process.returncode == 0
    for words in (b"map 0/1", b"bytes", b"[bold]half way", b"Map input records=2"):
        assert words in screen


def test_zen_4_gets_the_fast_sort_and_keeps_that_to_itself():
    script = """
import os
from streaming.job import numpy_setup
numpy_setup._is_zen_4 = lambda: True
numpy_setup.import_numpy()
from numpy._core._multiarray_umath import __cpu_features__ as features
print(features.get("X86_V4", False), "NPY_DISABLE_CPU_FEATURES" in os.environ)
"""
    assert subprocess.check_output([sys.executable, "-c", script]) == b"False False\n"


@pytest.mark.parametrize("redirection", ["<&-", ">&-", "2>&-", "2>/dev/full"])
def test_a_job_needs_none_of_its_standard_streams(work, redirection):
    work.run(JOB + "-mapper cat", prefix=["sh", "-c", f'exec "$@" {redirection}', "sh"])
    assert work.output() == b"a\t1\nb\t2\n"


@pytest.mark.parametrize("arguments", ["-help", "-input in -output - -quiet"])
def test_a_full_stdout_is_one_line(work, arguments):
    done = work.run(arguments, status=1, prefix=["sh", "-c", 'exec "$@" >/dev/full', "sh"])
    assert "No space left" in done.stderr
    assert len(done.stderr.splitlines()) == 1
