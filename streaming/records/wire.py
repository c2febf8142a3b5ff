"""Records to and from the bytes on a pipe."""

from collections.abc import Iterable, Iterator

from streaming.job.settings import Protocol, Wire
from streaming.records import frames, lines, writables
from streaming.records.arrays import Bytes, Ints, Strings, flat, join, repeated, spans
from streaming.records.batch import (
    BYTES,
    NULL,
    TEXT,
    TYPED,
    Batch,
    Column,
    FileLines,
    Lines,
    Pairs,
    no_pairs,
)

_TYPES = {
    Protocol.TEXT: (TEXT, TEXT),
    Protocol.KEY_ONLY_TEXT: (TEXT, NULL),
    Protocol.RAW_BYTES: (BYTES, BYTES),
    Protocol.TYPED_BYTES: (TYPED, TYPED),
}
_TEXT_PROTOCOLS = (Protocol.TEXT, Protocol.KEY_ONLY_TEXT)


def encode(batch: Batch, wire: Wire) -> Bytes:
    """The bytes that a program reads for these records."""
    if wire.protocol is not Protocol.TEXT or not wire.value_only:
        return flat(encode_each(batch, wire)[0])
    if isinstance(batch, FileLines):
        return batch.plain
    return flat(join(writables.pipe_text(batch.pairs().values), b"\n"))


def encode_each(batch: Batch, wire: Wire) -> tuple[Strings, Ints]:
    """Each record with its key, and how many of its bytes spell that key."""
    if wire.protocol is Protocol.TEXT and isinstance(batch, Lines):
        as_printed = batch.strings
        return as_printed if wire.verbatim else rejoin(batch, wire.separator), batch.key_spans.sizes
    pairs = batch.pairs()
    rest: tuple[Strings | bytes, ...]
    if wire.protocol not in _TEXT_PROTOCOLS:
        keys = frames.frame(pairs.keys, wire.protocol)
        rest = (frames.frame(pairs.values, wire.protocol),)
    elif wire.protocol is Protocol.TEXT:
        keys = writables.pipe_text(pairs.keys)
        rest = wire.separator, writables.pipe_text(pairs.values), b"\n"
    else:
        keys, rest = writables.pipe_text(pairs.keys), (b"\n",)
    return join(keys, *rest), spans(keys).sizes


def keeps_bytes(writable: str, wire: Wire) -> bool:
    """Is a value of this class spelt on the wire just as it stands in a `Column`?"""
    if wire.protocol in _TEXT_PROTOCOLS:
        return writable in (TEXT, BYTES, TYPED)
    return writable == TYPED and wire.protocol is Protocol.TYPED_BYTES


def rejoin(batch: Lines, separator: bytes) -> Strings:
    """Key, `separator`, value and LF for each line. Usually that is the line itself."""
    if separator == batch.separator:
        if batch.known_to_have_values:
            return batch.strings
        bare = batch.key_ends == batch.offsets[1:] - 1
        if not bare.any():
            return batch.strings
        if bare.all():
            return join(batch.key_spans, separator + b"\n")
    return join(batch.key_spans, separator, batch.value_spans, b"\n")


def no_records(wire: Wire) -> Batch:
    """An empty batch of the types that `decode` gives."""
    return no_pairs(*_TYPES[wire.protocol])


def decode(chunks: Iterable[Bytes], wire: Wire) -> Iterator[Batch]:
    """The records in what a program printed. Raises DataError at a broken binary frame."""
    if wire.protocol not in _TEXT_PROTOCOLS:
        yield from frames.read_pairs(chunks, wire.protocol)
        return
    for data in lines.whole_lines(chunks):
        if wire.protocol is Protocol.TEXT:
            known = lines.scan(data, wire.key_fields) if wire.separator == b"\t" else None
            plain = data if known else lines.with_lf_ends(data)
            yield Lines(plain, wire.separator, wire.key_fields, *known or ())
        else:
            keys = lines.line_spans(data).gather()
            yield Pairs(Column(TEXT, keys), Column(NULL, repeated(b"", len(keys))))
