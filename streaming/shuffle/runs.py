"""Runs: rows sorted by partition and key, read a page at a time.

On disk a run is its pages end to end, each one Arrow IPC message, perhaps compressed. The index
stays in memory, at 16 bytes a page. A file is open only while a page is read, so the limit on
open files puts no limit on a merge.
"""

import os
import threading
from collections.abc import Callable, Iterable, Iterator
from typing import Any, NamedTuple, TypeAlias

import numpy as np
import pyarrow as pa

from streaming.job.errors import StorageError, naming
from streaming.records.arrays import Ints, offsets_for
from streaming.shuffle.rows import Facts, Rows, deserialize

# So much is sorted within a core's cache.
CACHED_BYTES = 2 << 20


class PageCodec(NamedTuple):
    compress: Callable[[Any], Any]
    decompress: Callable[[Any], Any]


class Tuning(NamedTuple):
    """Sizes that change the time and memory that a shuffle takes, and never its result."""

    block_bytes: int  # map output sorted at once, at most
    window_bytes: int  # rows merged at once
    page_bytes: int  # rows read from a run at once
    fan_in: int  # runs merged at once
    threads: int = 1  # spare cores, which work ahead of the thread that asks for their results
    codec: PageCodec | None = None
    repetitive_block_bytes: int = 0  # in place of `block_bytes` where records repeat, if larger


class MemoryRun(NamedTuple):
    rows: Rows

    @property
    def nbytes(self) -> int:
        return self.rows.nbytes

    def share(self, partition: int | None) -> Rows:
        return self.rows if partition is None else self.rows.of_partition(partition)

    def pages(self, partition: int | None, tuning: Tuning) -> Iterator[Rows]:
        return self.share(partition).pages(tuning.page_bytes)


class DiskRun(NamedTuple):
    path: str
    has_sort_keys: bool
    offsets: Ints  # where each page starts, and then where the last ends
    first_partitions: Facts  # of each page
    last_partitions: Facts

    @property
    def nbytes(self) -> int:
        return int(self.offsets[-1] - self.offsets[0])

    def of_partition(self, partition: int) -> "DiskRun":
        """Only the pages that may hold rows of `partition`."""
        start = int(self.last_partitions.searchsorted(np.int32(partition), side="left"))
        stop = int(self.first_partitions.searchsorted(np.int32(partition), side="right"))
        return self._replace(
            offsets=self.offsets[start : stop + 1],
            first_partitions=self.first_partitions[start:stop],
            last_partitions=self.last_partitions[start:stop],
        )

    def pages(self, partition: int | None, tuning: Tuning) -> Iterator[Rows]:
        offsets = (self if partition is None else self.of_partition(partition)).offsets
        for page in range(len(offsets) - 1):
            data = _read(self.path, int(offsets[page]), int(offsets[page + 1]))
            if tuning.codec:
                data = pa.py_buffer(tuning.codec.decompress(data))
            rows = deserialize(data, self.has_sort_keys)
            if rows := rows if partition is None else rows.of_partition(partition):
                yield rows


Run: TypeAlias = MemoryRun | DiskRun


def _read(path: str, start: int, end: int) -> pa.Buffer:
    buffer = pa.allocate_buffer(end - start)
    descriptor = os.open(path, os.O_RDONLY)
    try:
        while start < end:  # one read gives 2 GiB at most
            count = os.preadv(descriptor, [memoryview(buffer)[start - end :]], start)
            if not count:
                raise StorageError(f"scratch file {path} was cut short while the job ran")
            start += count
    finally:
        os.close(descriptor)
    return buffer


def write_run(path: str, pieces: Iterable[Rows], tuning: Tuning) -> DiskRun:
    """`pieces` must be sorted, taken end to end."""
    sizes, firsts, lasts, has_sort_keys = [], [], [], False
    with naming(path), open(path, "wb") as file:
        for rows in pieces:
            # Widened here at one go, the pages need not each be as they are serialized.
            for page in rows.widened().pages(tuning.page_bytes):
                data = page.serialize()
                sizes.append(file.write(tuning.codec.compress(data) if tuning.codec else data))
                firsts.append(page.partitions[0])
                lasts.append(page.partitions[-1])
                has_sort_keys = page.sort_keys is not None
    offsets = offsets_for(np.array(sizes, np.int64))
    return DiskRun(
        path, has_sort_keys, offsets, np.array(firsts, np.int32), np.array(lasts, np.int32)
    )


class Budget:
    """The bytes that finished runs may hold in memory, shared by all tasks."""

    def __init__(self, nbytes: int) -> None:
        self.free, self.runs = nbytes, 0
        self._lock = threading.RLock()  # garbage collection may release while this thread takes

    def take(self, nbytes: int) -> bool:
        with self._lock:
            if nbytes > self.free:
                return False
            self.free -= nbytes
            self.runs += 1
            return True

    def release(self, nbytes: int) -> None:
        with self._lock:
            self.free += nbytes
            self.runs -= 1
