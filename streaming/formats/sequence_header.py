"""The header of a SequenceFile.

"SEQ" 06
key class, value class         each a vint length and UTF-8
compressed, block-compressed   one byte each
codec class                    only if compressed
metadata                       int32 count, then that many names and values
marker                         16 bytes, repeated in the body at each sync
"""

from typing import NamedTuple

from streaming.formats.cursor import Cursor
from streaming.job import classes
from streaming.job.errors import DataError, excerpt
from streaming.job.settings import Codec
from streaming.records import vint

MAGIC = b"SEQ"
MARKER_BYTES = 16
ESCAPE = b"\xff" * 4  # a record length of -1

_VERSION = 6
_MAX_NAME_BYTES = 0xFFFF  # Java's own limit on a class name
_CLASSES = {codec: name for name, codec in reversed(classes.CODECS.items())}  # the first name wins


class Header(NamedTuple):
    key_writable: str
    value_writable: str
    codec: Codec | None
    blocks: bool  # with a codec: blocks are compressed, else single values
    marker: bytes

    @property
    def sync(self) -> bytes:
        return ESCAPE + self.marker


def encode_header(header: Header) -> bytes:
    return b"".join(
        [
            MAGIC + bytes([_VERSION]),
            _sized(header.key_writable) + _sized(header.value_writable),
            bytes([header.codec is not None, header.blocks]),
            _sized(_CLASSES[header.codec]) if header.codec else b"",
            bytes(4),
            header.marker,
        ]
    )


def read_header(source: Cursor) -> Header:
    opening = bytes(source.peek(16)[:16])
    if not opening.startswith(MAGIC):
        found = f"starts with {excerpt(opening)}" if opening else "is empty"
        raise DataError(f"not a SequenceFile: it {found}; check -inputformat")
    try:
        return _read_fields(source)
    except DataError as error:
        raise DataError(
            f"cannot read the SequenceFile header near byte {source.offset:,}: {error}"
        ) from None


def _read_fields(source: Cursor) -> Header:
    if (version := source.take(4)[3]) != _VERSION:
        raise DataError(f"it is of version {version}, and only version {_VERSION} can be read")
    key_writable, value_writable = _class_name(source), _class_name(source)
    compressed, blocks = source.take(2)
    if not blocks <= compressed <= 1:
        raise DataError("its compression flags are damaged")
    codec = _codec(_class_name(source)) if compressed else None
    if (entries := source.int32()) < 0:
        raise DataError("its metadata count is negative")
    for _ in range(2 * entries):
        source.take(source.vint())
    marker = bytes(source.take(MARKER_BYTES))
    return Header(key_writable, value_writable, codec, bool(blocks), marker)


def _sized(text: str) -> bytes:
    return vint.encode(len(text.encode())) + text.encode()


def _class_name(source: Cursor) -> str:
    if not 0 < (size := source.vint()) <= _MAX_NAME_BYTES:
        raise DataError(f"a class name cannot be {size:,} bytes long")
    return str(source.take(size), errors="replace")


def _codec(name: str) -> Codec:
    if codec := classes.CODECS.get(name):
        return codec
    known = ", ".join(map(classes.short_name, classes.CODECS))
    raise DataError(f"its codec is {excerpt(name.encode())}; rewrite it with one of {known}")
