"""The map side: collect batches into blocks, and sort each block into a run."""

from collections.abc import Callable
from typing import TypeAlias

from streaming.job.errors import DataError
from streaming.records.batch import (
    Batch,
    Lines,
    Pairs,
    Types,
    concatenate,
    size_of,
    types_of,
    weight,
)
from streaming.shuffle.ahead import Ahead
from streaming.shuffle.blocks import Shape, sort_block
from streaming.shuffle.runs import CACHED_BYTES, Run
from streaming.shuffle.store import RunStore

Fold: TypeAlias = Callable[[Lines | Pairs], Lines | Pairs]
"""Shrinks a block before it is sorted, keeping its types. Several may run at once."""

_RUNS_PER_DOUBLING = 64
# With less of a run for each reducer, runs would first have to be merged.
_BYTES_PER_PARTITION = 64 << 10


class Sorter:
    """Call `add` any number of times, then `finish`; and `close` in any case."""

    def __init__(self, shape: Shape, store: RunStore, fold: Fold | None = None) -> None:
        self.records = self.nbytes = 0
        self.types: Types | None = None
        self._shape, self._store, self._fold = shape, store, fold
        self._ahead: Ahead[Run] = Ahead(store.tuning.threads)
        self._runs: list[Run] = []
        self._batches: list[Lines | Pairs] = []
        self._may_repeat = True  # a guess about the next block's keys, from the last one's
        self._weight, self._block_bytes = 0, self._cached_block_bytes()

    def add(self, batch: Batch) -> None:
        batch = batch if isinstance(batch, Lines) else batch.pairs()
        if not self.records:
            self.types = types_of(batch)
        if not len(batch):
            return
        require_same_types(self.types, types_of(batch))
        self.records += len(batch)
        self.nbytes += size_of(batch)
        self._batches.append(batch)
        self._weight += weight(batch)
        if self._weight >= self._block_bytes:
            self._runs += self._ahead.start(self._take_block())

    def finish(self) -> list[Run]:
        """The runs, in the order of their records' arrival."""
        runs, self._runs = self._runs, []
        return runs + self._ahead.finish(self._take_block() if self._batches else None)

    def close(self) -> None:
        self._ahead.close()
        self._runs, self._batches = [], []

    def _take_block(self) -> Callable[[], Run]:
        batches, self._batches, self._weight = self._batches, [], 0

        def sort() -> Run:
            block = concatenate(batches)
            batches.clear()
            tuning, size = self._store.tuning, size_of(block)
            if self._fold:
                block = self._fold(block)
            rows, repeat = sort_block(block, self._shape, tuning.page_bytes, self._may_repeat)
            del block
            run = self._store.keep(rows)
            self._may_repeat = repeat
            if 2 * rows.payloads.total_values_length < size:
                self._block_bytes = max(tuning.block_bytes, tuning.repetitive_block_bytes)
            elif repeat or self._fold:  # a larger block may shrink, though this one did not
                self._block_bytes = tuning.block_bytes
            else:
                self._block_bytes = self._cached_block_bytes()
            return run

        return sort

    def _cached_block_bytes(self) -> int:
        """Distinct keys sort fastest in a block that fits the cache.

        But each run adds to the work of merging, most of all on disk. So blocks grow as runs pile
        up, and are largest once memory is full.
        """
        budget, most = self._store.budget, self._store.tuning.block_bytes
        if budget.free < most:
            return most
        grown = CACHED_BYTES << budget.runs // _RUNS_PER_DOUBLING
        return min(most, max(grown, self._shape.partitions * _BYTES_PER_PARTITION))


def require_same_types(first: Types | None, other: Types | None) -> None:
    if first and other and first != other:
        raise DataError(
            f"map output has two kinds of records, {' with '.join(first)} and "
            f"{' with '.join(other)}; one job can sort only one kind"
        )
