import itertools
import struct
import tempfile
from collections import Counter
from contextlib import closing, contextmanager
from pathlib import Path
from unittest import mock

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from streaming.job.settings import ByHash, ByKeyFields, KeyField, KeyFields, Protocol, Wire
from streaming.records import arrays, batch, wire
from streaming.records.batch import TEXT, Column, Pairs
from streaming.shuffle import blocks, feed, order
from streaming.shuffle.merge import merge, narrow
from streaming.shuffle.partition import partitions_of
from streaming.shuffle.runs import Budget, DiskRun, MemoryRun, Tuning
from streaming.shuffle.sort_keys import sort_keys
from streaming.shuffle.sorter import Sorter
from streaming.shuffle.store import RunStore
from tests.shuffle import model, strategies


@contextmanager
def thresholds(few, passes=order.MAX_PASSES):
    """Let tiny inputs take the paths that are meant for large ones."""
    with (
        mock.patch.multiple(order, FEW_ROWS=few, MAX_PASSES=passes),
        mock.patch.object(blocks, "FEW_RECORDS", few),
    ):
        yield


def column(items, writable=TEXT):
    return Column(writable, arrays.from_list(items))


def shuffled(batches, shape, tuning, budget):
    """For each partition, its census and its pairs (or their bytes, if bound for a pipe)."""
    with tempfile.TemporaryDirectory() as scratch:
        store = RunStore(Path(scratch, "map"), Budget(budget), tuning)
        with closing(Sorter(shape, store)) as sorter:
            for one in batches:
                sorter.add(one)
            runs = sorter.finish()
        for partition in range(shape.partitions):
            passes = RunStore(Path(scratch, f"reduce{partition}"), Budget(0), tuning)
            narrowed = narrow(runs, partition, passes, lambda: None)
            assert len(narrowed) <= tuning.fan_in
            census, pairs, data = feed.Census(), [], b""
            for window in merge(narrowed, partition, tuning):
                census.add(window)
                if shape.wire:
                    data += b"".join(map(bytes, feed.as_bytes(window.rows, tuning.page_bytes)))
                    continue
                for got in feed.as_pairs(window.rows, sorter.types, tuning.page_bytes):
                    keys, values = got.keys.strings.to_pylist(), got.values.strings.to_pylist()
                    pairs += zip(keys, values, strict=True)
            yield census, data if shape.wire else pairs


def assert_matches_model(pairs, batches, shape, tuning, budget):
    results = list(shuffled(batches, shape, tuning, budget))
    for (census, got), wanted in zip(results, model.shuffle(pairs, shape), strict=True):
        if shape.wire:
            assert got == b"".join(k + shape.wire.separator + v + b"\n" for k, v in wanted)
        else:
            assert got == wanted
        groups = [len(list(run)) for _, run in itertools.groupby(key for key, _ in wanted)]
        assert (census.records, census.groups) == (len(wanted), len(groups))
        assert [heavy.records for heavy in census.heavy_keys()] == sorted(groups)[::-1][:10]


@settings(max_examples=2 * settings().max_examples)
@given(
    strategies.lines(),
    st.builds(lambda *cut: Wire(Protocol.TEXT, *cut), strategies.separators, st.integers(1, 3)),
    st.integers(1, 600),
    strategies.shapes(),
    strategies.tunings,
    strategies.budgets,
    st.sampled_from([1, 4, 1000]),
)
def test_printed_lines_come_out_as_hadoop_sorts_them(
    lines, printed, read_size, shape, tuning, budget, few
):
    data = arrays.as_bytes(b"".join(line + b"\n" for line in lines))
    reads = [data[start : start + read_size] for start in range(0, len(data), read_size)]
    pairs = [model.cut(line, printed.separator, printed.key_fields) for line in lines]
    with thresholds(few):
        assert_matches_model(pairs, wire.decode(reads, printed), shape, tuning, budget)


@given(
    strategies.with_repeats(strategies.any_bytes),
    st.integers(1, 50),
    strategies.shapes(),
    strategies.tunings,
    strategies.budgets,
)
def test_pairs_of_any_bytes_come_out_as_hadoop_sorts_them(keys, size, shape, tuning, budget):
    values = [b"\n%d\t" % -number for number in range(len(keys))]
    whole = Pairs(column(keys), column(values))
    batches = [
        whole.slice(start, min(start + size, len(keys))) for start in range(0, len(keys), size)
    ]
    with thresholds(2):
        assert_matches_model(list(zip(keys, values, strict=True)), batches, shape, tuning, budget)


