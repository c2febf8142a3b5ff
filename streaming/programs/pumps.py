"""Blocking loops that move bytes through pipes, for trio's worker threads.

One thread can both feed a program and read what it prints. With a thread for each, busy threads
outnumber the cores, and whenever the one that holds the GIL loses its core, all of them stop.

Programs read and write 4 KiB at a time, and waking us for each of those would cost more than
the copying does. So a pump that finds little to do naps, and lets the pipe fill or drain.
"""

import array
import fcntl
import os
import select
import termios
import threading
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress

import numpy as np
import trio

from streaming.programs.pulse import Pulse
from streaming.records.arrays import Bytes
from streaming.records.lines import cut_between_lines

_PIPE_BYTES = 1 << 20
# Past 64 MiB of pipes, Linux shrinks every new pipe of an ordinary user to 8 KiB.
_large_pipes = threading.Semaphore(32)
_PLENTY = _PIPE_BYTES  # moving so much calls for no nap
_MAX_NAP_MS = 8
_CANCEL_CHECK_MS = 100
_NOTHING = np.empty(0, np.uint8)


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
            _wait({self._descriptor: 0}, self._milliseconds)
            self._milliseconds = min(_MAX_NAP_MS, 2 * self._milliseconds)


class Feeder:
    """Writes chunks to a descriptor, a step at a time, and calls `at_end` after the last.

    `splice` would save a copy, but the pipe would hold a file's live pages, which can still change.
    """

    def __init__(
        self,
        descriptor: int,
        chunks: Iterable[Bytes],
        pulse: Pulse,
        at_end: Callable[[], None] = lambda: None,
    ) -> None:
        os.set_blocking(descriptor, False)
        self.descriptor = descriptor
        self.is_done = False  # the chunks have ended, or the reader has gone away
        self.writing = threading.Lock()  # whoever holds it knows that nothing is written
        self._chunks, self._pulse, self._at_end = pulse.pulling(chunks), pulse, at_end
        self._rest: Bytes = _NOTHING

    def step(self) -> int:
        """Write what fits of one chunk. Returns the count for a napper: `_PLENTY`, unless full."""
        if not len(self._rest):
            if (chunk := next(self._chunks, None)) is None:
                self.is_done = True
                self._at_end()
                return _PLENTY
            self._rest = chunk
        try:
            with self.writing:
                count = os.write(self.descriptor, self._rest.data)
        except BlockingIOError:
            return 0
        except (BrokenPipeError, ConnectionResetError):
            self.is_done = True
            return _PLENTY
        self._pulse.beats += 1
        # An empty slice would keep the chunk alive, and its memory from being reused.
        self._rest = self._rest[count:] if count < len(self._rest) else _NOTHING
        return count if len(self._rest) else _PLENTY

    def finish(self) -> bool:
        """Take all the steps that are left. Returns whether everything was sent."""
        napper = _Napper(self.descriptor)
        while not self.is_done:
            _wait_until({self.descriptor: select.POLLOUT})
            napper.moved(self.step())
        return not len(self._rest)

    def count_unsent(self) -> int:
        """In bytes. This pulls the chunks that are left."""
        return len(self._rest) + sum(map(len, self._chunks))


def read_chunks(
    descriptor: int,
    chunk_bytes: int,
    pulse: Pulse,
    prompt: bool = False,
    feeder: Feeder | None = None,
) -> Iterator[Bytes]:
    """Read a descriptor to its end: in full chunks, or if `prompt` as it comes.

    Meanwhile the `feeder` takes a step whenever it can.
    """
    chunk, filled = np.empty(chunk_bytes, np.uint8), 0
    napper = _Napper(descriptor)
    while True:
        wanted, written = {descriptor: select.POLLIN}, 0
        if feeder and not feeder.is_done:
            wanted[feeder.descriptor] = select.POLLOUT
        ready = _wait_until(wanted)
        if feeder and feeder.descriptor in ready:
            written = feeder.step()
        if descriptor not in ready:
            napper.moved(written)
            continue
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
        napper.moved(count + written)


def _wait(wanted: dict[int, int], milliseconds: int) -> dict[int, int]:
    """The events of each descriptor that has any. That the other end is closed is always one."""
    poller = select.poll()
    for descriptor, events in wanted.items():
        poller.register(descriptor, events)
    return dict(poller.poll(milliseconds))


def _wait_until(wanted: dict[int, int]) -> dict[int, int]:
    while True:
        trio.from_thread.check_cancelled()
        if ready := _wait(wanted, _CANCEL_CHECK_MS):
            return ready
