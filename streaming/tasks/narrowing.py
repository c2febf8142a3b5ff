"""Find the record that makes a program fail, by running it on fewer and fewer.

Halving costs about one more run over the input, and finds a record that is fatal by itself:

    a b X d   ->   a b passes, so   X d   ->   X

A program that keeps state, say from a header line, can fail on any half without its beginning.
So the suspect must also be where the real input first fails: `a b` passes and `a b X` does not.
If it is not, a slower search over whole prefixes finds that place.
"""

from collections.abc import Awaitable, Callable, Sequence
from enum import Enum, auto
from typing import NamedTuple, TypeAlias

Fails: TypeAlias = Callable[[Sequence[range]], Awaitable[bool]]
"""Does the program fail on just the records in these ascending ranges?"""

# Records from the start that go before each later stretch, for a program that needs its header.
_LEAD_RECORDS = 8


class Verdict(Enum):
    ANY_INPUT = auto()
    NOT_REPRODUCED = auto()


class Culprit(NamedTuple):
    record: int
    alone: bool  # it is fatal even without the records before it


async def first_bad(fails: Fails, count: int) -> Culprit | Verdict:
    if await fails([]) and (count == 0 or await fails([range(1)])):
        return Verdict.ANY_INPUT
    if count == 0:
        return Verdict.NOT_REPRODUCED
    low, high = 0, count
    while high - low > 1:
        middle = (low + high) // 2
        low, high = (low, middle) if await fails([range(low, middle)]) else (middle, high)
    if not await _first_fails_at(fails, low):
        if not await fails([range(count)]):
            return Verdict.NOT_REPRODUCED
        low, high = 0, count  # the first `low` records pass, and the first `high` do not
        while high - low > 1:
            middle = (low + high) // 2
            low, high = (low, middle) if await fails([range(middle)]) else (middle, high)
        if not await _first_fails_at(fails, low):
            return Verdict.NOT_REPRODUCED
    return Culprit(low, await fails([range(low, low + 1)]))


async def _first_fails_at(fails: Fails, record: int) -> bool:
    return await fails([range(record + 1)]) and not (record and await fails([range(record)]))


async def is_to_blame(fails: Fails, culprit: Culprit, count: int) -> bool:
    """False if any record in its place would do, as when a program runs out of memory."""
    record, alone = culprit
    if alone or (record > 1 and await fails([range(1), range(record, record + 1)])):
        return True
    for other in range(record + 1, min(count, record + 1 + _LEAD_RECORDS)):
        if not await fails([range(record), range(other, other + 1)]):
            return True
    return False


async def later_bad(fails: Fails, first: Culprit, count: int, most: int) -> list[int]:
    """Up to `most` records after `first` that are fatal by themselves."""
    lead = range(min(first.record, _LEAD_RECORDS))
    found: list[int] = []
    suspects = [range(first.record + 1, count)] if first.alone else []
    while suspects and len(found) < most:
        stretch = suspects.pop()
        if stretch and await fails([lead, stretch]):
            if len(stretch) == 1:
                found.append(stretch.start)
            else:
                middle = len(stretch) // 2
                suspects += [stretch[middle:], stretch[:middle]]
    return found
