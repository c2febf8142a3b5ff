"""`-reducer aggregate`: a key is `Type:id`, and its type names the aggregator for its values."""

from collections.abc import Iterable, Iterator
from functools import partial

import numpy as np
import pyarrow.compute as pc

from streaming.job.errors import DataError, suggestion
from streaming.job.settings import BuiltinSettings
from streaming.programs.classes import Transform, aggregators, folding
from streaming.programs.classes.aggregators import Aggregator
from streaming.programs.classes.text import text_of
from streaming.records import arrays, lines
from streaming.records.arrays import Ints, Mask, Spans, Strings
from streaming.records.batch import TEXT, Batch, Column, Pairs

_TYPES: dict[str, Aggregator] = {
    "LongValueSum": aggregators.LongSum(),
    "LongValueMax": aggregators.LongExtreme(np.maximum),
    "LongValueMin": aggregators.LongExtreme(np.minimum),
    "DoubleValueSum": aggregators.DoubleSum(),
    "StringValueMax": aggregators.StringExtreme(np.maximum),
    "StringValueMin": aggregators.StringExtreme(np.minimum),
    "UniqValueCount": aggregators.UniqueCount(),
    "ValueHistogram": aggregators.Histogram(),
}
_PLACES = {name.lower().encode(): place for place, name in enumerate(_TYPES)}


def combiner(_: BuiltinSettings) -> Transform:
    return partial(map, _combine)


def reducer(_: BuiltinSettings) -> Transform:
    return _reduce


def _combine(batch: Batch) -> Batch:
    if isinstance(batch, Pairs) and (batch.keys.writable, batch.values.writable) != (TEXT, TEXT):
        return batch  # a combiner keeps the types, and folded values are text
    return folding.combine(batch, _choose)


def _reduce(batches: Iterable[Batch]) -> Iterator[Pairs]:
    for results in folding.reduce(map(_as_text, batches), _choose, TEXT):
        keys = results.keys.strings
        ids = arrays.spans(keys)._replace(starts=_first_colons(keys) + 1)
        yield Pairs(Column(TEXT, ids.gather()), results.values)


def _as_text(batch: Batch) -> Pairs:
    pairs = batch.pairs()
    return Pairs(Column(TEXT, text_of(pairs.keys)), Column(TEXT, text_of(pairs.values)))


def _only_type(keys: Strings) -> bytes | None:
    """What comes before the colon, if that is the same in every key, as it mostly is."""
    name, colon, _ = keys[0].as_py().partition(b":") if len(keys) else (b"", b"", b"")
    return name if colon and pc.all(pc.starts_with(keys, name + colon)).as_py() else None


def _first_colons(keys: Strings) -> Ints:
    """Where each key's first colon is, or else its end."""
    _, starts, ends = arrays.spans(keys)
    if name := _only_type(keys):
        return starts + len(name)
    return lines.nth_within(arrays.occurrences(keys, b":"), starts, ends, 1)


def _choose(heads: Pairs) -> Iterator[tuple[Aggregator, Mask]]:
    if (place := _PLACES.get((_only_type(heads.keys.strings) or b"").lower())) is not None:
        yield list(_TYPES.values())[place], np.ones(len(heads), np.bool_)
        return
    data, starts, ends = arrays.spans(heads.keys.strings)
    colons = _first_colons(heads.keys.strings)
    if (bare := colons == ends).any():
        raise _refusal(heads, bare, "its key has no colon")
    spellings, codes = arrays.distinct(Spans(data, starts, colons).gather())
    names = spellings.to_pylist()
    places = np.array([_PLACES.get(name.lower(), -1) for name in names])[codes]
    if (unknown := places < 0).any():
        name = names[codes[unknown.argmax()]].decode(errors="replace")
        raise _refusal(heads, unknown, "its type is unknown", suggestion(name, _TYPES))
    for place, aggregator in enumerate(_TYPES.values()):
        if (taken := places == place).any():
            yield aggregator, taken


def _refusal(heads: Pairs, bad: Mask, cause: str, hint: str = "") -> DataError:
    return DataError(
        f"cannot aggregate {folding.show(heads, int(bad.argmax()))}: {cause}; "
        f"write keys as Type:id, with one of the types {', '.join(_TYPES)}{hint}"
    )
