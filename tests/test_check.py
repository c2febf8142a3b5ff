"""`streaming check` names the assumption that breaks, and no other."""

import gzip
import random
import re
import signal
from collections import Counter

import pytest

from streaming.check.compare import COMPUTED, PRINTED, compare
from tests.jobs import ROOT, SUM, WORDS, wait_until

TABLE = "a\t1\nb\t7\na\t2\nc\t4\na\t9\nb\t5\n"
BY_KEY = "#!/usr/bin/awk -f\n{ s[$1] += $2; n[$1]++ }\n"
PROGRAMS = {
    "add": BY_KEY + 'END { for (k in s) print k "\\t" s[k] }',
    "mean": BY_KEY + 'END { for (k in s) print k "\\t" s[k] / n[k] }',
    "count": BY_KEY + 'END { for (k in s) print k "\\t" n[k] }',
    "first": "#!/usr/bin/awk -f\n!seen[$1]++",
    "headless": '#!/bin/sh\nif [ "$mapreduce_map_input_start" = 0 ]; then read -r _; fi; cat',
    "noise": '#!/bin/sh\nwhile read -r k _; do echo "$k\t$(od -An -N4 -tu4 /dev/urandom)"; done',
    "route": '#!/usr/bin/awk -f\nBEGIN { ARGC = 1 } { print $1 == "a" ? 0 : 2 }',
}


@pytest.fixture
def check(work):
    """Gives the output, having seen that just `broken` failed and that nothing was left."""
    work.write("in", TABLE)
    for name, text in PROGRAMS.items():
        work.write(name, text + "\n")

    def run(arguments, *broken, **options):
        before = set(work.path.rglob("*"))
        printed = work.run(f"check {arguments}", int(bool(broken)), **options).stdout.decode()
        assert re.findall(r"FAILED +(.*)", printed) == list(broken), printed
        assert set(work.path.rglob("*")) == before
        assert not work.litter()
        return printed

    return run


@pytest.mark.parametrize(
    ("arguments", "broken"),
    [
        ("-mapper cat -combiner ./mean -reducer ./mean", ["combiner"]),
        ("-mapper cat -combiner ./count -reducer ./count", ["combiner"]),
        ("-mapper cat -reducer ./first", ["value order"]),
        ("-mapper cat -combiner ./first -reducer ./first", ["value order"]),
        ("-mapper 'tail -n +2' -combiner ./add -reducer ./add", ["splits"]),
        ("-mapper 'tail -n +2' -reducer NONE", ["splits"]),
        ("-mapper cat -reducer 'wc -l'", ["reducer count"]),
        ("-mapper cat -reducer 'sort -k2nr | sed 2q' -numReduceTasks 2", ["reducer count"]),
        ("-mapper ./noise -reducer ./add", ["repeatability"]),
        ("-mapper 'tail -n +2' -combiner ./mean -reducer ./mean", ["combiner", "splits"]),
    ],
)
def test_the_broken_assumption_is_named(check, arguments, broken):
    check(f"-input in {arguments}", *broken)


@pytest.mark.parametrize(
    "arguments",
    [
        f"-mapper {WORDS} -combiner {SUM} -reducer {SUM} -numReduceTasks 500",
        "-mapper cat -reducer ./first -groupBy 1 -sortBy 2nr",
        "-mapper 'sed s/^/LongValueSum:/' -reducer aggregate",
        "-mapper ./headless -reducer ./add",
        "-mapper 'tail -n +2' -D mapreduce.input.fileinputformat.split.minsize=1099511627776",
        "-mapper cat -reducer 'wc -l' -numReduceTasks 1",
        "-mapper cat -reducer ./add -partitioner ./route -numReduceTasks 3",
        "-mapper 'cut -f1' -combiner uniq -reducer uniq -verbatim",
        "-mapper cat -reducer ./shipped -files add#shipped",
        "-inputformat KeyValueTextInputFormat -combiner ./add -reducer ./add",
        "-inputformat CombineTextInputFormat -mapper cat -reducer ./add",
        "-inputformat NLineInputFormat -mapper 'wc -l' -reducer NONE",
        "-inputformat FixedLengthInputFormat -D fixedlengthinputformat.record.length=4",
        "-inputreader 'StreamXmlRecordReader,begin=a,end=b' -mapper cat",
        "-io typedbytes -mapper cat -combiner cat -reducer cat",
        "-mapper cat -output in -overwrite -resume -report r.html -outputformat NullOutputFormat",
    ],
)
def test_a_sound_job_passes(check, arguments):
    assert check(f"-input in {arguments}").endswith("All runs agree.\n")


def test_a_finding_has_an_example_and_a_remedy(check):
    printed = check(
        "-input - -mapper cat -reducer ./first", "value order", stdin=b"k\t\x1b\nk\tz\n"
    )
    assert "values in input order: 'k\\t\\x1b'\n    values reversed:       'k\\tz'\n" in printed
    assert "-sortBy" in printed


def test_a_mean_is_caught_on_two_values(check):
    job = "-input - -mapper cat -combiner ./mean -reducer ./mean"
    check(job, "combiner", stdin=b"k\t1\nk\t2\n")


