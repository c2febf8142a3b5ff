"""Signs of life from a program. Time in which it may be waiting on us counts as life."""

import threading
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import TypeVar

import trio

T = TypeVar("T")


class Pulse:
    def __init__(self) -> None:
        self.beats = 0
        self._busy: set[int] = set()

    @property
    def kept_waiting(self) -> bool:
        return bool(self._busy)

    @contextmanager
    def our_turn(self) -> Iterator[None]:
        self._busy.add(threading.get_ident())
        try:
            yield
        finally:
            self.beats += 1
            self._busy.discard(threading.get_ident())

    def pulling(self, source: Iterable[T]) -> Iterator[T]:
        """The items of `source`, which holds no None. The time that they take is our turn."""
        items = iter(source)
        while True:
            trio.from_thread.check_cancelled()
            with self.our_turn():
                item = next(items, None)
            if item is None:
                return
            yield item
