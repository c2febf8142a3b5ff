"""The part of a key that a `-k` option names."""

from collections.abc import Iterator
from functools import cache

import numpy as np

from streaming.job.settings import KeyField, KeyFields
from streaming.records import arrays
from streaming.records.arrays import Ints, Mask, Spans, Strings
from streaming.records.lines import nth_within


def field_spans(keys: Strings, fields: KeyFields) -> Iterator[tuple[KeyField, Spans, Mask]]:
    """Each option, its span in every key, and where it is missing. A missing span is empty."""
    data, starts, ends = arrays.spans(keys)
    separators = arrays.occurrences(keys, fields.separator)

    @cache
    def end_of(field: int) -> Ints:
        return nth_within(separators, starts, ends, field)

    def start_of(field: int) -> Ints:
        """Past the key's end if it has no such field."""
        return starts if field == 1 else end_of(field - 1) + len(fields.separator)

    for field in fields.fields:
        first = np.minimum(start_of(field.first_field) + (field.first_char - 1), ends)
        if not field.last_field:
            last = ends
        elif field.last_char:
            last = np.minimum(start_of(field.last_field) + field.last_char, ends)
        else:
            last = end_of(field.last_field)
        yield field, Spans(data, first, np.maximum(first, last)), first == ends
