"""After a task's last attempt: name the record or the key that it fails on."""

import math
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from contextlib import closing
from functools import partial
from typing import TypeVar

import trio

from streaming.formats.locate import locate
from streaming.job.errors import ProgramError, StreamingError, excerpt
from streaming.programs.executable import Executable
from streaming.programs.program import Program
from streaming.programs.threads import closing_in_thread, in_thread
from streaming.records.arrays import Bytes
from streaming.records.batch import Batch
from streaming.shuffle.rows import Rows
from streaming.tasks.bench import Bench, open_bench
from streaming.tasks.debug_script import run_debug_script
from streaming.tasks.mapping import map_input
from streaming.tasks.narrowing import Culprit, Fails, Verdict, first_bad, is_to_blame, later_bad
from streaming.tasks.reducing import merged_rows, records_for
from streaming.tasks.reproduction import shell_command
from streaming.tasks.task import Failure, MapTask, Monitor, ReduceTask

B = TypeVar("B", Batch, Rows)

# The search takes some 30 short reruns and four long ones.
_BASE_SECONDS, _MAX_SECONDS, _ATTEMPTS_WORTH = 20, 120, 6


async def investigate(bench: Bench, failure: Failure, seconds: float) -> Failure:
    """`failure` with what reruns and the debug script show. `seconds` is what the attempt took."""
    task, plan, cast, program = bench.attempt.task, bench.site.plan, bench.site.cast, bench.culprit
    policy = plan.map_policy if isinstance(task, MapTask) else plan.reduce_policy
    if (
        policy.attempts > 1
        and isinstance(program, Executable)
        and program in (cast.mapper, cast.reducer)
    ):
        limit = min(_MAX_SECONDS, _BASE_SECONDS + _ATTEMPTS_WORTH * seconds)
        if isinstance(task, MapTask) and bench.attempt.may_skip:
            limit = math.inf  # the job depends on the answer
        found = Failure("", findings=(f"No bad record was found in {limit:.0f} s of reruns.",))
        if seconds >= limit:
            found = Failure("", findings=("It takes too long to search for a bad record.",))
        with trio.move_on_after(limit if seconds < limit else 0):
            try:
                if isinstance(task, MapTask):
                    found = await _find_record(bench, task, program)
                else:
                    found = await _find_key(bench, task, program)
            except (StreamingError, OSError) as error:
                found = Failure("", findings=(f"The search for a bad record failed: {error}",))
        failure = failure._replace(
            findings=found.findings + failure.findings, bad_records=found.bad_records
        )
    if policy.debug_script and not 0 < len(failure.bad_records) <= bench.attempt.may_skip:
        said = await run_debug_script(bench, policy.debug_script, failure.summary)
        failure = failure._replace(findings=failure.findings + said)
    return failure


async def _find_record(bench: Bench, task: MapTask, mapper: Executable) -> Failure:
    def records(on: Bench, ranges: Sequence[range]) -> Generator[Batch, None, None]:
        with closing(map_input(on, task)) as batches:
            yield from _within(batches, ranges)

    fails = partial(_fails, bench, mapper, records)
    count = await in_thread(_count, map_input(bench, task))
    culprit = await first_bad(fails, count)
    if isinstance(culprit, Verdict):
        return _inconclusive(culprit)
    bad = [culprit.record]
    blamed = await is_to_blame(fails, culprit, count)
    if may_skip := blamed and bench.attempt.may_skip:
        bad += await later_bad(fails, culprit, count, may_skip)
        if len(bad) > may_skip:
            culprit = Culprit(bad[-1], culprit.alone)
    numbers = tuple(_number_in_split(record, task.skipped) for record in bad)
    (place,) = await in_thread(locate, task.split, bench.site.plan.input, numbers[-1:])
    needed = range(culprit.record if culprit.alone else 0, culprit.record + 1)
    findings = [f"{place.where}: {excerpt(place.text)}"]
    if not blamed:
        findings.append("It fails on getting that far, whatever the line, so none can be skipped.")
    elif not culprit.alone:
        findings.append("It fails there only after the lines before it.")
    elif not may_skip and await _fails_on_others(fails, culprit.record, count):
        findings.append("It also fails on every other line tried, so it may fail on any input.")
    if command := await in_thread(shell_command, bench, mapper, records(bench, [needed])):
        findings.append(f"To reproduce: {command}")
    return Failure("", findings=tuple(findings), bad_records=numbers if may_skip else ())


async def _find_key(bench: Bench, task: ReduceTask, reducer: Executable) -> Failure:
    def rows(on: Bench, ranges: Sequence[range]) -> Generator[Rows, None, None]:
        with closing(merged_rows(on, task.runs, task.number)) as merged:
            yield from _within(merged, ranges)

    def records(on: Bench, ranges: Sequence[range]) -> Generator[Batch | Bytes, None, None]:
        with closing(rows(on, ranges)) as wanted:
            yield from records_for(reducer, wanted, task.types, on)

    fails = partial(_fails, bench, reducer, records)
    count = await in_thread(_count, rows(bench, [range(1 << 62)]))
    culprit = await first_bad(fails, count)
    if isinstance(culprit, Verdict):
        return _inconclusive(culprit)
    row = [range(culprit.record, culprit.record + 1)]
    key = await in_thread(lambda: next(rows(bench, row)).key(0))
    if not culprit.alone:
        # Most reducers do their work on a key when they see the next one.
        return Failure("", findings=(f"It fails on reaching the key {excerpt(key)}.",))
    findings = [f"It fails on the key {excerpt(key)}."]
    if await _fails_on_others(fails, culprit.record, count):
        findings.append("It also fails on every other key tried, so it may fail on any input.")
    if command := await in_thread(shell_command, bench, reducer, records(bench, row)):
        findings.append(f"To reproduce: {command}")
    return Failure("", findings=tuple(findings))


async def _fails(
    bench: Bench,
    program: Program,
    records: Callable[[Bench, Sequence[range]], Generator[Batch | Bytes, None, None]],
    ranges: Sequence[range],
) -> bool:
    async with open_bench(bench.site, bench.attempt, Monitor(), rerun=True) as rerun:
        try:
            async with closing_in_thread(records(rerun, ranges)) as source:
                await rerun.run(program, source, lambda batch: None)
        except ProgramError:
            return True
    return False


async def _fails_on_others(fails: Fails, record: int, count: int) -> bool:
    others = {0, count // 2, count - 1} - {record}
    return bool(others) and all([await fails([range(other, other + 1)]) for other in others])


def _inconclusive(verdict: Verdict) -> Failure:
    if verdict is Verdict.ANY_INPUT:
        return Failure("", findings=("It fails on any input, even none.",))
    return Failure("", findings=("The failure could not be reproduced by rerunning it.",))


def _within(batches: Iterable[B], ranges: Sequence[range]) -> Iterator[B]:
    """Only the records in the ascending `ranges`, reading no further than the last."""
    first, stop = 0, max((wanted.stop for wanted in ranges), default=0)
    for batch in batches if stop else ():
        for wanted in ranges:
            start, end = max(0, wanted.start - first), min(len(batch), wanted.stop - first)
            if start < end:
                yield batch if end - start == len(batch) else batch.slice(start, end)
        if (first := first + len(batch)) >= stop:
            return


def _count(batches: Iterable[B]) -> int:
    count = 0
    for batch in batches:
        trio.from_thread.check_cancelled()
        count += len(batch)
    return count


def _number_in_split(record: int, skipped: Sequence[int]) -> int:
    """From a record's number among those that were not skipped."""
    for number in skipped:
        record += number <= record
    return record
