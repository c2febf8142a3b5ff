"""Writing SequenceFiles, whose layout `sequencefile` describes.

Records are gathered into sections, each a compressed block or a run of records between syncs.
Sections are cut by size alone, so the file does not depend on how the records were batched.
"""

import hashlib
from collections.abc import Callable
from typing import Any

import numpy as np
import pyarrow as pa

from streaming.formats.codecs import compress_block
from streaming.formats.sequence_header import MARKER_BYTES, Header, encode_header
from streaming.job.errors import DataError, printable
from streaming.job.settings import Codec, OutputSettings
from streaming.records import vint
from streaming.records.arrays import (
    Ints,
    Strings,
    distinct,
    flat,
    from_list,
    join,
    offsets_for,
    spans,
    take,
)
from streaming.records.batch import TEXT, Batch
from streaming.records.prefixes import int32s
from streaming.records.writables import serialize

_SYNC_INTERVAL = 100 << 10  # as in Hadoop


class SequenceWriter:
    """The first batch, even an empty one, sets the types. With no batch they are Text."""

    def __init__(self, write: Callable[[Any], object], settings: OutputSettings) -> None:
        self._write = write
        self._codec = settings.codec
        self._blocks = settings.block_compression and settings.codec is not None
        self._section_bytes = settings.sequence_block_bytes if self._blocks else _SYNC_INTERVAL
        self._types: tuple[str, str] | None = None
        self._sync = b""  # known once the header is written
        self._keys, self._values = [from_list([])], [from_list([])]  # serialized, not yet written
        self._held_bytes = 0

    def write(self, batch: Batch) -> None:
        pairs = batch.pairs()
        types = (pairs.keys.writable, pairs.values.writable)
        self._types = self._types or types
        if types != self._types:
            first, then = (printable(" and ".join(names)) for names in (self._types, types))
            raise DataError(
                f"a SequenceFile holds one key type and one value type, but {first} were "
                f"followed by {then}; give inputs of different types to separate jobs"
            )
        self._keys.append(serialize(pairs.keys))
        self._values.append(serialize(pairs.values))
        self._held_bytes += int(_weights(self._keys[-1], self._values[-1]).sum())
        if self._held_bytes >= self._section_bytes:
            self._write_full_sections()

    def finish(self) -> None:
        keys, values = pa.concat_arrays(self._keys), pa.concat_arrays(self._values)
        if len(keys):
            self._write_section(keys, values)
        elif not self._sync:
            self._write_header([])

    def _write_full_sections(self) -> None:
        keys, values = pa.concat_arrays(self._keys), pa.concat_arrays(self._values)
        totals, start = offsets_for(_weights(keys, values)), 0
        step = max(self._section_bytes, 1)
        while (stop := int(np.searchsorted(totals, totals[start] + step))) < len(totals):
            self._write_section(keys[start:stop], values[start:stop])
            start = stop
        self._keys, self._values = [keys[start:]], [values[start:]]
        self._held_bytes = int(totals[-1] - totals[start])

    def _write_section(self, keys: Strings, values: Strings) -> None:
        if self._codec and self._blocks:
            body = _block(keys, values, self._codec)
        else:
            body = _records(keys, _compress_each(values, self._codec) if self._codec else values)
        first = not self._sync
        if first:
            self._write_header([flat(keys), flat(values)])
        if self._blocks or not first:
            self._write(self._sync)
        self._write(body)

    def _write_header(self, sample: list[Any]) -> None:
        # A random marker would make each run's bytes differ. A constant one would turn up inside
        # any value that holds another of our files, and mislead a reader that looks for a sync.
        digest = hashlib.blake2b(digest_size=MARKER_BYTES)
        for buffer in sample:
            digest.update(buffer)
        header = Header(*(self._types or (TEXT, TEXT)), self._codec, self._blocks, digest.digest())
        self._write(encode_header(header))
        self._sync = header.sync


def _weights(keys: Strings, values: Strings) -> Ints:
    """Even a record of no bytes counts, so that every section is bounded."""
    return (spans(keys).sizes + spans(values).sizes).clip(min=1)


def _records(keys: Strings, values: Strings) -> memoryview:
    key_sizes = spans(keys).sizes
    return flat(join(int32s(key_sizes + spans(values).sizes), int32s(key_sizes), keys, values)).data


def _compress_each(values: Strings, codec: Codec) -> Strings:
    different, rows = distinct(values)
    return take(from_list([compress_block(codec, value) for value in different.to_pylist()]), rows)


def _block(keys: Strings, values: Strings, codec: Codec) -> memoryview:
    parts = [vint.encode(len(keys))]
    for column in (keys, values):
        for buffer in (vint.encode_each(spans(column).sizes), column):
            packed = compress_block(codec, flat(buffer))
            parts += [vint.encode(len(packed)), packed]
    return memoryview(b"".join(parts))
