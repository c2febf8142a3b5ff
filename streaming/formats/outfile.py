"""The one place where the bytes of a part reach the disk."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, BinaryIO

from streaming.job.errors import naming

# A large part goes to the disk while it is being written, and leaves the page cache. Then the
# final sync has little to wait for, and the same few pages of memory serve for the whole file.
_WRITE_BEHIND_BYTES = 8 << 20


class Output:
    def __init__(self, file: BinaryIO) -> None:
        self._file, self._waiting = file, 0

    def write(self, buffer: Any, /) -> None:
        """Write all of a contiguous buffer."""
        self._waiting += self._file.write(buffer)
        if self._waiting >= _WRITE_BEHIND_BYTES and hasattr(os, "posix_fadvise"):
            self._waiting = 0
            os.posix_fadvise(self._file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)


@contextmanager
def open_output(path: Path) -> Iterator[Output]:
    """If the block ends without an error, the file's bytes are on the disk."""
    with path.open("wb") as file:
        yield Output(file)
        file.flush()
        os.fsync(file.fileno())


def sync(path: Path) -> None:
    """Make a file's bytes, or a folder's entries, survive a power cut."""
    descriptor = os.open(path, os.O_RDONLY)
    try:
        with naming(path):
            os.fsync(descriptor)
    finally:
        os.close(descriptor)
