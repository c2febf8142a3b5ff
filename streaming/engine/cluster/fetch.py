"""Both ends of the shuffle between nodes.

A reducer asks each node for its partition of all the maps that ran there, and is answered in
pieces of a bounded size. It appends them to one file, where each run's pages are a run again:

    node A holds   map 0: [a0 a1] [a2]     map 2: [c0]
    its pieces     a0 a1 a2 | c0           two fetches, whatever the number of maps
    the merge      [a0 a1] [a2], map 1 of node B, [c0]      in input order, as on one machine

A request names attempts and never files, so a node can give out nothing but the job's runs.
"""

from collections import Counter, defaultdict
from collections.abc import Awaitable, Callable, Iterator, Mapping, Sequence
from itertools import groupby
from pathlib import Path
from typing import NamedTuple, TypeAlias

import numpy as np
import pyarrow as pa

from streaming.job.counters import Counters
from streaming.job.errors import naming
from streaming.programs.threads import in_thread
from streaming.records.arrays import offsets_for
from streaming.shuffle.rows import Rows
from streaming.shuffle.runs import DiskRun, Tuning
from streaming.tasks.task import HeldRuns

FETCHES = ("Shuffle", "Fetches")
FETCHED_BYTES = ("Shuffle", "Fetched bytes")

# Large enough that a call's millisecond does not count, and small beside Ray's object store.
MAX_PIECE_BYTES = 4 << 20

Shelf: TypeAlias = Mapping[str, Sequence[DiskRun]]
"""The runs of map attempts, by their ids."""


class Request(NamedTuple):
    attempt_ids: Sequence[str]
    partition: int
    run: int = 0  # where to start in the first attempt's output
    page: int = 0


class Page(NamedTuple):
    attempt_id: str
    run: int
    has_sort_keys: bool
    size: int


class Piece(NamedTuple):
    data: bytes  # the pages, end to end
    pages: Sequence[Page]
    rest: Request | None


def serve(shelf: Shelf, request: Request, tuning: Tuning) -> Piece:
    """Pages are cut down to the partition: with many reducers, most of a page is for others."""
    room = min(MAX_PIECE_BYTES, tuning.block_bytes)
    buffers: list[pa.Buffer] = []
    pages: list[Page] = []
    for position, run, page, rows in _pages_from(shelf, request, tuning):
        if room <= 0:
            rest = Request(request.attempt_ids[position:], request.partition, run, page)
            return Piece(b"".join(buffers), pages, rest)
        data = rows.serialize()
        buffers.append(data := tuning.codec.compress(data) if tuning.codec else data)
        pages.append(
            Page(request.attempt_ids[position], run, rows.sort_keys is not None, len(data))
        )
        room -= len(data)
    return Piece(b"".join(buffers), pages, None)


def _pages_from(
    shelf: Shelf, request: Request, tuning: Tuning
) -> Iterator[tuple[int, int, int, Rows]]:
    attempt_ids, partition, first_run, first_page = request
    for position, attempt_id in enumerate(attempt_ids):
        for number, whole in enumerate(shelf[attempt_id][first_run:], first_run):
            run = whole.of_partition(partition)
            left = run._replace(
                offsets=run.offsets[first_page:],
                first_partitions=run.first_partitions[first_page:],
                last_partitions=run.last_partitions[first_page:],
            )
            for page, rows in enumerate(left.pages(partition, tuning), first_page):
                yield position, number, page, rows
            first_page = 0
        first_run = 0


async def fetch(
    held: Sequence[HeldRuns],
    partition: int,
    own: Shelf,
    ask: Callable[[str, Request], Awaitable[Piece]],
    path: Path,
) -> tuple[list[DiskRun], Counters]:
    """The partition's runs in input order. Those not in `own` are copied to the file `path`."""
    runs: dict[str, list[DiskRun]] = defaultdict(list)
    wanted: dict[str, list[str]] = defaultdict(list)
    for node, attempt_id in held:
        if attempt_id in own:
            runs[attempt_id] = [run.of_partition(partition) for run in own[attempt_id]]
        else:
            wanted[node].append(attempt_id)
    nodes = list(wanted)
    first = partition % max(1, len(nodes))  # so that reducers do not all ask the same node at once
    counters: Counters = Counter()
    with naming(path), open(path, "wb") as file:
        for node in nodes[first:] + nodes[:first]:
            start = file.tell()
            pages: list[Page] = []
            request: Request | None = Request(wanted[node], partition)
            while request:
                data, more, request = await ask(node, request)
                await in_thread(file.write, data)
                pages += more
                counters.update({FETCHES: 1, FETCHED_BYTES: len(data)})
            for attempt_id, run in _as_runs(pages, partition, str(path), start):
                runs[attempt_id].append(run)
    return [run for _, attempt_id in held for run in runs[attempt_id] if run.nbytes], counters


def _as_runs(
    pages: Sequence[Page], partition: int, path: str, start: int
) -> Iterator[tuple[str, DiskRun]]:
    offsets = offsets_for(np.array([page.size for page in pages], np.int64)) + start
    partitions, first = np.full(len(pages), partition, np.int32), 0
    for (attempt_id, _, has_sort_keys), group in groupby(pages, key=lambda page: page[:3]):
        end = first + len(list(group))
        owners = partitions[first:end]
        yield attempt_id, DiskRun(path, has_sort_keys, offsets[first : end + 1], owners, owners)
        first = end
