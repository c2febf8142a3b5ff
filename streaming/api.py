"""Running a job from Python. The command line goes through here too."""

import threading
from collections.abc import Awaitable, Callable
from concurrent.futures import Future, wait
from contextlib import AsyncExitStack, suppress
from typing import TypeVar

import trio

from streaming.engine.pool import open_pool
from streaming.engine.result import Result
from streaming.engine.run import run_job
from streaming.job.events import Listener
from streaming.job.job import Job, StrPath
from streaming.job.sizes import parse_size

T = TypeVar("T")

_SIGNAL_CHECK_SECONDS = 0.1


def run(
    job: Job,
    *,
    workers: int | None = None,
    memory: int | str | None = None,
    cluster: str | None = None,
    report: StrPath | None = None,
    listener: Listener | None = None,
) -> Result:
    """Run a job to its end, printing nothing.

    Raises a StreamingError whose text is what the command line would print. `memory` is in
    bytes, or like "256M". `report` names an HTML page to write, however the job ends. `listener`
    is called with each of `streaming.job.events`.
    """
    return run_blocking(
        lambda: run_async(
            job, workers=workers, memory=memory, cluster=cluster, report=report, listener=listener
        )
    )


async def run_async(
    job: Job,
    *,
    workers: int | None = None,
    memory: int | str | None = None,
    cluster: str | None = None,
    report: StrPath | None = None,
    listener: Listener | None = None,
) -> Result:
    """As `run`, under trio. If cancelled, its processes and files are gone before it unwinds."""
    listener = listener or (lambda event: None)
    async with AsyncExitStack() as stack:
        if report is not None:
            from streaming.engine.report_path import report_path
            from streaming.report.recording import reporting

            path = await trio.to_thread.run_sync(report_path, job, report)
            listener = await stack.enter_async_context(
                reporting(job, path, listener, on_cluster=cluster is not None)
            )
        pool = await stack.enter_async_context(open_pool(workers, parse_size(memory), cluster))
        return await run_job(job, pool, listener)


def run_blocking(work: Callable[[], Awaitable[T]]) -> T:
    """Like `trio.run`, but in a thread, where trio leaves the caller's signal handlers alone.

    An exception in the caller's thread, such as KeyboardInterrupt, cancels the work first.
    """
    started: Future[tuple[trio.lowlevel.TrioToken, trio.CancelScope]] = Future()
    finished: Future[T] = Future()

    async def main() -> None:
        with trio.CancelScope() as scope:
            started.set_result((trio.lowlevel.current_trio_token(), scope))
            finished.set_result(await work())

    def host() -> None:
        try:
            trio.run(main)
            finished.cancel()
        except BaseException as error:
            finished.set_exception(error)

    thread = threading.Thread(target=host, name="streaming")
    thread.start()
    try:
        # Any thread may take a signal, but its handler runs only when this one next wakes.
        while not finished.done():
            wait([finished], _SIGNAL_CHECK_SECONDS)
        return finished.result()
    finally:
        if not finished.done():
            token, scope = started.result()
            with suppress(trio.RunFinishedError):
                token.run_sync_soon(scope.cancel)
        thread.join()
