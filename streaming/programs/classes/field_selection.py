"""FieldSelectionMapReduce: a new key and value from the fields of each record.

Neighbouring fields are one span of the record, separators and all, so a range costs the same
however wide it is. Of `a,b,c`, the range 1-4 is the span `b,c` and a separator for each of the two
fields that are missing.
"""

import re
from functools import partial
from typing import NamedTuple

import numpy as np
import pyarrow.compute as pc

from streaming.job.errors import UsageError
from streaming.job.limits import MAX_FIELD
from streaming.job.settings import BuiltinSettings
from streaming.programs.classes import Transform
from streaming.records import arrays, writables
from streaming.records.arrays import Ints, Spans, Strings
from streaming.records.batch import LONG, NULL, TEXT, Batch, Column, Pairs

_ITEM = re.compile(r"(?P<first>[0-9]{1,9})?(?:(?P<dash>-)(?P<last>[0-9]{1,9})?)?")


class _Side(NamedTuple):
    ranges: list[range]
    rest_from: int | None = None

    @property
    def picks(self) -> bool:
        return bool(self.ranges) or self.rest_from is not None


class _Fields(NamedTuple):
    """The fields of every record, end to end."""

    spans: Spans
    first: Ints  # each record's first field
    counts: Ints  # how many it has, without the empty ones at its end


def mapper(settings: BuiltinSettings) -> Transform:
    key, value = _sides(settings.map_fields, "map")
    if not key.picks:
        key, value = value, key
    separator = _separator(settings)

    def select(batch: Batch) -> Pairs:
        pairs = batch.pairs()
        records = writables.text_form(pairs.values)
        if (pairs.keys.writable, pairs.values.writable) != (LONG, TEXT):
            records = arrays.join(writables.text_form(pairs.keys), records)
        fields = _cut(records, separator)
        return Pairs(_pick(fields, key, separator, TEXT), _pick(fields, value, separator, TEXT))

    return partial(map, select)


def reducer(settings: BuiltinSettings) -> Transform:
    sides = _sides(settings.reduce_fields, "reduce")
    separator = _separator(settings)

    def select(batch: Batch) -> Pairs:
        pairs = batch.pairs()
        keys, values = writables.text_form(pairs.keys), writables.text_form(pairs.values)
        fields = _cut(arrays.join(keys, separator, values), separator)
        new_keys, new_values = (_pick(fields, side, separator, NULL) for side in sides)
        return Pairs(new_keys, new_values, pairs.partitions)

    return partial(map, select)


def _separator(settings: BuiltinSettings) -> bytes:
    if not settings.field_separator:
        raise UsageError(
            "mapreduce.fieldsel.data.field.separator is empty; set it to the text between fields"
        )
    return settings.field_separator


def _sides(spec: str, stage: str) -> tuple[_Side, _Side]:
    key_spec, _, value_spec = spec.partition(":")
    try:
        key, value = _side(key_spec), _side(value_spec)
        if not (key.picks or value.picks):
            raise ValueError("it picks no field")
    except ValueError as error:
        raise UsageError(
            f"mapreduce.fieldsel.{stage}.output.key.value.fields.spec is {spec!r}, but {error}; "
            "write key fields, a colon and value fields, counted from 0, as in 2,0:1-3,5-"
        ) from None
    # The key's open range counts only when nothing else is picked, as in the default, "0-:".
    return (_Side(key.ranges) if key.ranges or value.picks else key), value


def _side(spec: str) -> _Side:
    ranges, rest_from = [], None
    for item in filter(None, spec.split(",")):
        if not (match := _ITEM.fullmatch(item)):
            raise ValueError(f"{item!r} is not a field number or a range")
        first = int(match["first"] or 0)
        last = int(match["last"] or first)
        if last > MAX_FIELD:
            raise ValueError(f"field {last:,} is past the limit of {MAX_FIELD:,}")
        if match["dash"] and not match["last"]:
            rest_from = first
        elif first <= last:
            ranges.append(range(first, last + 1))
    return _Side(ranges, rest_from)


def _cut(records: Strings, separator: bytes) -> _Fields:
    data, offsets = arrays.layout(records)
    found = arrays.occurrences(records, separator)
    # A stable sort of two ascending runs is one merge.
    starts = np.sort(np.concatenate((offsets[:-1], found + len(separator))), kind="stable")
    ends = np.sort(np.concatenate((found, offsets[1:])), kind="stable")
    bounds = np.searchsorted(found, offsets) + np.arange(len(offsets))
    after_filled = np.maximum.accumulate((ends > starts) * np.arange(1, len(ends) + 1))
    counts = np.maximum(after_filled[bounds[1:] - 1] - bounds[:-1], 0)
    return _Fields(Spans(data, starts, ends), bounds[:-1], counts)


def _pick(fields: _Fields, side: _Side, separator: bytes, writable_if_none: str) -> Column:
    if not side.picks:
        return Column(writable_if_none, arrays.repeated(b"", len(fields.counts)))
    parts: list[Strings | bytes] = []
    for wanted in side.ranges:
        present = np.clip(fields.counts - wanted.start, 0, len(wanted))
        parts += [separator] if parts else []
        parts.append(_run(fields, wanted.start, present))
        if (padding := len(wanted) - np.maximum(present, 1)).any():
            parts.append(_separators(separator, padding))
    if side.rest_from is not None:
        present = np.maximum(fields.counts - side.rest_from, 0)
        parts += [_separators(separator, np.minimum(present, 1))] if parts else []
        parts.append(_run(fields, side.rest_from, present))
    return Column(TEXT, parts[0] if len(parts) == 1 else arrays.join(*parts))


def _run(fields: _Fields, start: int, counts: Ints) -> Strings:
    """For each record, `counts` of its fields from number `start` on, as they stand."""
    first = fields.first + start
    starts = fields.spans.starts.take(first, mode="clip")
    ends = fields.spans.ends.take(first + counts - 1, mode="clip")
    return Spans(fields.spans.data, starts, np.where(counts > 0, ends, starts)).gather()


def _separators(separator: bytes, counts: Ints) -> Strings:
    return pc.binary_repeat(arrays.scalar(separator), arrays.to_arrow(counts))
