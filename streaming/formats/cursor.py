"""Reading exact amounts from a stream that arrives in chunks."""

from collections.abc import Iterable

from streaming.job.errors import DataError
from streaming.job.limits import MAX_RECORD_BYTES
from streaming.records import vint
from streaming.records.arrays import Bytes, as_bytes


class Cursor:
    """Memory is spent only on bytes that have arrived, whatever a length field promises."""

    def __init__(self, chunks: Iterable[Bytes | bytes | memoryview], offset: int = 0) -> None:
        self.offset = offset  # of the next byte
        self._chunks = iter(chunks)
        self._ahead = memoryview(b"")

    def peek(self, count: int) -> memoryview:
        """All that has been read ahead: at least `count` bytes, unless the stream ends first."""
        pieces = [self._ahead] if self._ahead else []
        size = len(self._ahead)
        while size < count and (chunk := next(self._chunks, None)) is not None:
            pieces.append(as_bytes(chunk).data)
            size += len(chunk)
        if size > len(self._ahead):
            self._ahead = pieces[0] if len(pieces) == 1 else memoryview(b"".join(pieces))
        return self._ahead

    def at_end(self) -> bool:
        return not self.peek(1)

    def take(self, count: int) -> memoryview:
        if not 0 <= count <= MAX_RECORD_BYTES:
            raise DataError(f"a length of {count:,} is not from 0 to {MAX_RECORD_BYTES:,}")
        ahead = self.peek(count)
        if len(ahead) < count:
            raise DataError("it is cut short")
        self._ahead = ahead[count:]
        self.offset += count
        return ahead[:count]

    def int32(self) -> int:
        return int.from_bytes(self.take(4), signed=True)

    def vint(self) -> int:
        number, size = vint.decode(self.peek(9))
        self.take(size)
        return number
