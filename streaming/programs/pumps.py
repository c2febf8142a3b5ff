"""Blocking loops that move bytes through pipes. Each runs in a trio worker thread.

Programs read and write 4 KiB at a time, and waking us for each of those would cost more than
the copying does. So a pump that finds little to do naps, and lets the pipe fill or drain.
"""

import array
import fcntl
import os
import select
import termios
import threading
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from typing import TypeVar

import numpy as np
import trio

from streaming.records.arrays import Bytes
from streaming.records.lines import cut_between_lines

T = TypeVar("T")

_PIPE_BYTES = 1 << 20
# Past 64 MiB of pipes, Linux shrinks every new pipe of an ordinary user to 8 KiB.
_large_pipes = threading.Semaphore(32)
_MAX_NAP_MS = 8
_CANCEL_CHECK_MS = 100


class Pulse:
    """Signs of life from a program. Time in which it may be waiting on us counts as life."""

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
        """The items of `source`, where the time that it takes over them is our turn."""
        items = iter(source)
        while True:
            trio.from_thread.check_cancelled()
            with self.our_turn():
                item = next(items, None)
            if item is None:
                return
            yield item


class Pipe:
    """Two descriptors, each closed once, and both by the end of a `with` block."""

    def __init__(self, large: bool = False) -> None:
        self.reader, self.writer = os.pipe()
        self._open = {self.reader, self.writer}
        self._large = large and _large_pipes.acquire(blocking=False)
        if self._large:
            with suppress(OSError, AttributeError):  # over the user's allowance, or not Linux
                fcntl.fcntl(self.writer, fcntl.F_SETPIPE_SZ, _PIPE_BYTES)

    def close(self, end: int) -> None:
        with suppress(KeyError):
            self._open.remove(end)
            os.close(end)

    def unread(self) -> int:
        count = array.array("i", [0])
        if self.reader in self._open:
            fcntl.ioctl(self.reader, termios.FIONREAD, count)
        return count[0]

    def __enter__(self) -> "Pipe":
        return self

    def __exit__(self, *_: object) -> None:
        self.close(self.reader)
        self.close(self.writer)
        if self._large:
            _large_pipes.release()


class _Napper:
    """Naps, longer each time, for as long as a pump moves only a small part of its pipe."""

    def __init__(self, descriptor: int) -> None:
        self._descriptor, self._milliseconds, self._little = descriptor, 1, 0
        with suppress(OSError, AttributeError):  # a socket, or not Linux
            self._little = fcntl.fcntl(descriptor, fcntl.F_GETPIPE_SZ) // 16

    def moved(self, count: int) -> None:
        if count >= self._little:
            self._milliseconds = 1
        else:
            _wait(self._descriptor, 0, self._milliseconds)
            self._milliseconds = min(_MAX_NAP_MS, 2 * self._milliseconds)


def write_all(descriptor: int, data: Bytes, pulse: Pulse) -> int:
    """Write to a non-blocking descriptor. Returns how much was left when the reader went away.

    `splice` would save a copy, but the pipe would hold a file's live pages, which can still change.
    """
    napper = _Napper(descriptor)
    while len(data):
        _wait_until(descriptor, select.POLLOUT)
        try:
            count = os.write(descriptor, data.data)
        except BlockingIOError:
            continue
        except (BrokenPipeError, ConnectionResetError):
            break
        pulse.beats += 1
        if len(data := data[count:]):
            napper.moved(count)
    return len(data)


def read_chunks(descriptor: int, chunk_bytes: int, pulse: Pulse, prompt: bool) -> Iterator[Bytes]:
    """Read a non-blocking descriptor to its end: in full chunks, or if `prompt` as it comes."""
    chunk, filled = np.empty(chunk_bytes, np.uint8), 0
    napper = _Napper(descriptor)
    while True:
        _wait_until(descriptor, select.POLLIN)
        count = os.readv(descriptor, [chunk[filled:].data])
        pulse.beats += 1
        filled += count
        if filled == chunk_bytes:
            # Text is cut between lines here, which spares its reader from mending one.
            end = cut_between_lines(chunk)
            rest, filled = chunk[end:].copy(), chunk_bytes - end
            yield chunk[:end]
            chunk = np.empty(chunk_bytes, np.uint8)
            chunk[:filled] = rest
            continue
        if filled and (prompt or not count):
            yield chunk[:filled].copy()
            filled = 0
        if not count:
            return
        napper.moved(count)


def _wait(descriptor: int, events: int, milliseconds: int) -> bool:
    """Also returns as soon as the other end is closed."""
    poller = select.poll()
    poller.register(descriptor, events)
    return bool(poller.poll(milliseconds))


def _wait_until(descriptor: int, events: int) -> None:
    trio.from_thread.check_cancelled()
    while not _wait(descriptor, events, _CANCEL_CHECK_MS):
        trio.from_thread.check_cancelled()
