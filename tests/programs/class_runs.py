"""Running a built-in class over plain lists of records."""

from itertools import pairwise

from hypothesis import strategies as st

from streaming.job.settings import BuiltinSettings
from streaming.programs.classes import transform_for
from streaming.records.arrays import as_bytes, from_list
from streaming.records.batch import TEXT, Column, Lines, Pairs

ONE = (1).to_bytes(8)
cuts = st.lists(st.integers(0, 30), max_size=6)


def joined(*parts, max_size=6):
    return st.lists(st.sampled_from(parts), max_size=max_size).map(b"".join)


def pairs_of(records, key_type=TEXT, value_type=TEXT):
    keys, values = [key for key, _ in records], [value for _, value in records]
    return Pairs(Column(key_type, from_list(keys)), Column(value_type, from_list(values)))


def lines_of(records):
    return Lines(as_bytes(b"".join(b"%s\t%s\n" % record for record in records)))


def cut(batch, places):
    bounds = [0, *sorted(min(place, len(batch)) for place in places), len(batch)]
    return [batch.slice(start, stop) for start, stop in pairwise(bounds)]


def records_of(batches):
    return [
        record
        for pairs in (batch.pairs() for batch in batches)
        for record in zip(
            pairs.keys.strings.to_pylist(), pairs.values.strings.to_pylist(), strict=True
        )
    ]


def types_of(batches):
    return {(batch.pairs().keys.writable, batch.pairs().values.writable) for batch in batches}


def run(builtin, role, batches, **settings):
    return list(transform_for(builtin, role, BuiltinSettings(**settings))(iter(batches)))
