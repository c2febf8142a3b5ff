"""A map attempt: split -> mapper -> [sort -> combiner] -> [partitioner] -> sorted runs."""

from bisect import bisect_left
from collections.abc import Generator, Iterable, Iterator, Sequence
from contextlib import closing
from functools import partial

from streaming.formats.readers import read_split
from streaming.formats.stores import is_local
from streaming.job import counters as names
from streaming.job.errors import naming
from streaming.job.events import Statistics
from streaming.programs.classes import Transform
from streaming.programs.program import Program, Sink
from streaming.programs.threads import closing_in_thread, in_thread
from streaming.records.batch import Batch, Lines, Pairs, Types, concatenate, size_of
from streaming.shuffle.ahead import read_ahead
from streaming.shuffle.blocks import Shape
from streaming.shuffle.runs import Run
from streaming.shuffle.sorter import Fold, Sorter
from streaming.tasks.bench import Bench, Producer
from streaming.tasks.reducing import merged_rows, records_for
from streaming.tasks.task import MapTask, Outcome


async def run_map(bench: Bench, task: MapTask) -> Outcome:
    cast, counters = bench.site.cast, bench.counters

    async def mapped(sink: Sink) -> None:
        read = map_input(bench, task)
        local = all(is_local(piece.file.read_from) for piece in task.split.pieces)
        # Waiting for a store takes no core. For a local file, the kernel reads ahead.
        ahead = bench.tuning.threads or not local
        async with closing_in_thread(read_ahead(read) if ahead else read) as batches:
            counted = bench.counting(names.MAP_OUTPUT_RECORDS, sink)
            await bench.run(cast.mapper, _metered(batches, bench), counted)

    produce: Producer = mapped
    if cast.combiner:
        produce = partial(_combined, bench, cast.combiner, produce)
    if cast.partitioner:
        from streaming.tasks.routing import routed

        produce = partial(routed, bench, cast.partitioner, produce)
    outcome = Outcome()
    if cast.reducer is None:
        await bench.write_part(produce)
    else:
        folds: list[tuple[int, int]] = []
        fold = partial(_folded, cast.fold, folds) if cast.fold else None
        runs, types, size = await _sorted(bench, produce, cast.shape, fold)
        outcome = Outcome(runs=runs, types=types, output_bytes=size)
        counters[names.COMBINE_INPUT_RECORDS] += sum(before for before, _ in folds)
        counters[names.COMBINE_OUTPUT_RECORDS] += sum(after for _, after in folds)
    if task.skipped:
        await in_thread(_list_skipped, bench, task)
    records = counters[names.MAP_INPUT_RECORDS], counters[names.MAP_OUTPUT_RECORDS]
    return outcome._replace(statistics=Statistics(task.split.length, *records))


def map_input(bench: Bench, task: MapTask) -> Generator[Batch, None, None]:
    with closing(read_split(task.split, bench.site.plan.input, bench.site.chunk_bytes)) as read:
        yield from without(read, task.skipped) if task.skipped else read


def without(batches: Iterable[Batch], unwanted: Sequence[int]) -> Iterator[Batch]:
    """Leave out the records with these ascending numbers."""
    first = 0
    for batch in batches:
        start, end = 0, first + len(batch)
        for number in unwanted[bisect_left(unwanted, first) : bisect_left(unwanted, end)]:
            if start < number - first:
                yield batch.slice(start, number - first)
            start = number - first + 1
        if start < len(batch):
            yield batch.slice(start, len(batch)) if start else batch
        first = end


def _metered(batches: Iterable[Batch], bench: Bench) -> Iterator[Batch]:
    bench.counters[names.MAP_INPUT_RECORDS] = 0
    for batch in batches:
        bench.counters[names.MAP_INPUT_RECORDS] += len(batch)
        yield batch
        bench.monitor.done_bytes += size_of(batch)


async def _sorted(
    bench: Bench, produce: Producer, shape: Shape, fold: Fold | None = None
) -> tuple[list[Run], Types | None, int]:
    with closing(Sorter(shape, bench.store, fold)) as sorter:
        await produce(sorter.add)
        return await in_thread(sorter.finish), sorter.types, sorter.nbytes


async def _combined(bench: Bench, combiner: Program, produce: Producer, sink: Sink) -> None:
    """One combiner reads all that the task printed, in order and not yet partitioned.

    So how often it runs does not depend on memory, and it may change keys as it likes.
    """
    shape = Shape(comparator=bench.site.plan.comparator, wire=combiner.stdin)
    runs, types, _ = await _sorted(bench, produce, shape)
    bench.counters[names.COMBINE_INPUT_RECORDS] = bench.counters[names.MAP_OUTPUT_RECORDS]
    if runs and types:
        async with closing_in_thread(merged_rows(bench, runs, 0)) as rows:
            source = records_for(combiner, rows, types, bench)
            await bench.run(combiner, source, bench.counting(names.COMBINE_OUTPUT_RECORDS, sink))
        bench.store.drop(runs)


def _folded(fold: Transform, tally: list[tuple[int, int]], block: Lines | Pairs) -> Lines | Pairs:
    folded = concatenate([b if isinstance(b, Lines) else b.pairs() for b in fold([block])])
    tally.append((len(block), len(folded)))
    return folded


def _list_skipped(bench: Bench, task: MapTask) -> None:
    from streaming.formats.locate import locate

    (folder := bench.context.output / "_skipped").mkdir(exist_ok=True)
    with naming(folder), open(folder / f"map-{task.number:05}", "wb") as listing:
        for where, text in locate(task.split, bench.site.plan.input, task.skipped):
            listing.write(b"%s\t%s\n" % (where.encode(errors="surrogateescape"), text))
    bench.counters[names.MAP_SKIPPED_RECORDS] = len(task.skipped)
