"""The one place where the bytes of a part reach the disk."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Protocol

from streaming.job.errors import naming


class Output(Protocol):
    def write(self, buffer: Any, /) -> object:
        """Write all of a contiguous buffer."""


@contextmanager
def open_output(path: Path) -> Iterator[Output]:
    """If the block ends without an error, the file's bytes are on the disk."""
    with path.open("wb") as file:
        yield file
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