near_ties = st.text("\0a", max_size=9).map(str.encode)


@given(
    strategies.with_repeats(strategies.any_bytes) | strategies.with_repeats(near_ties),
    st.integers(1, 4),
    st.integers(1, 12),
)
def test_order_is_pythons_stable_sort(keys, partition_count, passes):
    rows = [(number * 7 % partition_count, key) for number, key in enumerate(keys)]
    with thresholds(1, passes):
        got = order.stable_order(
            arrays.spans(arrays.from_list(keys)), np.array([row[0] for row in rows])
        )
    assert got.rows.tolist() == sorted(range(len(rows)), key=rows.__getitem__)
    ranked = sorted(rows)
    assert got.firsts.tolist() == [i == 0 or ranked[i] != ranked[i - 1] for i in range(len(rows))]


numbers = st.from_regex(rb"-?0{0,2}[0-9]{0,3}(\.[0-9]{0,2}0?)?[x.]?", fullmatch=True)


@given(st.lists(numbers, min_size=2), st.booleans())
def test_numbers_compare_by_exact_value(keys, reverse):
    comparator = KeyFields((KeyField(numeric=True, reverse=reverse),))
    encoded = sort_keys(column(keys), comparator).to_pylist()
    for (a, x), (b, y) in itertools.combinations(zip(keys, encoded, strict=True), 2):
        assert model.compare(x, y, None) == model.compare(a, b, comparator)


@pytest.mark.parametrize(
    ("writable", "layout", "values"),
    [
        (batch.LONG, ">q", [-(2**63), -1, 0, 255, 256, 2**63 - 1]),
        (batch.INT, ">i", [-(2**31), -1, 0, 1, 2**31 - 1]),
        (batch.DOUBLE, ">d", [float("-inf"), -2.5, -1e-9, 0.0, 1e-9, 3.0]),
        (batch.FLOAT, ">f", [-2.5, -1.0, 0.0, 0.5, float("inf")]),
    ],
)
def test_numeric_writables_sort_as_numbers(writable, layout, values):
    keys = column([struct.pack(layout, value) for value in values], writable)
    encoded = sort_keys(keys, None).to_pylist()
    assert encoded == sorted(set(encoded))


def test_hashes_recorded_from_hadoop():
    keys = column([k.encode() for k in ("", "a", "hello", "a\tb", "é", "😀")])
    whole_key = ByKeyFields(KeyFields((KeyField(),)))
    for partitioner, hashes in [
        (ByHash(), [1, 128, 127791473, 123385, -1017, 350296]),
        (whole_key, [0, 97, 99162322, 93594, -1978, -573225]),
        (ByKeyFields(None), [0, 97, 99162322, 93594, 233, 1772899]),
    ]:
        wanted = [(code & 0x7FFFFFFF) % 99991 for code in hashes]
        assert partitions_of(keys, partitioner, 99991).tolist() == wanted


def test_hash_of_keys_longer_than_its_tables():
    random = np.random.default_rng(1)
    keys = [random.bytes(size) for size in (65535, 1, 0, 65536, 200_001, 3)]
    wanted = [model.partition(key, ByHash(), 99991) for key in keys]
    assert partitions_of(column(keys), ByHash(), 99991).tolist() == wanted


def test_a_large_skewed_block_at_real_thresholds():
    random = np.random.default_rng(2)
    pairs = [(b"page/%d" % key, b"%d" % n) for n, key in enumerate(random.zipf(1.2, 30_000))]
    data = arrays.as_bytes(b"".join(b"%s\t%s\n" % pair for pair in pairs))
    reads = np.array_split(data, 7)
    tuning = Tuning(200_000, 50_000, 4000, 3)
    assert_matches_model(pairs, wire.decode(reads, Wire()), blocks.Shape(3), tuning, 100_000)


def test_runs_spill_only_past_the_budget_and_give_it_back(tmp_path):
    store = RunStore(tmp_path / "run", Budget(5000), Tuning(100, 100, 100, 2))

    def keep():
        return store.keep(
            blocks.sort_block(Pairs(column([b"k"]), column([b"v"])), blocks.Shape(), 9).rows
        )

    runs = [keep() for _ in range(3)]
    assert Counter(map(type, runs)) == {MemoryRun: 2, DiskRun: 1}
    runs.clear()
    assert isinstance(keep(), MemoryRun)
