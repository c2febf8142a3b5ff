"""Fill in the template. It escapes all text; the user's must also go through the mask."""

import heapq
import os
import textwrap
from collections import Counter
from collections.abc import Sequence
from itertools import islice
from typing import Literal, NamedTuple

import jinja2

from streaming.job import counters
from streaming.job.events import AttemptEnded, Event, JobEnded, JobStarted, Notice
from streaming.job.job import Job
from streaming.job.sizes import counted, format_size
from streaming.job.version import VERSION
from streaming.report import figures, timeline
from streaming.report.masking import Mask, secrets_of

_MOST_COUNTERS, _SLOWEST = 300, 5
_OUR_COUNTERS = {name for name in vars(counters).values() if isinstance(name, tuple)}


class Verdict(NamedTuple):
    word: Literal["succeeded", "failed", "refused", "cancelled"]
    message: str = ""


def _duration(seconds: float) -> str:
    if seconds < 0.9995:
        return f"{seconds * 1000:.0f} ms"
    if seconds < 120:
        return f"{seconds:.1f} s"
    minutes, rest = divmod(round(seconds), 60)
    return f"{minutes} min {rest} s" if minutes < 60 else f"{minutes // 60} h {minutes % 60} min"


_ENVIRONMENT = jinja2.Environment(
    loader=jinja2.PackageLoader("streaming.report", "templates"),
    autoescape=True,
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
_ENVIRONMENT.filters |= {
    "size": format_size,
    "duration": _duration,
    "number": "{:,}".format,
    "counted": counted,
    "percent": lambda part, whole, digits=2: f"{100 * part / (whole or 1):.{digits}f}%",
}
# Compiled before the job starts, because a job that is stopped by a signal has little time.
_TEMPLATE = _ENVIRONMENT.get_template("page.html")


def render(job: Job, events: Sequence[Event], verdict: Verdict, on_cluster: bool = False) -> str:
    attempts = [event for event in events if isinstance(event, AttemptEnded)]
    started = next((event for event in events if isinstance(event, JobStarted)), None)
    ended = next((e for e in events if isinstance(e, JobEnded)), JobEnded(0, 0, Counter(), None))
    seconds, commands = max(ended.seconds, 0.001), _commands(job)
    mask = Mask(secrets_of(job, on_cluster), commands.values())
    ran = [attempt for attempt in attempts if attempt.state != "reused"]
    kinds = Counter(map(timeline.kind_of, attempts))
    inputs = [job.input] if isinstance(job.input, str | os.PathLike) else job.input
    return _TEMPLATE.render(
        version=VERSION,
        mask=mask,
        verdict=verdict,
        started=started,
        seconds=seconds,
        on_cluster=on_cluster,
        commands=commands,
        inputs=", ".join(os.fspath(path) for path in inputs),
        output=os.fspath(job.output),
        variables=", ".join(job.env),
        notices=list(dict.fromkeys(event.text for event in events if isinstance(event, Notice))),
        kinds={kind: kinds[kind] for kind in timeline.KINDS if kinds[kind]},
        bands=timeline.bands(attempts, seconds),
        ticks=timeline.ticks(seconds),
        crowded=len(ran) > timeline.CROWD,
        slowest=heapq.nlargest(_SLOWEST, ran, key=lambda a: a.ended - a.started),
        own_cpu=ended.own_cpu,
        maps=figures.work(attempts, "map"),
        reduces=figures.work(attempts, "reduce"),
        partitions=started and figures.partitions(attempts, started.reduces),
        keys=figures.heaviest_keys(attempts),
        troubles=[(t, _is_told(t.example, verdict)) for t in figures.troubles(attempts)],
        counters=_counters(ended.counters, mask),
        more_counters=max(0, len(ended.counters) - _MOST_COUNTERS),
    )


def _commands(job: Job) -> dict[str, str]:
    roles = {
        "Pipes program": job.pipes,
        "Mapper": job.mapper,
        "Combiner": job.combiner,
        "Partitioner": job.partitioner,
        "Reducer": job.reducer,
    }
    return {role: os.fspath(command) for role, command in roles.items() if command}


def _is_told(attempt: AttemptEnded, verdict: Verdict) -> bool:
    """Does the job's own error already quote this attempt's stderr?"""
    return textwrap.indent(attempt.stderr_tail, "    ", lambda line: True) in verdict.message


def _counters(counted: counters.Counters, mask: Mask) -> list[tuple[str, list[tuple[str, int]]]]:
    groups, room = [], _MOST_COUNTERS
    for group, amounts in counters.grouped(counted).items():
        rows = [
            (name if (group, name) in _OUR_COUNTERS else mask.text(name, 200), amount)
            for name, amount in islice(amounts.items(), room)
        ]
        groups.append((group if group == counters.FRAMEWORK else mask.text(group, 200), rows))
        if not (room := room - len(rows)):
            break
    return groups
