"""`aggregate` and LongSumReducer against models that take one record at a time."""

import math
import tracemalloc
from collections import Counter
from functools import reduce
from itertools import groupby
from operator import add, itemgetter

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from streaming.job.errors import DataError
from streaming.job.settings import Builtin, Role
from streaming.programs.classes import aggregators
from streaming.records.arrays import as_bytes
from streaming.records.batch import INT, LONG, TEXT, TYPED, Lines, Pairs, no_pairs
from streaming.records.writables import java_doubles
from tests.programs.class_runs import (
    cut,
    cuts,
    joined,
    lines_of,
    pairs_of,
    records_of,
    run,
    types_of,
)

MAX = 2**63 - 1
longs = st.integers(-3, 3) | st.sampled_from([MAX, -MAX, -MAX - 1, 2**32, 2**53 + 1])
decimals = st.builds(bytes.__mod__, st.sampled_from([b"%d", b"%+d", b"%03d"]), longs)
texts = joined(*(c.encode() for c in "ab\t\0é\ud7ff\ue000\uffff\U00010000\U0010ffff"), max_size=2)
items = joined(b"a", b"\xff", max_size=2)
VALUES = {
    b"LongValueSum": decimals,
    b"longvalueSUM": decimals,
    b"LongValueMax": decimals,
    b"LongValueMin": decimals,
    b"DoubleValueSum": st.sampled_from([b"0.1", b"0.2", b"1e16", b"-1e16", b"1", b"-0.0"]),
    b"StringValueMax": texts,
    b"StringValueMin": texts,
    b"UniqValueCount": texts | items,
    b"ValueHistogram": items | st.tuples(texts, decimals).map(b"\t".join),
}


@st.composite
def typed_records(draw):
    records = []
    for kind in draw(st.lists(st.sampled_from(list(VALUES)), max_size=4)):
        keys = st.sampled_from([kind + b":", kind + b":a", kind + b":\xe9:b"])
        records += draw(st.lists(st.tuples(keys, VALUES[kind]), min_size=1, max_size=10))
    return draw(st.permutations(records))


def checked(total):
    if not -MAX - 1 <= total <= MAX:
        raise OverflowError
    return total


def double(number):
    return java_doubles(np.array([number]))[0].as_py()


