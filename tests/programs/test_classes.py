"""The table of classes, the simple mappers and field selection."""

import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from streaming.job.errors import UsageError
from streaming.job.settings import Builtin, BuiltinSettings, Role
from streaming.programs.classes import transform_for
from streaming.records.arrays import as_bytes
from streaming.records.batch import LONG, NULL, TEXT, FileLines
from tests.programs.class_runs import ONE, cut, cuts, joined, pairs_of, records_of, run, types_of


@pytest.mark.parametrize(
    ("builtin", "role", "remedy"),
    [
        (Builtin.AGGREGATE, Role.MAPPER, "-combiner or -reducer"),
        (Builtin.IDENTITY_MAPPER, Role.REDUCER, "-mapper"),
        (Builtin.TOKEN_COUNT, Role.COMBINER, "-mapper"),
        (Builtin.LONG_SUM, Role.PARTITIONER, "-combiner or -reducer"),
    ],
)
def test_wrong_role_is_refused(builtin, role, remedy):
    with pytest.raises(UsageError, match=f"cannot be a {role.value}; give it as {remedy}"):
        transform_for(builtin, role, BuiltinSettings())


def test_identity_passes_batches_on_untouched():
    batches = [FileLines(as_bytes(b"a\r\n"), 0), pairs_of([(b"k", b"v")])]
    assert run(Builtin.IDENTITY_MAPPER, Role.MAPPER, batches) == batches
    assert run(Builtin.IDENTITY_REDUCER, Role.COMBINER, batches) == batches
    assert run(Builtin.IDENTITY_REDUCER, Role.REDUCER, batches) == batches


def test_inverse_swaps_types_too():
    swapped = run(Builtin.INVERSE, Role.MAPPER, [FileLines(as_bytes(b"a\n"), 1)])
    assert (records_of(swapped), types_of(swapped)) == ([(b"a", ONE)], {(TEXT, LONG)})


@given(st.lists(joined(*(bytes([byte]) for byte in b"ab \t\n\r\f\v\0\xa0"))), st.booleans(), cuts)
def test_token_count_matches_model(values, from_file, places):
    if from_file:
        batch = FileLines(as_bytes(b"".join(value + b"\n" for value in values)), 0)
    else:
        batch = pairs_of([(b"key", value) for value in values])
    tokens = [token for value in values for token in re.findall(rb"[^ \t\n\r\f]+", value)]
    counted = run(Builtin.TOKEN_COUNT, Role.MAPPER, cut(batch, places))
    assert records_of(counted) == [(token, ONE) for token in tokens]
    assert types_of(counted) == {(TEXT, LONG)}


def select(record, separator, numbers, rest_from):
    if not numbers and rest_from is None:
        return None
    fields = record.split(separator)
    while fields and not fields[-1]:
        fields.pop()
    picked = [fields[n] if n < len(fields) else b"" for n in numbers]
    return separator.join(picked + ([] if rest_from is None else fields[rest_from:]))


ITEMS = {"0": [0], "2": [2], "9": [9], "1-3": [1, 2, 3], "-1": [0, 1], "3-1": [], "": []}
sides = st.lists(st.sampled_from(list(ITEMS)), max_size=3)
texts = joined(b"a", b"\xff", b"|", b"||", b"\t")


@pytest.mark.parametrize("role", [Role.MAPPER, Role.COMBINER, Role.REDUCER])
@given(
    st.lists(st.tuples(texts, texts)),
    st.sampled_from([b"\t", b"|", b"||"]),
    sides,
    sides,
    st.none() | st.integers(0, 3),
    cuts,
)
def test_field_selection_matches_model(role, records, separator, key, value, rest_from, places):
    key_numbers, value_numbers = (
        [n for item in side for n in ITEMS[item]] for side in (key, value)
    )
    if not key_numbers and not value_numbers:
        rest_from = rest_from or 0
    rest = [] if rest_from is None else [f"{rest_from}-"]
    spec = ",".join([*key, "1-"]) + ":" + ",".join(rest + value)
    expected = []
    for record in map((b"" if role is Role.MAPPER else separator).join, records):
        new_key = select(record, separator, key_numbers, None)
        new_value = select(record, separator, value_numbers, rest_from)
        if role is Role.MAPPER and new_key is None:
            new_key, new_value = new_value, None
        expected.append((new_key or b"", new_value or b""))
    settings = {"field_separator": separator, "map_fields": spec, "reduce_fields": spec}
    selected = run(Builtin.FIELD_SELECTION, role, cut(pairs_of(records), places), **settings)
    assert records_of(selected) == expected


def test_default_spec_makes_the_whole_line_the_key():
    selected = run(Builtin.FIELD_SELECTION, Role.MAPPER, [FileLines(as_bytes(b"a\tb\r\n"), 7)])
    assert (records_of(selected), types_of(selected)) == ([(b"a\tb", b"")], {(TEXT, TEXT)})


@pytest.mark.parametrize(("spec", "types"), [("1:", (TEXT, NULL)), (":1", (NULL, TEXT))])
def test_reducer_leaves_out_a_side_that_picks_nothing(spec, types):
    selected = run(Builtin.FIELD_SELECTION, Role.REDUCER, [pairs_of([])], reduce_fields=spec)
    assert types_of(selected) == {types}


@pytest.mark.parametrize("spec", ["a:1", "0:1:2", "0: 1", "1-2-3:", ":", "0-999999999:"])
def test_bad_field_spec_is_refused(spec):
    with pytest.raises(
        UsageError, match=re.escape(f"map.output.key.value.fields.spec is '{spec}'")
    ):
        transform_for(Builtin.FIELD_SELECTION, Role.MAPPER, BuiltinSettings(map_fields=spec))


def test_empty_field_separator_is_refused():
    with pytest.raises(UsageError, match="separator is empty"):
        transform_for(Builtin.FIELD_SELECTION, Role.REDUCER, BuiltinSettings(field_separator=b""))
