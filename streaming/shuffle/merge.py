"""Merge runs a window at a time, with the same sort that made them.

Runs in memory are cut into windows whole. Otherwise pages are read from whichever run is furthest
behind. Nothing unread can precede that run's last key, the bound, so every row up to it is final:

    run 0   [a c f] [g ..        the bound is d, of run 1
    run 1   [b d] [e ..          a b c d are final, and f waits

The bound is a key together with its run's number. So ties come out in the order of the runs, and
a key larger than memory is cut across windows like any other stretch of rows.
"""

import heapq
from bisect import bisect_left, bisect_right
from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import closing
from functools import partial
from typing import TypeAlias

from streaming.shuffle.ahead import Ahead
from streaming.shuffle.rows import Rows, concatenate
from streaming.shuffle.runs import DiskRun, MemoryRun, Run, Tuning
from streaming.shuffle.store import RunStore
from streaming.shuffle.windows import Draft, Window, drafts, place_fences, sort_window

_Position: TypeAlias = tuple[int, bytes]  # partition and sort key


def merge(
    runs: Sequence[Run], partition: int | None, tuning: Tuning, final: bool = True
) -> Generator[Window, None, None]:
    """The rows of one partition, or of all, in order. No window is empty.

    May hold a page of every run: call `narrow` first if there may be more than `tuning.fan_in`.
    Rows that are `final` come without their sort keys.
    """
    with closing(Ahead[Window](tuning.threads)) as ahead:
        for draft, is_last in _drafts(runs, partition, tuning):
            work = partial(sort_window, draft, partition is None, final)
            yield from ahead.finish(work) if is_last else ahead.start(work)
        yield from ahead.finish(None)


def _drafts(
    runs: Sequence[Run], partition: int | None, tuning: Tuning
) -> Iterator[tuple[Draft, bool]]:
    """Each with whether it is known to be the last."""
    in_memory = [run.share(partition) for run in runs if isinstance(run, MemoryRun)]
    if len(in_memory) == len(runs) and (pieces := [rows for rows in in_memory if rows]):
        fences = place_fences(pieces, tuning.window_bytes)
        # They get the room that pages would. It is too little only if keys are very long.
        if fences.nbytes <= tuning.fan_in * tuning.page_bytes:
            yield from ((draft, draft.end is None) for draft in drafts(fences))
            return
    for pieces, is_last in _final_rows([run.pages(partition, tuning) for run in runs], tuning):
        # Runs tend to end together, which makes every held page final at once.
        for draft in drafts(place_fences(pieces, tuning.window_bytes)):
            yield draft, is_last and draft.end is None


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


def _final_rows(
    sources: Sequence[Iterator[Rows]], tuning: Tuning
) -> Iterator[tuple[list[Rows], bool]]:
    """About a window's worth at a time, in the order of the runs, and whether it is the last."""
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
            # reach past the bound.
            held[number] = []
            if pages and behind:
                before, held[number] = _cut(pages.pop(), number, *behind[0])
                pages += before
            pieces += pages
            pages.clear()
        if pieces:
            yield pieces, not behind


def _cut(
    page: Rows, number: int, bound: _Position, bound_number: int
) -> tuple[list[Rows], list[Rows]]:
    """The rows up to the bound and those after it, each as one piece or none."""
    position = page.positions()
    if (position(0), number) > (bound, bound_number):
        return [], [page]
    search = bisect_right if number <= bound_number else bisect_left
    cut = search(range(len(page)), bound, key=position)
    return (
        ([page], []) if cut == len(page) else ([page.slice(0, cut)], [page.slice(cut, len(page))])
    )
