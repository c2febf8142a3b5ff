"""Messages from the child.

Nothing frames a message, so only a walk from the start finds where each begins. The walk does no
more than that. Records and counter increments are then picked out of all the messages at once:

    32 01 61 01 31 | 38 00 03 | 32 01 62 00 | 36      starts 0, 5, 8 and 12
    OUTPUT a 1       counter 0  OUTPUT b ""   DONE    keys follow 0 and 8; an id follows 5
"""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np

from streaming.job.errors import DataError, ProgramError, excerpt
from streaming.job.limits import MAX_RECORD_BYTES
from streaming.records import vint
from streaming.records.arrays import Bytes, Ints, Spans, as_bytes

OUTPUT, PARTITIONED_OUTPUT, STATUS, PROGRESS, DONE = range(50, 55)
REGISTER_COUNTER, INCREMENT_COUNTER, AUTHENTICATION_RESP = range(55, 58)
_FLOAT_BYTES = 4


class Messages(NamedTuple):
    """Whole messages: the code of each, and where its fields start in `data`."""

    data: Bytes
    codes: Bytes
    fields: Ints

    @property
    def done(self) -> bool:
        return bool(self.codes[-1] == DONE)

    def outputs(self) -> tuple[Spans, Spans]:
        """Keys and values."""
        return self._two_strings(self.fields[self.codes == OUTPUT])

    def partitioned_outputs(self) -> tuple[Ints, Spans, Spans]:
        """Partitions, keys and values."""
        return self._number_and_strings(PARTITIONED_OUTPUT)

    def registrations(self) -> tuple[Ints, Spans, Spans]:
        """Counters' ids, groups and names."""
        return self._number_and_strings(REGISTER_COUNTER)

    def increments(self) -> tuple[Ints, Ints]:
        """Counters' ids, and amounts."""
        ids, ends = vint.decode_at(self.data, self.fields[self.codes == INCREMENT_COUNTER])
        return ids, vint.decode_at(self.data, ends)[0]

    def statuses(self) -> Spans:
        return self._strings(self.fields[self.codes == STATUS])

    def _number_and_strings(self, code: int) -> tuple[Ints, Spans, Spans]:
        numbers, ends = vint.decode_at(self.data, self.fields[self.codes == code])
        return numbers, *self._two_strings(ends)

    def _two_strings(self, at: Ints) -> tuple[Spans, Spans]:
        first = self._strings(at)
        return first, self._strings(first.ends)

    def _strings(self, at: Ints) -> Spans:
        sizes, starts = vint.decode_at(self.data, at)
        return Spans(self.data, starts, starts + sizes)


def read_messages(chunks: Iterable[Bytes]) -> Iterator[Messages]:
    """The messages after authentication, in a stream that is cut anywhere, as far as DONE."""
    held: list[bytes | memoryview] = []
    missing = 0
    for chunk in chunks:
        held.append(chunk.data)
        if (missing := missing - len(chunk)) > 0:
            continue
        data = b"".join(held)
        bounds, wanted = _walk(data)
        held, missing = [data[bounds[-1] :]], wanted - len(data)
        if len(bounds) > 1:
            starts, array = np.fromiter(bounds, np.int64, len(bounds) - 1), as_bytes(data)
            yield (messages := Messages(array, array[starts], starts + 1))
            if messages.done:
                return


def _walk(data: bytes) -> tuple[list[int], int]:
    """0 and the end of each whole message; and the least length at which there may be another."""
    bounds, at, sizes = [0], 0, vint.SIZES
    add = bounds.append
    try:
        while True:
            code = data[at]
            at += 1
            if code == INCREMENT_COUNTER:
                at += sizes[data[at]]
                at += sizes[data[at]]
            elif code == OUTPUT or code == PARTITIONED_OUTPUT or code == REGISTER_COUNTER:  # noqa: SIM109
                if code != OUTPUT:
                    at += sizes[data[at]]
                size = data[at]
                at = at + 1 + size if size < 0x80 else _string_end(data, at)
                size = data[at]
                at = at + 1 + size if size < 0x80 else _string_end(data, at)
            elif code == PROGRESS:
                at += _FLOAT_BYTES
            elif code == STATUS:
                at = _string_end(data, at)
            elif code == DONE:
                return [*bounds, at], at
            else:
                raise ProgramError(
                    f"sent a message with the unknown code {code}: {excerpt(data[at - 1 :][:24])}",
                    hint="Only one of its threads may use the task's context at a time.",
                )
            add(at)
    except (IndexError, DataError):  # the data has run out
        if bounds[-1] > len(data):
            return bounds[:-1], bounds[-1]
        return bounds, at + 1


def _string_end(data: bytes, at: int) -> int:
    # Lengths of one and two bytes are spelt out, as `vint.decode` costs half a microsecond.
    if (first := data[at]) == 0x8F:
        return at + 2 + data[at + 1]
    if first == 0x8E:
        return at + 3 + (data[at + 1] << 8 | data[at + 2])
    size, start = vint.decode(data, at)
    if not 0 <= size <= MAX_RECORD_BYTES:
        raise ProgramError(f"sent a string of {size:,} bytes; the limit is {MAX_RECORD_BYTES:,}")
    return start + size
