"""Records to and from the bytes on a pipe."""

from collections.abc import Iterable, Iterator

from streaming.job.settings import Protocol, Wire
from streaming.records import frames, lines, writables
from streaming.records.arrays import Bytes, Strings, flat, from_offsets, join, repeated
from streaming.records.batch import NULL, TEXT, Batch, Column, FileLines, Lines, Pairs


def encode(batch: Batch, wire: Wire) -> Bytes:
    """The bytes that a program reads for these records."""
    if isinstance(batch, FileLines) and wire.protocol is Protocol.TEXT and wire.value_only:
        return batch.plain
    return flat(encode_each(batch, wire))


def encode_each(batch: Batch, wire: Wire) -> Strings:
    """As `encode`, with one string for each record."""
    text = wire.protocol is Protocol.TEXT
    if text and not wire.value_only and isinstance(batch, Lines):
        return rejoin(batch, wire.separator)
    pairs = batch.pairs()
    if wire.protocol is Protocol.KEY_ONLY_TEXT:
        return join(writables.pipe_text(pairs.keys), b"\n")
    if text and wire.value_only:
        return join(writables.pipe_text(pairs.values), b"\n")
    if text:
        keys, values = writables.pipe_text(pairs.keys), writables.pipe_text(pairs.values)
        return join(keys, wire.separator, values, b"\n")
    return join(frames.frame(pairs.keys, wire.protocol), frames.frame(pairs.values, wire.protocol))


def rejoin(batch: Lines, separator: bytes) -> Strings:
    """Key, `separator`, value and LF for each line. Usually that is the line itself."""
    if separator == batch.separator:
        bare = batch.key_ends == batch.offsets[1:] - 1
        if not bare.any():
            return from_offsets(batch.data, batch.offsets)
        if bare.all():
            return join(batch.key_spans.gather(), separator + b"\n")
    return join(batch.key_spans.gather(), separator, batch.value_spans.gather(), b"\n")


def decode(chunks: Iterable[Bytes], wire: Wire) -> Iterator[Batch]:
    """The records in what a program printed. Raises DataError at a broken binary frame."""
    if wire.protocol in (Protocol.RAW_BYTES, Protocol.TYPED_BYTES):
        yield from frames.read_pairs(chunks, wire.protocol)
        return
    for data in lines.whole_lines(chunks):
        if wire.protocol is Protocol.TEXT:
            yield Lines(lines.with_lf_ends(data), wire.separator, wire.key_fields)
        else:
            keys = lines.line_spans(data).gather()
            yield Pairs(Column(TEXT, keys), Column(NULL, repeated(b"", len(keys))))
