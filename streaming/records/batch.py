"""The batch: many records at once.

`Pairs` is the general form. The other two are text that nobody has needed to cut up yet, so that
lines can go from a file to a pipe, or from a pipe to a file, without being taken apart.
Every form has a length, can be sliced by record, and gives its `pairs()`.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple, TypeAlias

import numpy as np
import pyarrow as pa

from streaming.records import lines
from streaming.records.arrays import (
    Bytes,
    Ints,
    Spans,
    Strings,
    flat,
    from_list,
    from_offsets,
    from_rows,
    layout,
    offsets_for,
)
from streaming.records.cached import cached

TEXT = "org.apache.hadoop.io.Text"
BYTES = "org.apache.hadoop.io.BytesWritable"
BYTE = "org.apache.hadoop.io.ByteWritable"
BOOLEAN = "org.apache.hadoop.io.BooleanWritable"
INT = "org.apache.hadoop.io.IntWritable"
LONG = "org.apache.hadoop.io.LongWritable"
VINT = "org.apache.hadoop.io.VIntWritable"
VLONG = "org.apache.hadoop.io.VLongWritable"
FLOAT = "org.apache.hadoop.io.FloatWritable"
DOUBLE = "org.apache.hadoop.io.DoubleWritable"
NULL = "org.apache.hadoop.io.NullWritable"
TYPED = "org.apache.hadoop.typedbytes.TypedBytesWritable"


class Column(NamedTuple):
    """Values of one Writable class, each as Hadoop serializes it.

    TEXT, BYTES and TYPED values come without their length prefix. So a LONG is eight big-endian
    bytes, and a NULL is none.
    """

    writable: str
    strings: Strings


def long_column(numbers: Ints) -> Column:
    return Column(LONG, from_rows(numbers.astype(">i8")))


@dataclass(frozen=True, eq=False)
class Pairs:
    keys: Column
    values: Column
    partitions: Ints | None = None  # if the program chose them itself

    def __len__(self) -> int:
        return len(self.keys.strings)

    def slice(self, start: int, stop: int) -> "Pairs":
        return Pairs(
            Column(self.keys.writable, self.keys.strings[start:stop]),
            Column(self.values.writable, self.values.strings[start:stop]),
            None if self.partitions is None else self.partitions[start:stop],
        )

    def pairs(self) -> "Pairs":
        return self


def no_pairs(key_writable: str = TEXT, value_writable: str = TEXT) -> Pairs:
    return Pairs(Column(key_writable, from_list([])), Column(value_writable, from_list([])))


@dataclass(frozen=True, eq=False)
class Lines:
    """Lines that each hold a key and a value, as a program prints them. All end in LF."""

    data: Bytes
    separator: bytes = b"\t"
    key_fields: int = 1
    known_offsets: Ints | None = None  # these three save a scan each
    known_key_ends: Ints | None = None
    known_to_have_values: bool = False  # no line is a bare key
    partitions: Ints | None = None

    @cached
    def offsets(self) -> Ints:
        return lines.line_offsets(self.data) if self.known_offsets is None else self.known_offsets

    @cached
    def key_ends(self) -> Ints:
        if self.known_key_ends is not None:
            return self.known_key_ends
        return lines.key_ends(self.data, self.offsets, self.separator, self.key_fields)

    @property
    def strings(self) -> Strings:
        """Each line, with its LF. Nothing is copied."""
        return from_offsets(self.data, self.offsets)

    @property
    def key_spans(self) -> Spans:
        return Spans(self.data, self.offsets[:-1], self.key_ends)

    @property
    def value_spans(self) -> Spans:
        ends = self.offsets[1:] - 1
        return Spans(self.data, np.minimum(self.key_ends + len(self.separator), ends), ends)

    def __len__(self) -> int:
        return len(self.offsets) - 1

    def slice(self, start: int, stop: int) -> "Lines":
        return self.with_lines(from_offsets(self.data, self.offsets[start : stop + 1]))

    def with_lines(self, others: Strings) -> "Lines":
        """Other lines, to be cut in the same way."""
        offsets = layout(others)[1]
        offsets = offsets - offsets[0] if offsets[0] else offsets
        return Lines(flat(others), self.separator, self.key_fields, offsets)

    def pairs(self) -> Pairs:
        keys, values = self.key_spans.gather(), self.value_spans.gather()
        return Pairs(Column(TEXT, keys), Column(TEXT, values), self.partitions)


@dataclass(frozen=True, eq=False)
class FileLines:
    """Whole lines of a file, with any line ends. A line's key is its offset in the file."""

    data: Bytes
    offset: int
    first_key: int | None = None  # where the first line starts, if a byte order mark preceded it

    @cached
    def plain(self) -> Bytes:
        """The lines with LF ends."""
        return lines.with_lf_ends(self.data)

    @cached
    def _count(self) -> int:
        return lines.count(self.plain, lines.LF)

    def __len__(self) -> int:
        return self._count

    def slice(self, start: int, stop: int) -> "FileLines":
        starts = np.append(lines.line_spans(self.data).starts, len(self.data))
        data = self.data[starts[start] : starts[stop]]
        return FileLines(data, self.offset + int(starts[start]), None if start else self.first_key)

    def pairs(self) -> Pairs:
        spans = lines.line_spans(self.data)
        offsets = spans.starts + self.offset
        if self.first_key is not None:
            offsets[:1] = self.first_key
        return Pairs(long_column(offsets), Column(TEXT, spans.gather()))


Batch: TypeAlias = Pairs | Lines | FileLines
"""Slices must lie within the batch: `0 <= start <= stop <= len(batch)`."""

Types: TypeAlias = tuple[str, str]
"""The Writable classes of keys and of values."""

# Work on a batch needs a few 64-bit integers for each record, however short that is.
RECORD_WEIGHT = 32


def types_of(batch: Batch) -> Types:
    if isinstance(batch, Pairs):
        return batch.keys.writable, batch.values.writable
    return (TEXT if isinstance(batch, Lines) else LONG), TEXT


def size_of(batch: Batch) -> int:
    if isinstance(batch, Pairs):
        return len(flat(batch.keys.strings)) + len(flat(batch.values.strings))
    return len(batch.data)


def weight(batch: Batch) -> int:
    """About the memory that work on the batch takes, in bytes."""
    return size_of(batch) + RECORD_WEIGHT * len(batch)


def concatenate(batches: Sequence[Lines | Pairs]) -> Lines | Pairs:
    """The batches must come from one program, and so be alike in types and separators."""
    if len(batches) == 1:
        return batches[0]
    chosen = [batch.partitions for batch in batches if batch.partitions is not None]
    partitions = np.concatenate(chosen) if chosen else None
    texts = [batch for batch in batches if isinstance(batch, Lines)]
    if len(texts) == len(batches):
        every_line = pa.concat_arrays([text.strings for text in texts])
        starts = offsets_for(np.array([len(text.data) for text in texts]))
        scanned = sum(len(text.data) for text in texts if text.known_key_ends is not None)
        key_ends = None
        if 2 * scanned > starts[-1]:
            key_ends = np.concatenate(
                [t.key_ends + at for t, at in zip(texts, starts, strict=False)]
            )
        return replace(
            texts[0].with_lines(every_line), known_key_ends=key_ends, partitions=partitions
        )
    pairs = [batch.pairs() for batch in batches]
    key_type, value_type = types_of(pairs[0])
    return Pairs(
        Column(key_type, pa.concat_arrays([batch.keys.strings for batch in pairs])),
        Column(value_type, pa.concat_arrays([batch.values.strings for batch in pairs])),
        partitions,
    )
