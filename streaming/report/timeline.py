"""Lay attempts out in rows, so that the picture's size does not grow with the job's.

Each attempt takes its node's first free row: 0-3 s, 1-2 s and 2-4 s take rows 0, 1 and 1. In a
crowded picture, rows are folded together, and neighbours of one kind become one bar.
"""

import heapq
import math
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from streaming.job.events import AttemptEnded

KINDS = ("map", "reduce", "reused", "killed", "failed")  # the later is drawn on top
CROWD = 500
_MOST_ROWS, _MOST_NODES, _COLUMNS = 48, 24, 200


class Bar(NamedTuple):
    kind: str
    started: float
    ended: float
    first: AttemptEnded
    attempts: int = 1


class Band(NamedTuple):
    label: str
    rows: list[list[Bar]]


def kind_of(attempt: AttemptEnded) -> str:
    return attempt.phase if attempt.state == "succeeded" else attempt.state


def bands(attempts: Sequence[AttemptEnded], seconds: float) -> list[Band]:
    """One for each node, after one for the work of an earlier run."""
    ran = sorted((a for a in attempts if a.state != "reused"), key=lambda a: a.started)
    nodes = Counter(attempt.node for attempt in ran)
    labels = {node: node or "node not known" * (len(nodes) > 1) for node in nodes}
    for node, _ in nodes.most_common()[_MOST_NODES:]:
        labels[node] = "other nodes"
    by_label = defaultdict(list)
    for attempt in ran:
        by_label[labels[attempt.node]].append(attempt)
    result = []
    if reused := [attempt for attempt in attempts if attempt.state == "reused"]:
        result.append(Band("", [[Bar("reused", 0, reused[-1].ended, reused[0], len(reused))]]))
    for label in sorted(by_label):
        rows = _rows(by_label[label], max(1, _MOST_ROWS // len(by_label)))
        if len(ran) > CROWD:
            rows = [list(_joined(row, seconds / _COLUMNS)) for row in rows]
        result.append(Band(label, rows))
    return result


def ticks(seconds: float) -> list[float]:
    """From three to six round times, starting at 0."""
    unit = 10.0 ** math.floor(math.log10(seconds / 6))
    step = next(unit * factor for factor in (1, 2, 5, 10) if unit * factor * 6 >= seconds)
    return [step * number for number in range(6) if step * number < seconds * 0.9]


def _rows(attempts: Sequence[AttemptEnded], most: int) -> list[list[Bar]]:
    rows: defaultdict[int, list[Bar]] = defaultdict(list)
    busy: list[tuple[float, int]] = []
    free: list[int] = []
    for attempt in attempts:
        while busy and busy[0][0] <= attempt.started:
            heapq.heappush(free, heapq.heappop(busy)[1])
        row = heapq.heappop(free) if free else len(busy)
        heapq.heappush(busy, (attempt.ended, row))
        rows[row % most].append(Bar(kind_of(attempt), attempt.started, attempt.ended, attempt))
    return list(rows.values())


def _joined(row: Sequence[Bar], column: float) -> Iterator[Bar]:
    """A bar grows until it is a few columns long, so a straggler still stands out as one."""
    for kind in KINDS:
        bars: list[Bar] = []
        for bar in (bar for bar in row if bar.kind == kind):
            last = bars[-1] if bars else None
            if (
                last
                and bar.started < last.started + 4 * column
                and bar.started < last.ended + column
            ):
                bars[-1] = last._replace(
                    ended=max(last.ended, bar.ended), attempts=last.attempts + 1
                )
            else:
                bars.append(bar)
        yield from bars
