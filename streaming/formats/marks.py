"""Finding records by the byte strings that bound them, a block at a time.

Whether an occurrence of a mark counts depends on those before it: with the delimiter `aa`,
`xaaay` has occurrences at 1 and 2, and only the first is a match. So we find all occurrences,
work out for each the one that would count next, and follow that chain from the first.
A reader that starts in mid-file first goes back to a mark that is read the same way whatever
came before.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import chain
from typing import TypeAlias

import numpy as np

from streaming.formats.source import ENDLESS, Source
from streaming.job.errors import DataError
from streaming.job.limits import MAX_RECORD_BYTES
from streaming.records import lines
from streaming.records.arrays import Bytes, Ints, Spans

Cutter: TypeAlias = Callable[[Bytes, bool], tuple[Spans, int]]
"""Given bytes and whether they are the last: the records, and how many bytes are done with."""

_FIRST_PROBE, _LAST_PROBE = 1 << 10, 1 << 20


def find_all(data: Bytes, mark: bytes) -> Ints:
    """Where `mark` starts, overlaps included."""
    found = lines.positions(data[: max(0, len(data) - len(mark) + 1)], mark[0])
    for index in range(1, len(mark)):
        found = found[data[index:][found] == mark[index]]
    return found


def follow(successors: Ints) -> Ints:
    """0, its successor, and so on, while in range. Each successor is above its own index."""
    count = len(successors)
    if (successors == np.arange(1, count + 1)).all():
        return np.arange(count)
    path, jumps = np.zeros(1, np.int64), np.append(successors, count)
    while path[-1] < count:  # each round doubles both the path and the length of a jump
        path, jumps = np.concatenate((path, jumps[path])), jumps[jumps]
    return path[path < count]


def cut(
    chunks: Iterable[Bytes], offset: int, stop: int, cutter: Cutter
) -> Iterator[tuple[int, Spans]]:
    """Records, with the offset of their buffer, until all that start before `stop` are out."""
    held: list[Bytes] = []
    size = left_over = 0
    for chunk in chain(chunks, [None]):
        if chunk is not None:
            held.append(chunk)
            size += len(chunk)
            # Waiting for twice the bytes keeps the scans of one long record linear.
            if size < min(2 * left_over, MAX_RECORD_BYTES + 1):
                continue
        if not size:
            continue
        data = np.concatenate(held) if len(held) > 1 else held[0]
        records, done = cutter(data, chunk is None)
        yield offset, records
        offset += done
        if offset >= stop:
            return
        size = left_over = len(data) - done
        held = [data[done:]] if size else []
        check_length(size, offset)


def check_length(size: int, offset: int) -> None:
    if size > MAX_RECORD_BYTES:
        raise DataError(
            f"the record at byte {offset:,} is longer than the limit of {MAX_RECORD_BYTES:,} "
            "bytes; check the mark or delimiter that should end it"
        )


def occurs(source: Source, mark: bytes, start: int, stop: int = ENDLESS) -> bool:
    """Whether `mark` starts anywhere in a range of an uncompressed file."""
    step, stop = _FIRST_PROBE, min(stop, source.file.size)
    while start < stop:
        if len(find_all(source.read(start, min(start + step, stop) + len(mark) - 1), mark)):
            return True
        start, step = start + step, min(4 * step, _LAST_PROBE)
    return False


def resume_point(source: Source, marks: Sequence[bytes], before: int) -> int:
    """An offset below `before`, or else 0, from which reading agrees with reading from 0.

    That is so of a mark which no earlier mark runs into, and in which no other kind starts.
    """
    margin, step = 2 * max(map(len, marks)), _FIRST_PROBE
    while before > 0:
        low = max(0, before - step)
        base = max(0, low - margin)
        data = source.read(base, before + margin)
        found = [find_all(data, mark) + base for mark in marks]
        for kind, starts in enumerate(found):
            clean = (low <= starts) & (starts < before)
            for other, others in enumerate(found):
                reach = 0 if other == kind else len(marks[kind])
                first = np.searchsorted(others, starts - len(marks[other]), "right")
                clean &= first == np.searchsorted(others, starts + reach)
            if clean.any():
                return int(starts[clean][-1])
        before, step = low, min(4 * step, _LAST_PROBE)
    return 0
