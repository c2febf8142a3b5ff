"""LongSumReducer: the sum of each key's values, which are integers or decimal text."""

from collections.abc import Iterable, Iterator
from functools import partial

import numpy as np

from streaming.job.settings import BuiltinSettings
from streaming.programs.classes import Transform, folding
from streaming.programs.classes.aggregators import Aggregator, LongSum
from streaming.records.arrays import Mask
from streaming.records.batch import LONG, TEXT, Batch, Pairs


def combiner(_: BuiltinSettings) -> Transform:
    return partial(map, _combine)


def reducer(_: BuiltinSettings) -> Transform:
    return _reduce


def _combine(batch: Batch) -> Batch:
    if isinstance(batch, Pairs) and batch.values.writable not in (LONG, TEXT):
        return batch  # a combiner keeps the type, and a sum may not fit this one
    return folding.combine(batch, _choose)


def _reduce(batches: Iterable[Batch]) -> Iterator[Pairs]:
    return folding.reduce((batch.pairs() for batch in batches), _choose, LONG)


def _choose(heads: Pairs) -> list[tuple[Aggregator, Mask]]:
    return [(LongSum(), np.ones(len(heads), np.bool_))]
