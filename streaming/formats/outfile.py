"""The one place where the bytes of a part reach the disk."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Protocol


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
