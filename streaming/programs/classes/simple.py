"""The classes that need no settings: identity, InverseMapper and TokenCountMapper."""

from functools import partial

import numpy as np

from streaming.job.settings import BuiltinSettings
from streaming.programs.classes import Transform
from streaming.programs.classes.text import text_of
from streaming.records.arrays import Bytes, Spans, Strings, flat, join
from streaming.records.batch import TEXT, Batch, Column, FileLines, Pairs, long_column


def identity(_: BuiltinSettings) -> Transform:
    return iter


def inverse(_: BuiltinSettings) -> Transform:
    return partial(map, _swap)


def token_count(_: BuiltinSettings) -> Transform:
    return partial(map, lambda batch: counted_once(_tokens(batch)))


def counted_once(keys: Strings) -> Pairs:
    return Pairs(Column(TEXT, keys), long_column(np.ones(len(keys), np.int64)))


def _swap(batch: Batch) -> Pairs:
    pairs = batch.pairs()
    return Pairs(pairs.values, pairs.keys)


def _tokens(batch: Batch) -> Strings:
    data = _values_as_lines(batch)
    blank = np.ones(len(data) + 1, np.bool_)  # as if a blank came before the data
    blank[1:] = data == ord(" ")
    for separator in b"\t\n\r\f":
        blank[1:] |= data == separator
    edges = np.flatnonzero(blank[1:] != blank[:-1])
    return Spans(data, edges[::2], edges[1::2]).gather()


def _values_as_lines(batch: Batch) -> Bytes:
    if isinstance(batch, FileLines):
        return batch.data
    return flat(join(text_of(batch.pairs().values), b"\n"))
