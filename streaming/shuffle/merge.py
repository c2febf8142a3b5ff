"""Merge runs a window at a time, with the same sort that made them.

Pages are read from whichever run is furthest behind. Once a window's worth is in hand, nothing
unread can precede that run's last key, the pivot, so every row up to it is final:

    run 0   [a c f] [g ..        the pivot is d, of run 1
    run 1   [b d] [e ..          the window is a b c d, and f waits for the next

The pivot is a key together with its run's number. So ties come out in the order of the runs, and
a key larger than memory is cut across windows like any other stretch of rows.
"""

import heapq
from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing
from functools import partial
from typing import NamedTuple, TypeAlias

import numpy as np

from streaming.records import arrays
from streaming.records.arrays import Mask
from streaming.shuffle.ahead import Ahead
from streaming.shuffle.order import stable_order
from streaming.shuffle.rows import Rows, concatenate
from streaming.shuffle.runs import DiskRun, MemoryRun, Run, Tuning
from streaming.shuffle.store import RunStore

_Position: TypeAlias = tuple[int, bytes]  # partition and sort key


class Window(NamedTuple):
    rows: Rows
    firsts: Mask  # True for the first row, and where the key differs from the row before


def merge(
    runs: Sequence[Run], partition: int | None, tuning: Tuning, final: bool = True
) -> Iterator[Window]:
    """The rows of one partition, or of all, in order. No window is empty.

    Holds a page of every run: call `narrow` first if there may be more than `tuning.fan_in`.
    Rows that are `final` come without their sort keys.
    """
    with closing(Ahead[Window](tuning.threads)) as ahead:
        for pieces, is_last in _cut_windows([run.pages(partition, tuning) for run in runs], tuning):
            work = partial(_sort, pieces, final)
            yield from ahead.finish(work) if is_last else ahead.start(work)
        yield from ahead.finish(None)


def narrow(
    runs: Sequence[Run], partition: int | None, store: RunStore, check: Callable[[], None]
) -> list[Run]:
    """Merge in passes until no more than `fan_in` runs are left. `check` may raise to stop it."""
    runs, fan_in = list(runs), safe_fan_in(runs, store.tuning)
    while len(runs) > fan_in:
        runs = [
            merge_to_run(group, partition, store, check)
            for group in merge_groups(runs, fan_in, fan_in)
        ]
    return runs


def safe_fan_in(runs: Sequence[Run], tuning: Tuning) -> int:
    """Fewer at once if records are so long that pages are far larger than they should be."""
    pages = [
        run.nbytes // len(run.first_partitions)
        for run in runs
        if isinstance(run, DiskRun) and run.nbytes
    ]
    usual = max(1, sum(pages) // max(1, len(pages)))
    return max(2, min(tuning.fan_in, 2 * tuning.fan_in * tuning.page_bytes // usual))


def merge_groups(runs: Sequence[Run], wanted: int, fan_in: int) -> Iterator[Sequence[Run]]:
    """One pass towards `wanted` runs that merges no more of them than it must.

    Only neighbours are merged, which keeps ties in order.
    """
    start, surplus = 0, len(runs) - wanted
    while start < len(runs):
        size = min(fan_in, surplus + 1)
        yield runs[start : start + size]
        start, surplus = start + size, surplus - (size - 1)


def merge_to_run(
    runs: Sequence[Run], partition: int | None, store: RunStore, check: Callable[[], None]
) -> Run:
    if len(runs) == 1:
        return runs[0]

    def merged() -> Iterator[Rows]:
        for window in merge(runs, partition, store.tuning, final=False):
            check()
            yield window.rows

    in_memory = all(isinstance(run, MemoryRun) for run in runs)
    small = in_memory and sum(run.nbytes for run in runs) <= store.tuning.window_bytes
    if small and (pieces := list(merged())):
        run = store.keep(concatenate(pieces))
    else:
        run = store.spill(merged())
    store.drop(runs)
    return run


def _cut_windows(
    sources: Sequence[Iterator[Rows]], tuning: Tuning
) -> Iterator[tuple[list[Rows], bool]]:
    """Each window's pieces in the order of the runs, and whether it is known to be the last."""
    held: list[list[Rows]] = [[] for _ in sources]
    behind = [((-1, b""), number) for number in range(len(sources))]  # a heap of unfinished runs
    while behind:
        loaded = 0
        while behind and (loaded < tuning.window_bytes or behind[0][0][0] < 0):
            number = behind[0][1]
            if page := next(sources[number], None):
                held[number].append(page)
                loaded += page.nbytes
                heapq.heapreplace(behind, (page.positions()(len(page) - 1), number))
            else:
                heapq.heappop(behind)
        pieces: list[Rows] = []
        for number, pages in enumerate(held):
            # A run was read on only while it was furthest behind, so only its last page can
            # reach past the pivot.
            held[number] = []
            if pages and behind:
                before, held[number] = _cut(pages.pop(), number, *behind[0])
                pages += before
            pieces += pages
            pages.clear()
        windows = _halved(pieces, tuning.window_bytes)
        del pieces
        while windows:
            yield windows.pop(0), not (behind or windows)


def _halved(pieces: list[Rows], window_bytes: int) -> list[list[Rows]]:
    """Runs tend to end together, which makes every held page final at once. Spread that out."""
    if not pieces:
        return []
    if sum(piece.nbytes for piece in pieces) > window_bytes * 3 // 2:
        middles = sorted((p.positions()((len(p) - 1) // 2), n) for n, p in enumerate(pieces))
        cuts = [_cut(piece, n, *middles[(len(middles) - 1) // 2]) for n, piece in enumerate(pieces)]
        halves = [[piece for cut in cuts for piece in cut[side]] for side in (0, 1)]
        if all(halves):
            return [window for half in halves for window in _halved(half, window_bytes)]
    return [pieces]


def _cut(
    page: Rows, number: int, pivot: _Position, pivot_number: int
) -> tuple[list[Rows], list[Rows]]:
    """The rows up to the pivot and those after it, each as one piece or none."""
    position = page.positions()
    if (position(0), number) > (pivot, pivot_number):
        return [], [page]
    search = bisect_right if number <= pivot_number else bisect_left
    cut = search(range(len(page)), pivot, key=position)
    return (
        ([page], []) if cut == len(page) else ([page.slice(0, cut)], [page.slice(cut, len(page))])
    )


def _sort(pieces: list[Rows], final: bool) -> Window:
    rows = concatenate(pieces)
    # Each piece is sorted, so its ends tell.
    mixed = len({piece.partitions.item(end) for piece in pieces for end in (0, -1)}) > 1
    pieces.clear()
    order, firsts = stable_order(rows.order_keys, rows.partitions if mixed else None)
    if not final or rows.sort_keys is None:
        return Window(rows.take(order), firsts)
    rows = Rows(rows.facts, rows.payloads, None).take(order)
    tied, keys = np.flatnonzero(~firsts), rows.keys  # different keys can tie
    if len(tied):
        firsts[tied] = arrays.differ(keys.pick(tied).gather(), keys.pick(tied - 1).gather())
    return Window(rows, firsts)
