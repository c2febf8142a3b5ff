"""Run one attempt and account for it. Nothing of a failed attempt stays but its explanation."""

import errno
import os
from pathlib import Path

import trio

from streaming.job.counters import SPILLED_BYTES
from streaming.job.errors import DataError, ProgramError, StorageError, StreamingError
from streaming.programs.threads import in_thread
from streaming.tasks.bench import Bench, open_bench, remove_folder
from streaming.tasks.mapping import run_map
from streaming.tasks.reducing import run_reduce
from streaming.tasks.site import Site
from streaming.tasks.task import Attempt, Failure, MapTask, Monitor, Outcome


async def run_attempt(site: Site, attempt: Attempt, monitor: Monitor) -> Outcome:
    """A failure is returned, not raised. If cancelled, its processes and files are gone first."""
    started = trio.current_time()
    async with open_bench(site, attempt, monitor) as bench:
        context, store = bench.context, bench.store
        monitor.log = context.log
        succeeded = False
        try:
            outcome = await _work(bench)
            succeeded = True
        except (StreamingError, OSError) as error:
            outcome = Outcome(failure=await _explain(error, bench, trio.current_time() - started))
        finally:
            if not succeeded:
                store.drop_all()
                context.log.path.unlink(missing_ok=True)
                await remove_folder(context.output)
    statistics = outcome.statistics._replace(
        program_cpu=context.log.cpu_seconds, spills=store.spills, spilled_bytes=store.spilled_bytes
    )
    return outcome._replace(statistics=statistics)


async def _work(bench: Bench) -> Outcome:
    task, reducer, log = bench.attempt.task, bench.site.cast.reducer, bench.context.log
    if isinstance(task, MapTask):
        outcome = await run_map(bench, task)
    else:
        assert reducer is not None
        outcome = await run_reduce(bench, task, reducer)
    output = bench.context.output
    if has_files := output.is_dir() and bool(os.listdir(output)):
        await in_thread(_make_durable, bench)
    if not has_files or bench.site.remote_output:
        await remove_folder(output)
    bench.counters.update(log.counters)
    if bench.store.spills:
        bench.counters[SPILLED_BYTES] = bench.store.spilled_bytes
    logged = log.path if log.path.exists() else None
    return outcome._replace(counters=bench.counters, has_files=has_files, log=logged)


def _make_durable(bench: Bench) -> None:
    from streaming.formats.outfile import sync

    if uri := bench.site.remote_output:
        from streaming.formats.remote_output import upload

        upload(bench.context.output, uri, bench.attempt.job_id, bench.attempt.id)
    elif not bench.site.staging.is_relative_to(bench.site.scratch):
        for path in bench.context.output.rglob("*"):
            if path.is_file():
                sync(path)


async def _explain(error: StreamingError | OSError, bench: Bench, seconds: float) -> Failure:
    attempt = bench.attempt
    if isinstance(error, OSError):
        return Failure(str(explain_os_error(error, bench.site.scratch)))
    if not isinstance(error, ProgramError):
        task = attempt.task
        named = isinstance(task, MapTask) and any(
            p.file.name in str(error) for p in task.split.pieces
        )
        where = f" (in {task.input})" if isinstance(error, DataError) and not named else ""
        return Failure(f"{error}{where}", retry=isinstance(error, StorageError))
    who = f"{bench.culprit.role.value} {bench.culprit.name}" if bench.culprit else "a program"
    failure = Failure(
        f"{who} {error} (input: {attempt.task.input})",
        retry=not error.lasting,
        findings=(error.hint,) if error.hint else (),
        stderr_tail=bench.context.log.tail(),
    )
    if attempt.is_last and not error.lasting:
        from streaming.tasks.diagnosis import investigate

        return await investigate(bench, failure, seconds)
    return failure


def explain_os_error(error: OSError, scratch: Path) -> StorageError:
    why = os.strerror(error.errno) if error.errno else str(error)
    if error.errno == errno.EMFILE:
        return StorageError(f"{why}; raise ulimit -n, or use fewer -workers")
    if not isinstance(error.filename, str):
        return StorageError(why)
    path = Path(error.filename)
    if error.errno not in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
        return StorageError(f"{path}: {why}")
    disk = next(folder for folder in (path, *path.parents) if os.path.ismount(folder))
    if path.is_relative_to(scratch):
        return StorageError(
            f"the scratch disk is full ({disk}, which holds {scratch.parent}): {why}\n"
            "Free some space, or move scratch files with -scratch DIR or TMPDIR."
        )
    return StorageError(
        f"the output disk is full ({disk}): {why}\nFree some space, or choose another -output."
    )
