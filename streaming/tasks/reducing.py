"""A reduce attempt: runs -> merge -> reducer -> part file."""

from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from contextlib import closing
from itertools import chain

import trio

from streaming.job import counters as names
from streaming.job.events import Statistics
from streaming.programs.program import Program, Sink
from streaming.programs.threads import closing_in_thread, in_thread
from streaming.records.arrays import Bytes
from streaming.records.batch import Batch, Types, no_pairs
from streaming.shuffle import feed
from streaming.shuffle.ahead import read_ahead
from streaming.shuffle.merge import merge, narrow
from streaming.shuffle.rows import Rows
from streaming.shuffle.runs import Run
from streaming.shuffle.windows import Window
from streaming.tasks.bench import Bench
from streaming.tasks.task import Outcome, ReduceTask


async def run_reduce(bench: Bench, task: ReduceTask, reducer: Program) -> Outcome:
    census = feed.Census()
    totals: deque[int] = deque()  # of bytes, after each window that is merged and not yet fed

    def count(window: Window) -> None:
        census.add(window)
        totals.append(census.nbytes)

    def metered(merged: Iterable[Rows]) -> Iterator[Rows]:
        for rows in merged:
            yield rows
            bench.monitor.done_bytes = totals.popleft()

    async def reduced(sink: Sink) -> None:
        sink = bench.counting(names.REDUCE_OUTPUT_RECORDS, sink)
        async with closing_in_thread(merged_rows(bench, task.runs, task.number, count)) as merged:
            if first := await in_thread(next, merged, None):
                rows, first = metered(chain(iter([first]), merged)), None
                await bench.run(reducer, records_for(reducer, rows, task.types, bench), sink)
            else:
                # As in Hadoop, a reducer with no input must succeed, and all it prints is dropped.
                nothing = records_for(reducer, (), task.types, bench)
                await bench.run(reducer, nothing, lambda batch: sink(batch.slice(0, 0)))
                bench.context.log.counters.clear()

    await bench.write_part(reduced)
    bench.store.drop_all()
    bench.counters[names.REDUCE_INPUT_RECORDS] = census.records
    bench.counters[names.REDUCE_INPUT_GROUPS] = census.groups
    written = bench.counters[names.REDUCE_OUTPUT_RECORDS]
    statistics = Statistics(census.nbytes, census.records, written, heavy_keys=census.heavy_keys())
    return Outcome(statistics=statistics)


def merged_rows(
    bench: Bench,
    runs: Sequence[Run],
    partition: int,
    inspect: Callable[[Window], None] = lambda window: None,
) -> Generator[Rows, None, None]:
    """To be pulled in a trio worker thread. `inspect` may run in another, ahead of that."""
    few = narrow(runs, partition, bench.store, trio.from_thread.check_cancelled)
    spare = bench.tuning.threads
    # With one spare core, the thread that reads ahead also sorts. With more, it hands that on.
    tuning = bench.tuning._replace(threads=spare if spare > 1 else 0)

    def inspected() -> Generator[Rows, None, None]:
        with closing(merge(few, partition, tuning)) as windows:
            for window in windows:
                inspect(window)
                yield window.rows

    yield from read_ahead(inspected()) if spare else inspected()


def records_for(
    program: Program, merged: Iterable[Rows], types: Types, bench: Bench
) -> Iterator[Batch | Bytes]:
    if program.stdin is None:
        yield no_pairs(*types)
    for rows in merged:
        if program.stdin is None:
            yield from feed.as_pairs(rows, types, bench.tuning.window_bytes)
        else:
            yield from feed.as_bytes(rows, bench.site.chunk_bytes)