def histogram(values):
    totals = Counter()
    for value in values:
        item, count = value.rsplit(b"\t", 1) if b"\t" in value else (value, 1)
        totals[item] += int(count)
    c, n = sorted(map(checked, totals.values())), len(totals)
    mean = float(sum(c)) / n
    deviation = math.sqrt(reduce(add, ((x - mean) * (x - mean) for x in c)) / n)
    return b"%d\t%d\t%d\t%d\t%s\t%s" % (n, c[0], c[n // 2], c[-1], double(mean), double(deviation))


def utf16(value):
    return value.decode().encode("utf-16-be")


MODELS = {
    b"longvaluesum": lambda values: b"%d" % checked(sum(map(int, values))),
    b"longvaluemax": lambda values: b"%d" % max(map(int, values)),
    b"longvaluemin": lambda values: b"%d" % min(map(int, values)),
    b"doublevaluesum": lambda values: double(reduce(add, map(float, values), 0.0)),
    b"stringvaluemax": lambda values: max(values, key=utf16),
    b"stringvaluemin": lambda values: min(values, key=utf16),
    b"uniqvaluecount": lambda values: b"%d" % len(set(values)),
    b"valuehistogram": histogram,
}


def groups(records):
    for key, group in groupby(sorted(records, key=itemgetter(0)), itemgetter(0)):
        yield key, [value for _, value in group]


def job(builtin, batch, combiner_cuts=(), reducer_cuts=()):
    [types] = types_of([batch])
    for places in combiner_cuts:
        combined = run(builtin, Role.COMBINER, cut(batch, places))
        assert types_of(combined) == {types}
        batch = pairs_of(records_of(combined), *types)
    ordered = pairs_of(sorted(records_of([batch]), key=itemgetter(0)), *types)
    return records_of(run(builtin, Role.REDUCER, cut(ordered, reducer_cuts)))


def check(model, *arguments):
    try:
        expected = list(model)
    except OverflowError:
        with pytest.raises(DataError, match="does not fit 64 bits"):
            job(*arguments)
    else:
        assert job(*arguments) == expected


@pytest.mark.parametrize("combines", [0, 1, 2])
@given(typed_records(), st.sampled_from([lines_of, pairs_of]), st.tuples(cuts, cuts), cuts)
def test_aggregate_matches_model(combines, records, form, combiner_cuts, reducer_cuts):
    model = (
        (key.partition(b":")[2], MODELS[key.partition(b":")[0].lower()](values))
        for key, values in groups(records)
    )
    check(model, Builtin.AGGREGATE, form(records), combiner_cuts[:combines], reducer_cuts)


@given(st.lists(st.tuples(items, longs)), st.booleans(), st.lists(cuts, max_size=2), cuts)
def test_long_sum_matches_model(records, as_text, combiner_cuts, reducer_cuts):
    if as_text:
        batch = lines_of([(key, b"%d" % n) for key, n in records])
    else:
        batch = pairs_of([(key, n.to_bytes(8, signed=True)) for key, n in records], TEXT, LONG)
    model = ((key, checked(sum(ns)).to_bytes(8, signed=True)) for key, ns in groups(records))
    check(model, Builtin.LONG_SUM, batch, combiner_cuts, reducer_cuts)


def test_long_sum_of_ints_is_a_long():
    batch = pairs_of([(b"k", (2**31 - 1).to_bytes(4))] * 2, TEXT, INT)
    assert job(Builtin.LONG_SUM, batch, [[]]) == [(b"k", (2**32 - 2).to_bytes(8))]


def test_a_sum_may_leave_64_bits_and_come_back():
    records = [(b"LongValueSum:k", b"%d" % n) for n in (MAX, MAX, -MAX)]
    assert job(Builtin.AGGREGATE, lines_of(records), [[2]], [1, 2]) == [(b"k", b"%d" % MAX)]


def test_combiner_folds_all_but_doubles():
    text = b"LongValueSum:a,b,2\nDoubleValueSum:d,e,1\nDoubleValueSum:d,e,.5\n" * 2
    combined = run(Builtin.AGGREGATE, Role.COMBINER, [Lines(as_bytes(text), b",", 2)])
    doubles = [(b"DoubleValueSum:d,e", b"1"), (b"DoubleValueSum:d,e", b".5")] * 2
    assert records_of(combined) == [(b"LongValueSum:a,b", b"4"), *doubles]


def test_combiner_keeps_chosen_partitions():
    pairs = pairs_of([(b"k", b"1")] * 2)
    batch = Pairs(pairs.keys, pairs.values, np.array([1, 0]))
    [combined] = run(Builtin.LONG_SUM, Role.COMBINER, [batch])
    assert combined.partitions.tolist() == [1, 0]


def test_doubles_are_added_in_order():
    values = np.random.default_rng(0).normal(size=2000).tolist()
    records = [(b"DoubleValueSum:k", repr(value).encode()) for value in values]
    total = double(reduce(add, values))
    assert job(Builtin.AGGREGATE, lines_of(records), [[700]], [300, 301]) == [(b"k", total)]


@pytest.mark.parametrize(
    ("text", "total"),
    [
        (b" \t+1.5e+1D\0 ", b"15.0"),
        (b"1.f", b"1.0"),
        (b"-.5", b"-0.5"),
        (b"-NaN", b"NaN"),
        (b"+Infinity", b"Infinity"),
        (b"-1e999", b"-Infinity"),
        (b"1e-999", b"0.0"),
        (b"0x1.8p1f", b"3.0"),
        (b"-0X1p9999", b"-Infinity"),
    ],
)
def test_java_double_syntax(text, total):
    assert job(Builtin.AGGREGATE, pairs_of([(b"DoubleValueSum:k", text)])) == [(b"k", total)]


def test_invalid_utf8_passes_through():
    records = [(b"StringValueMax:\xe9", value) for value in (b"caf\xe9", b"cafe")]
    assert job(Builtin.AGGREGATE, lines_of(records), [[]]) == [(b"\xe9", b"caf\xe9")]


BAD_LONGS = ["", " 1", "1 ", "+", "-", "+-1", "1-", "0x10", "1.0", str(MAX + 1), str(-MAX - 2)]
BAD_DOUBLES = ["", "nan", "inf", "1e", ".", "1dd", "NaNd", "0x10", "1,5", "++1", "é"]


@pytest.mark.parametrize("combiner_cuts", [[], [[]]])
@pytest.mark.parametrize(
    ("key", "value", "remedy"),
    [
        ("word", "1", "no colon; write keys as Type:id"),
        ("LongValueSun:k", "1", "did you mean LongValueSum?"),
        ("ValueHistogram:k", "item\tmany", "after the last one a whole number"),
        *(("LongValueSum:k", value, "a whole number") for value in BAD_LONGS),
        *(("DoubleValueSum:k", value, "a number such as") for value in BAD_DOUBLES),
    ],
)
def test_bad_record_is_shown(key, value, remedy, combiner_cuts):
    good = [(b"%s:%s" % (kind, name), b"1") for kind in VALUES for name in (b"a", b"k", b"z")]
    batch = lines_of([*good, (key.encode(), value.encode()), *good])
    with pytest.raises(DataError) as error:
        job(Builtin.AGGREGATE, batch, combiner_cuts)
    assert f"key {key!r} and value {value!r}" in str(error.value)
    assert remedy in str(error.value)


@pytest.mark.parametrize(
    ("builtin", "types"), [(Builtin.AGGREGATE, (TEXT, TEXT)), (Builtin.LONG_SUM, (INT, LONG))]
)
def test_no_records_still_tell_the_types(builtin, types):
    assert types_of(run(builtin, Role.REDUCER, [no_pairs(INT, LONG)])) == {types}


def test_one_huge_key_needs_little_memory():
    batch = pairs_of([(b"LongValueSum:k", b"1")] * 10_000)
    run(Builtin.AGGREGATE, Role.REDUCER, [batch])  # imports
    tracemalloc.start()
    try:
        results = run(Builtin.AGGREGATE, Role.REDUCER, [batch] * 100)
        _, peak = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert records_of(results) == [(b"k", b"1000000")]
    assert peak < 4_000_000  # the rows would take 24 MB


def test_distinct_values_are_not_folded_for_every_batch(monkeypatch):
    fold, rows = aggregators.UniqueCount.fold, []

    def counting_fold(self, state):
        rows.append(len(state.keys))
        return fold(self, state)

    monkeypatch.setattr(aggregators.UniqueCount, "fold", counting_fold)
    batch = pairs_of([(b"UniqValueCount:k", b"%d" % n) for n in range(2000)])
    assert job(Builtin.AGGREGATE, batch, [], range(0, 2000, 10)) == [(b"k", b"2000")]
    assert sum(rows) < 4 * 2000


def test_typed_bytes_are_read_as_their_values():
    key = b"\x07\0\0\0\x0eLongValueSum:k"
    batch = pairs_of([(key, b"\x03\0\0\0\x15")] * 2, TYPED, TYPED)
    assert job(Builtin.AGGREGATE, batch, [[]]) == [(b"k", b"42")]
    assert job(Builtin.LONG_SUM, batch, [[]]) == [(key, (42).to_bytes(8))]
