"""A second attempt for a task that takes far longer than its peers, as on a node that ails."""

import math
from collections.abc import Awaitable, Callable
from typing import TypeVar

import trio

from streaming.programs.nursery import open_nursery

T = TypeVar("T")

# A straggler has taken this many times the mean of the finished tasks, and this long at least.
_SLOWNESS, _LEAST_SECONDS = 2, 1.0
_CHECK_SECONDS = 0.25


class Pace:
    """How long the finished tasks of a phase took."""

    def __init__(self) -> None:
        self._tasks, self._seconds = 0, 0.0

    def add(self, seconds: float) -> None:
        self._tasks += 1
        self._seconds += seconds

    @property
    def patience(self) -> float:
        mean = self._seconds / self._tasks if self._tasks else math.inf
        return max(_LEAST_SECONDS, _SLOWNESS * mean)


async def race(
    attempt: Callable[[], Awaitable[T]],
    succeeded: Callable[[T], bool],
    pace: Pace,
    slots: trio.Semaphore,
) -> T:
    """The result of `attempt`, or of a second call that succeeds sooner. The loser is cancelled.

    The second only takes a worker that no task is waiting for, and its failure is ignored.
    """
    results: list[T] = []

    async def run(is_second: bool) -> None:
        started = trio.current_time()
        result = await attempt()
        if succeeded(result):
            pace.add(trio.current_time() - started)
        if succeeded(result) or not is_second:
            results.append(result)
            nursery.cancel_scope.cancel()

    async with open_nursery() as nursery:
        nursery.start_soon(run, False)
        started = trio.current_time()
        while trio.current_time() - started < pace.patience or not slots.value:
            await trio.sleep(_CHECK_SECONDS)
        async with slots:
            await run(True)
    return results[0]