def test_a_job_that_needs_its_combiner(check):
    job = "-input in -mapper cat -combiner 'sed s/$/!/' -reducer 'awk \"!/!/ { exit 3 }\"'"
    assert "without the combiner, the job fails" in check(job, "combiner")


def test_float_sums_may_round(check, work):
    draw = random.Random(1)
    work.write("in", "".join(f"k{n % 90}\t{draw.random() * 10 ** (n % 6)}\n" for n in range(3000)))
    check("-input in -mapper cat -combiner ./add -reducer ./add")


def test_float_sums_may_nearly_cancel(check, work):
    draw = random.Random(2)
    work.write("in", "".join(f"k{n % 300}\t{draw.gauss(0, 100)}\n" for n in range(9000)))
    check("-input in -mapper cat -combiner ./add -reducer ./add")


def test_a_total_order_job_keeps_its_reducers(check, work):
    work.write("cuts", "b\n")
    work.run("-input cuts -output seq -mapper cat -outputformat SequenceFileOutputFormat")
    cuts = "-D mapreduce.totalorderpartitioner.path=seq/part-00000"
    job = f"-input in -mapper cat -partitioner TotalOrderPartitioner {cuts} -numReduceTasks 2"
    assert "skipped  reducer count" in check(job)


def test_the_example_in_the_manual(check, work):
    (work / "reducers").symlink_to(ROOT / "reducers")
    manual = (ROOT / "docs/check.md").read_text()
    example = re.search(r"printf '(.*?)' \| streaming check (.*?)\n(.*?)```", manual, re.DOTALL)
    stdin = example[1].encode().decode("unicode_escape").encode()
    assert check(example[2], "combiner", stdin=stdin) == example[3]


def test_every_kind_of_input_is_sampled_under_its_own_name(check, work):
    for number in range(40):
        work.write(f"data/orders-{number}", "k\t1\n")
    work.write("data/orders-2.people.gz", gzip.compress(b"k\tAda\n"))
    work.sh("tag", 'sed "s|$|\t$mapreduce_map_input_file|"')
    work.sh("join", f'grep -c "Ada\tfile:{work.path}/data/orders-2.people.gz"')
    assert "24 of 41 files" in check("-input data -mapper ./tag -reducer ./join -numReduceTasks 1")


@pytest.mark.parametrize("name", ["big", "big.gz"])
def test_a_large_input_is_cut_between_records(check, work, name):
    data = b"key\t1234567\n" * 400_000
    work.write(name, gzip.compress(data, 1) if name.endswith(".gz") else data)
    mapper = "awk 'length != 11 || NR > 200000 { exit 1 } END { print 1 }' | uniq"
    printed = check(f'-input {name} -mapper "{mapper}" -reducer uniq')
    assert "from the start of 1 file" in printed


def test_sequence_files_in_and_out(check, work):
    work.run("-input in -output seq -mapper cat -outputformat SequenceFileOutputFormat")
    formats = "-inputformat SequenceFileAsTextInputFormat -outputformat SequenceFileOutputFormat"
    check(f"-input seq {formats} -mapper cat -reducer ./first", "value order")


def test_a_failure_names_the_real_line(check, work):
    job = "-input in -mapper \"awk '/c/ { exit 1 } 1'\" -reducer ./add"
    assert "in:4: 'c\\t4'" in work.run(f"check {job}", 1).stderr
    check(f"{job} -skipBadRecords 1")


def test_an_empty_input_proves_nothing(work):
    assert "no records" in work.run("check -input - -mapper cat", 1).stderr


@pytest.mark.parametrize("cause", [signal.SIGTERM, signal.SIGKILL])
def test_nothing_outlives_the_process(work, cause):
    work.write("in", TABLE)
    work.sh("stall", "touch started; sleep 60")
    with work.start("check -input in -mapper ./stall") as process:
        wait_until((work / "started").exists)
        process.send_signal(cause)
    wait_until(lambda: not work.litter())
    assert process.returncode == -cause


def test_help(work):
    assert b"value order" in work.run("check -help").stdout


@pytest.mark.parametrize(
    ("one", "other", "tolerance", "agree"),
    [
        ("0.3", "0.30000000000000004", COMPUTED, True),
        ("0", "5.55112e-17", PRINTED, True),
        ("1.23457e+06", "1234565", PRINTED, True),
        ("mean=2.67,", "mean=2.68,", PRINTED, True),
        ("1700000000.25", "1700003600.5", PRINTED, False),
        ("100001", "100002", PRINTED, False),
        ("2.5", "2.6", PRINTED, False),
        ("0.01", "0.02", PRINTED, False),
        ("12345678", "12345679", PRINTED, False),
        ("10.0.0.1", "10.0.0.10", PRINTED, False),
        ("1700000000.25", "1700000000.75", COMPUTED, False),
    ],
)
def test_what_counts_as_rounding(one, other, tolerance, agree):
    assert (compare(Counter([("k", one)]), Counter([("k", other)]), tolerance) is None) == agree
