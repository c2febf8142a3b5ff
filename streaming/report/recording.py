"""Listen to a job, and write its page however it ends."""

import os
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path

import trio

from streaming.job.errors import JobRefused, StorageError, StreamingError, UsageError
from streaming.job.events import Event, Listener, Notice, Progress, TaskLog
from streaming.job.job import Job
from streaming.report.page import Verdict, render


@asynccontextmanager
async def reporting(
    job: Job, path: Path, listener: Listener, on_cluster: bool
) -> AsyncIterator[Listener]:
    """Gives the listener to run the job with, which passes each event on to `listener`."""
    events: list[Event] = []

    def record(event: Event) -> None:
        if not isinstance(event, Progress | TaskLog):  # these come without end
            events.append(event)
        listener(event)

    async def write(verdict: Verdict) -> str | None:
        try:
            with trio.CancelScope(shield=True):
                await trio.to_thread.run_sync(
                    lambda: _replace(path, render(job, events, verdict, on_cluster))
                )
        except Exception as error:  # whatever it is, the job's own fate matters more
            return f"the report {path} was not written: {getattr(error, 'strerror', error)}"
        return None

    try:
        yield record
    except BaseException as error:
        if complaint := await write(_verdict(error)):
            error.add_note(complaint)
            listener(Notice(complaint))
        raise
    if complaint := await write(Verdict("succeeded")):
        raise StorageError(f"{complaint}\nThe job itself succeeded, and its output is complete.")


def _verdict(error: BaseException) -> Verdict:
    if isinstance(error, UsageError | JobRefused):
        return Verdict("refused", str(error))
    if isinstance(error, Exception):
        return Verdict("failed", str(error) if isinstance(error, StreamingError) else repr(error))
    return Verdict("cancelled")


def _replace(path: Path, page: str) -> None:
    draft = path.with_name(f".report.streaming-{os.urandom(6).hex()}")
    try:
        with open(draft, "x", encoding="utf-8") as file:
            if path.exists():  # a report that was made private stays so
                draft.chmod(path.stat().st_mode)
            file.write(page)
            file.flush()
            os.fsync(file.fileno())
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)
