"""A worker process, and the messages that it and the driver exchange over their socket pair.

The driver sends a Setup, then Runs, Start and Stop as it needs. Each Start is answered by any
number of Progress and GaveUpWorker, and then by one Ended, whether or not it was stopped.
"""

import gc
import math
import os
import pickle
import socket
from collections.abc import AsyncIterator, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

import trio

from streaming.engine.allocators import tune_allocators
from streaming.job.errors import StreamingError
from streaming.job.plan import Plan
from streaming.programs.command import Places
from streaming.programs.nursery import open_nursery
from streaming.programs.watchdog import Watchdog, open_watchdog
from streaming.shuffle.runs import Budget, Run
from streaming.tasks.attempt import run_attempt
from streaming.tasks.cast import make_cast
from streaming.tasks.site import Share, Site
from streaming.tasks.task import Attempt, Monitor, Outcome, ReduceTask

_LENGTH_BYTES = 8
_PROGRESS_SECONDS = 0.1


class Setup(NamedTuple):
    """The parts of the driver's Site that can be pickled."""

    plan: Plan
    workers: int
    memory: int
    processes: int
    places: Places
    links: Mapping[str, Path] | None
    environment: Mapping[str, str]
    staging: Path
    remote_output: str | None
    marker: str


class Runs(NamedTuple):
    runs: Sequence[Run]  # for every reduce attempt that follows


class Start(NamedTuple):
    attempt: Attempt


class Stop(NamedTuple):
    attempt_id: str


class Progress(NamedTuple):
    attempt_id: str
    done_bytes: int
    status: str


class GaveUpWorker(NamedTuple):
    attempt_id: str


class Ended(NamedTuple):
    attempt_id: str
    result: Outcome | StreamingError | OSError | None  # None if it was stopped


class Link:
    """One end of the socket pair. Sending only queues, so no cancel can cut a message short."""

    def __init__(self, end: socket.socket) -> None:
        self._stream = trio.SocketStream(trio.socket.from_stdlib_socket(end))
        self._outbox, self._queued = trio.open_memory_channel[bytes](math.inf)

    def send(self, message: object) -> None:
        data = pickle.dumps(message, pickle.HIGHEST_PROTOCOL)
        self._outbox.send_nowait(len(data).to_bytes(_LENGTH_BYTES) + data)

    def hang_up(self) -> None:
        self._outbox.close()

    def close(self) -> None:
        self._stream.socket.close()

    async def deliver(self) -> None:
        """Write what is sent, until `hang_up` or the end of the other process."""
        with suppress(trio.BrokenResourceError):
            async for frame in self._queued:
                await self._stream.send_all(frame)
            await self._stream.send_eof()

    async def messages(self) -> AsyncIterator[Any]:
        """Until the other process hangs up or ends."""
        unread = bytearray()
        with suppress(trio.BrokenResourceError):
            async for data in self._stream:
                unread += data
                while len(unread) >= (
                    end := _LENGTH_BYTES + int.from_bytes(unread[:_LENGTH_BYTES])
                ):
                    yield pickle.loads(unread[_LENGTH_BYTES:end])
                    del unread[:end]


def main(descriptor: int) -> None:
    gc.freeze()
    gc.enable()
    with open_watchdog() as watchdog:
        trio.run(_serve, socket.socket(fileno=descriptor), watchdog)
    os._exit(0)  # the driver is waiting, and nothing is left to tidy


async def _serve(end: socket.socket, watchdog: Watchdog) -> None:
    link = Link(end)
    running: dict[str, tuple[Monitor, trio.CancelScope]] = {}
    runs: Sequence[Run] = ()

    def report(name: str, monitor: Monitor) -> None:
        link.send(Progress(name, monitor.done_bytes, monitor.status))

    async def keep_reporting() -> None:
        while True:
            await trio.sleep(_PROGRESS_SECONDS)
            for name, (monitor, _) in running.items():
                report(name, monitor)

    async def run(site: Site, attempt: Attempt, task_status: trio.TaskStatus[None]) -> None:
        monitor = Monitor(lambda: link.send(GaveUpWorker(attempt.id)))
        result: Outcome | StreamingError | OSError | None = None
        with trio.CancelScope() as scope:
            running[attempt.id] = monitor, scope
            task_status.started()
            try:
                result = await run_attempt(site, attempt, monitor)
            except (StreamingError, OSError) as error:
                result = error
        del running[attempt.id]
        report(attempt.id, monitor)
        link.send(Ended(attempt.id, result))

    async with open_nursery() as nursery:
        nursery.start_soon(link.deliver)
        nursery.start_soon(keep_reporting)
        async for message in link.messages():
            match message:
                case Setup():
                    tune_allocators(message.memory // message.processes)
                    site = _make_site(message, watchdog)
                case Runs():
                    runs = message.runs
                case Start(attempt):
                    if isinstance(attempt.task, ReduceTask):
                        attempt = attempt._replace(task=attempt.task._replace(runs=runs))
                    await nursery.start(run, site, attempt)
                case Stop(name) if name in running:
                    running[name][1].cancel()
        nursery.cancel_scope.cancel()


def _make_site(setup: Setup, watchdog: Watchdog) -> Site:
    return Site(
        setup.plan,
        Share(setup.workers, setup.memory, Budget(0)),  # any process can read a run on disk
        make_cast(setup.plan, setup.places),
        setup.places,
        setup.links,
        setup.environment,
        setup.staging,
        setup.remote_output,
        # With the job's marker, the driver's watchdog ends the tasks before it removes folders.
        watchdog._replace(marker=setup.marker),
    )
