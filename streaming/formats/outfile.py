"""The one place where the bytes of a part reach the disk."""

import errno
import fcntl
import mmap
import os
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, BinaryIO

from streaming.job.errors import naming
from streaming.records.arrays import Bytes, as_bytes

# Blocks of this size or more go straight to the disk, each while the next one fills. Then the
# final sync has little to wait for, and the page cache costs neither time nor memory.
_DIRECT_BYTES = 1 << 20


class Output:
    def __init__(self, file: BinaryIO, block_bytes: int, thread: ThreadPoolExecutor) -> None:
        self._file, self._thread = file, thread
        self._direct = block_bytes >= _DIRECT_BYTES
        # A direct write needs whole sectors, in memory that starts on a page.
        size = block_bytes - block_bytes % _DIRECT_BYTES or block_bytes
        self._block, self._spare = (
            as_bytes(mmap.mmap(-1, size, mmap.MAP_PRIVATE)) for _ in range(2)
        )
        self._filled = 0
        self._writing: Future[None] | None = None

    def write(self, buffer: Any, /) -> None:
        """Write all of a contiguous buffer."""
        data = as_bytes(buffer)
        while count := min(len(data), len(self._block) - self._filled):
            self._block[self._filled : self._filled + count] = data[:count]
            data, self._filled = data[count:], self._filled + count
            if self._filled == len(self._block):
                self._wait()
                self._writing = self._thread.submit(_store, self._file, self._block, self._direct)
                self._block, self._spare, self._filled = self._spare, self._block, 0

    def finish(self) -> None:
        self._wait()
        _store(self._file, self._block[: self._filled], False)
        os.fsync(self._file.fileno())

    def _wait(self) -> None:
        if self._writing:
            self._writing.result()


def _store(file: BinaryIO, data: Bytes, direct: bool) -> None:
    with suppress(OSError, AttributeError):  # not on this file system, or not Linux
        fcntl.fcntl(file, fcntl.F_SETFL, os.O_DIRECT if direct else 0)
    try:
        while len(data):
            data = data[file.write(data.data) :]
    except OSError as error:
        if not direct or error.errno != errno.EINVAL:
            raise
        # A full disk or a size limit can leave part of a sector. A plain write names that cause.
        _store(file, data, False)


@contextmanager
def open_output(path: Path, block_bytes: int) -> Iterator[Output]:
    """Holds up to two blocks. If the `with` ends without an error, all bytes are on the disk."""
    with path.open("wb", buffering=0) as file, ThreadPoolExecutor(1) as thread:
        output = Output(file, block_bytes, thread)
        yield output
        output.finish()


def sync(path: Path) -> None:
    """Make a file's bytes, or a folder's entries, survive a power cut."""
    descriptor = os.open(path, os.O_RDONLY)
    try:
        with naming(path):
            os.fsync(descriptor)
    finally:
        os.close(descriptor)
