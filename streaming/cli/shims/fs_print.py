"""The `fs` verbs that print a file's contents."""

import sys
from collections.abc import Iterable, Iterator

from streaming.cli.shims.call import Call
from streaming.cli.shims.places import PathError, Place
from streaming.job.errors import DataError

_CHUNK_BYTES = 1 << 20
_GLIMPSE_BYTES = 1024  # what Hadoop's -head and -tail print


def cat(call: Call) -> None:
    call.each_match(lambda place: _print(chunks(place)))


def head(call: Call) -> None:
    call.each_match(lambda place: _print([next(chunks(place), b"")[:_GLIMPSE_BYTES]]))


def tail(call: Call) -> None:
    def show(place: Place) -> None:
        _print(chunks(place, max(0, place.status().st_size - _GLIMPSE_BYTES)))

    call.each_match(show)


def text(call: Call) -> None:
    def show(place: Place) -> None:
        try:
            _print(_decoded(place))
        except DataError as error:
            raise PathError(place.shown, str(error)) from None

    call.each_match(show)


def chunks(place: Place, start: int = 0) -> Iterator[bytes]:
    with open(place.path, "rb") as file:
        if start:
            file.seek(start)
        yield from iter(lambda: file.read(_CHUNK_BYTES), b"")


def _print(pieces: Iterable[bytes | memoryview]) -> None:
    sys.stdout.buffer.writelines(pieces)
    sys.stdout.buffer.flush()


def _decoded(place: Place) -> Iterator[bytes | memoryview]:
    """Plain text and gzip, the usual cases, are spared the import of NumPy and Arrow."""
    from streaming.job.settings import Codec

    start = next(chunks(place), b"")
    if start.startswith(b"\x1f\x8b"):
        return _gunzipped(place)
    if start.startswith(b"SEQ\x06"):
        return _sequence_lines(place)
    if not place.name.lower().endswith(tuple(codec.value for codec in Codec)):
        return chunks(place)
    from streaming.formats.codecs import codec_for, decompress
    from streaming.records.arrays import as_bytes

    codec = codec_for(place.name)
    assert codec
    return (block.data for block in decompress(codec, map(as_bytes, chunks(place)), _CHUNK_BYTES))


def _gunzipped(place: Place) -> Iterator[bytes]:
    import gzip
    import zlib

    try:
        with gzip.open(place.path) as file:
            yield from iter(lambda: file.read(_CHUNK_BYTES), b"")
    except (EOFError, zlib.error, gzip.BadGzipFile) as error:
        raise DataError(f"not valid gzip data: {error}") from None


def _sequence_lines(place: Place) -> Iterator[memoryview]:
    from streaming.formats.readers import read_split
    from streaming.job.settings import InputFormat, InputSettings, Wire
    from streaming.job.splits import InputFile, Piece, Split
    from streaming.records.wire import encode

    size = place.status().st_size
    whole = Split((Piece(InputFile(place.path, place.shown, size), 0, size),))
    settings = InputSettings(format=InputFormat.SEQUENCE_AS_TEXT)
    return (encode(batch, Wire()).data for batch in read_split(whole, settings, _CHUNK_BYTES))
