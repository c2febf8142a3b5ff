"""Messages to the child. Each is a code and then its fields, with no frame around them.

A number is a vint, and a string is its length as a vint and then its bytes. So the record
("a", "fox") is `04 01 61 03 66 6f 78`.
"""

import os
import struct
from collections.abc import Iterable, Iterator, Mapping
from itertools import chain

import numpy as np

from streaming.records import arrays, vint, writables
from streaming.records.arrays import Bytes, Strings, as_bytes, flat, join
from streaming.records.batch import LONG, TEXT, Batch, Column, types_of

START, SET_JOB_CONF, SET_INPUT_TYPES, RUN_MAP, MAP_ITEM, RUN_REDUCE = range(6)
REDUCE_KEY, REDUCE_VALUE, CLOSE, ABORT, AUTHENTICATION_REQ = range(6, 11)
_VERSION = 0


def message(code: int, *fields: int | bytes) -> bytes:
    return b"".join(map(_field, (code, *fields)))


def opening(properties: Mapping[str, str]) -> bytes:
    strings = [os.fsencode(text) for pair in properties.items() for text in pair]
    return message(START, _VERSION) + message(SET_JOB_CONF, len(strings), *strings)


def run_map(path: str, start: int, length: int, reducers: int, parent_reads: bool) -> bytes:
    split = _field(os.fsencode(path)) + struct.pack(">qq", start, length)
    return message(RUN_MAP, split, reducers, parent_reads)


def run_reduce(parent_writes: bool) -> bytes:
    return message(RUN_REDUCE, 0, parent_writes)  # Hadoop names partition 0 in every task


def map_input(batches: Iterable[Batch]) -> Iterator[Bytes]:
    """All that follows RUN_MAP, if the parent reads."""
    rest = iter(batches)
    first = next(rest, None)
    types = (LONG, TEXT) if first is None else types_of(first)
    yield as_bytes(message(SET_INPUT_TYPES, *map(str.encode, types)))
    for batch in filter(None, chain([first], rest)):
        pairs = batch.pairs()
        keys, values = _fields(pairs.keys.strings), _fields(pairs.values.strings)
        yield flat(join(message(MAP_ITEM), keys, values))
    yield as_bytes(message(CLOSE))


def reduce_input(batches: Iterable[Batch]) -> Iterator[Bytes]:
    """All that follows RUN_REDUCE. A key is sent once, though its values span batches."""
    open_key = None
    for batch in filter(None, batches):
        pairs = batch.pairs()
        keys = pairs.keys.strings
        is_new = arrays.changes(keys)
        is_new[0], open_key = keys[0].as_py() != open_key, keys[-1].as_py()
        # Before each value goes a heading: REDUCE_KEY and the key if that is new, else nothing.
        new = join(message(REDUCE_KEY), _fields(arrays.take(keys, np.flatnonzero(is_new))))
        sizes = np.zeros(len(keys), np.int64)
        sizes[is_new] = arrays.spans(new).sizes
        headings = arrays.from_offsets(flat(new), arrays.offsets_for(sizes))
        yield flat(join(headings, message(REDUCE_VALUE), _fields(pairs.values.strings)))
    yield as_bytes(message(CLOSE))


def _field(field: int | bytes) -> bytes:
    return vint.encode(len(field)) + field if isinstance(field, bytes) else vint.encode(field)


def _fields(strings: Strings) -> Strings:
    return writables.serialize(Column(TEXT, strings))  # a string is spelt as a Text is stored
