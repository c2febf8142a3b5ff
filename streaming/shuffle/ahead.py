"""Work done in threads ahead of its use, with results in order and memory bounded."""

from collections import deque
from collections.abc import Callable, Generator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Generic, TypeVar

T = TypeVar("T")

_ITEMS_AHEAD = 2  # with one, the thread would idle whenever an item was quick to make


class Ahead(Generic[T]):
    def __init__(self, threads: int) -> None:
        self._threads = threads
        self._pool = ThreadPoolExecutor(max(1, threads))  # it starts no thread before it must
        self._pending: deque[Future[T]] = deque()

    def start(self, work: Callable[[], T]) -> list[T]:
        """Start `work`. If that is one too many, wait for the oldest and return its result."""
        if not self._threads:
            return [work()]
        self._pending.append(self._pool.submit(work))
        return [self._pending.popleft().result()] if len(self._pending) > self._threads else []

    def finish(self, last: Callable[[], T] | None) -> list[T]:
        """Every result not yet returned. `last` runs here, so a small task needs no thread."""
        tail = [last()] if last else []
        return [self._pending.popleft().result() for _ in range(len(self._pending))] + tail

    def close(self) -> None:
        """No work is running once this returns."""
        self._pool.shutdown(cancel_futures=True)
        self._pending.clear()


def read_ahead(items: Generator[T, None, None]) -> Generator[T, None, None]:
    """The same items, of which none may be None, pulled by another thread.

    Closing this waits for the item that is being made, and then closes `items`.
    """
    thread = ThreadPoolExecutor(1)
    try:
        pending = deque(thread.submit(next, items, None) for _ in range(_ITEMS_AHEAD))
        while (item := pending.popleft().result()) is not None:
            pending.append(thread.submit(next, items, None))
            yield item
    finally:
        thread.shutdown(cancel_futures=True)
        items.close()
