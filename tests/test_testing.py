"""`streaming.testing`."""

import tempfile

import pytest

from streaming import TaskFailed, UsageError
from streaming.testing import run_job, run_mapper, run_reducer
from tests.jobs import SUM, WORDS


@pytest.fixture(autouse=True)
def _leaves_nothing(work, monkeypatch):
    monkeypatch.chdir(work.path)
    monkeypatch.setenv("TMPDIR", str(work.scratch))
    monkeypatch.setattr(tempfile, "tempdir", None)
    yield
    assert not work.litter()


def test_a_mapper_gives_pairs_as_printed_and_its_counters(work):
    work.sh("m.sh", 'echo "reporter:counter:Mine,$NAME,2" >&2; cat')
    pairs, counters = run_mapper("./m.sh", ["b\t1\t2", "a"], env={"NAME": "seen"})
    assert pairs == [("b", "1\t2"), ("a", "")]
    assert counters["Mine"] == {"seen": 2}


@pytest.mark.parametrize(
    "lines",
    [
        "a\t1\n\udcff\té",
        b"a\t1\n\xff\t\xc3\xa9\n",
        ["a\t1\n", b"\xff\t\xc3\xa9"],
        iter([("a", 1), (b"\xff", "é")]),
    ],
)
def test_every_way_to_give_lines(lines):
    assert run_mapper("cat", lines).pairs == [("a", "1"), ("\udcff", "é")]


def test_a_reducer_gets_sorted_keys_and_values_in_order():
    lines = [("b", 2), ("a", 9), ("b", 10)]
    assert run_reducer("cat", lines).pairs == [("a", "9"), ("b", "2"), ("b", "10")]
    ordered = run_reducer("cut -f 1,2", lines, group_by="1", sort_by="2nr")
    assert ordered.pairs == [("a", "9"), ("b", "10"), ("b", "2")]


def test_a_job_with_a_combiner_and_several_reducers():
    pairs, counters = run_job(["a b a"], mapper=WORDS, combiner=SUM, reducer=SUM, reducers=2)
    assert sorted(pairs) == [("a", "2"), ("b", "1")]
    assert counters["Map-Reduce Framework"]["Combine output records"] == 2


def test_no_lines():
    assert run_job([], mapper=WORDS, reducer=SUM).pairs == []


def test_the_input_file_can_be_named(work):
    work.sh("m.sh", 'basename "$mapreduce_map_input_file"')
    assert run_mapper("./m.sh", ["x"], file_name="a,b.tsv").pairs == [("a,b.tsv", "")]
    with pytest.raises(UsageError, match="plain name"):
        run_mapper("cat", ["x"], file_name="../elsewhere")


def test_a_retry_does_not_hide_a_failure(work):
    work.sh("flaky.sh", "[ -e tried ] && exec cat; touch tried; echo broken >&2; exit 3")
    with pytest.raises(TaskFailed, match="broken"):
        run_mapper("./flaky.sh", ["x"])
    (work / "tried").unlink()
    assert run_mapper("./flaky.sh", ["x"], properties={"mapred.map.max.attempts": 2}).pairs
