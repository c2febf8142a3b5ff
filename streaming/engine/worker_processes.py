"""Attempts in a few processes of this machine, for when one interpreter's lock is the limit."""

import os
import socket
import subprocess
import sys
from collections.abc import AsyncIterator, Awaitable, Callable, Sequence
from contextlib import ExitStack, asynccontextmanager, closing
from pathlib import Path
from typing import NamedTuple

import trio

from streaming.engine.worker import Ended, GaveUpWorker, Link, Progress, Runs, Setup, Start, Stop
from streaming.job.errors import TaskFailed
from streaming.job.properties import P
from streaming.programs.nursery import open_nursery
from streaming.programs.threads import exit_stack_in_thread, in_thread
from streaming.programs.watchdog import MARKER_VARIABLE
from streaming.programs.watchdog_main import kill_marked
from streaming.shuffle.runs import Run
from streaming.tasks.site import Site
from streaming.tasks.task import Attempt, Monitor, Outcome, ReduceTask

_PACKAGE = str(Path(__file__).parent.parent / "__init__.py")
# Loads the package from where the driver did, and NumPy as the command line does. That has to
# come before the first import from `streaming.engine`, so it cannot be in a module there.
_BOOT = """
import gc, sys
from importlib.util import module_from_spec, spec_from_file_location
gc.disable()
_, descriptor, package, *sys.path = sys.argv
spec = spec_from_file_location("streaming", package)
sys.modules.update(streaming=module_from_spec(spec), pandas=None)
spec.loader.exec_module(sys.modules["streaming"])
from streaming.job.numpy_setup import OWN_PROCESS, import_numpy
import_numpy(OWN_PROCESS)
from streaming.engine.worker import main
main(int(descriptor))
"""
# A worker that has no attempts left, and has not ended by then, is killed.
_EXIT_SECONDS = 0.5


class ProcessExecutor(NamedTuple):
    workers: Sequence["_Worker"]
    merge: Callable[[list[Run]], Awaitable[Sequence[Run]]]

    async def attempt(self, attempt: Attempt, monitor: Monitor) -> Outcome:
        idlest = min(self.workers, key=lambda worker: len(worker.running))
        return await idlest.attempt(attempt, monitor)

    async def arrange(self, runs: list[Run]) -> Sequence[Run]:
        return await self.merge(runs)


@asynccontextmanager
async def open_processes(
    site: Site, count: int, merge: Callable[[list[Run]], Awaitable[Sequence[Run]]]
) -> AsyncIterator[ProcessExecutor]:
    """`merge` must give runs on disk. Raises TaskFailed as soon as a process dies."""
    setup = Setup(
        site.plan,
        site.share.workers,
        site.share.memory,
        count,
        site.places,
        site.links,
        site.environment,
        site.staging,
        site.remote_output,
        site.watchdog.marker,
    )
    async with exit_stack_in_thread() as stack:
        # A dead worker's watchdog ends its tasks, but perhaps not before we remove their folders.
        stack.callback(kill_marked, f"{MARKER_VARIABLE}={setup.marker}".encode())
        workers = [_Worker(site, setup, stack) for _ in range(count)]
        async with open_nursery() as nursery:
            for worker in workers:
                nursery.start_soon(worker.attend)
            try:
                yield ProcessExecutor(workers, merge)
            finally:
                for worker in workers:
                    worker.dismiss()


class _Worker:
    """The driver's hold on one process, which is dead once `stack` has closed."""

    def __init__(self, site: Site, setup: Setup, stack: ExitStack) -> None:
        ours, theirs = socket.socketpair()
        self._link = Link(ours)
        python = sys.executable, "-P", "-X", f"utf8={sys.flags.utf8_mode}", "-c", _BOOT
        path = [os.fspath(folder) for folder in sys.path if folder]
        with theirs:
            self._process = subprocess.Popen(
                [*python, str(theirs.fileno()), _PACKAGE, *path],
                stdin=subprocess.DEVNULL,
                stdout=subprocess.DEVNULL,
                pass_fds=[theirs.fileno()],
                start_new_session=True,
            )
        stack.callback(self._process.wait)
        stack.enter_context(site.watchdog.covering("group", str(self._process.pid)))
        stack.callback(self._process.kill)
        self._link.send(setup)
        self.running: dict[str, tuple[Monitor, trio.Event]] = {}
        self._ended: dict[str, Ended] = {}
        self._runs: Sequence[Run] = ()
        self._death: TaskFailed | None = None
        self._dismissed = False
        # Shielded, because a cancelled attempt still waits to hear that it has been cleaned up.
        self._listening = trio.CancelScope(shield=True)

    async def attempt(self, attempt: Attempt, monitor: Monitor) -> Outcome:
        if self._death:
            raise self._death
        if isinstance(task := attempt.task, ReduceTask):
            if task.runs is not self._runs:
                self._runs = task.runs
                self._link.send(Runs(task.runs))
            attempt = attempt._replace(task=task._replace(runs=()))
        self._link.send(Start(attempt))
        over = trio.Event()
        self.running[attempt.id] = monitor, over
        try:
            await over.wait()
        finally:
            if not over.is_set():
                self._link.send(Stop(attempt.id))
                with trio.CancelScope(shield=True):
                    await over.wait()
            del self.running[attempt.id]
            ended = self._ended.pop(attempt.id, None)
        result = ended.result if ended else self._death
        assert result is not None, "only a cancelled attempt is stopped"
        if isinstance(result, Exception):
            raise result
        return result

    async def attend(self) -> None:
        """Carry messages until the process ends. Raises TaskFailed unless it was dismissed."""
        with self._listening, closing(self._link):
            async with open_nursery() as nursery:
                nursery.start_soon(self._link.deliver)
                async for message in self._link.messages():
                    self._receive(message)
                nursery.cancel_scope.cancel()
            if not self._dismissed:
                self._death = _explain(await in_thread(self._process.wait))
                for _, over in self.running.values():
                    over.set()
                raise self._death

    def dismiss(self) -> None:
        self._dismissed = True
        self._link.hang_up()
        self._listening.deadline = trio.current_time() + _EXIT_SECONDS

    def _receive(self, message: Progress | GaveUpWorker | Ended) -> None:
        monitor, over = self.running[message.attempt_id]
        match message:
            case Progress():
                monitor.done_bytes, monitor.relayed_status = message.done_bytes, message.status
            case GaveUpWorker():
                monitor.give_up_worker()
            case Ended():
                self._ended[message.attempt_id] = message
                over.set()


def _explain(status: int) -> TaskFailed:
    if status >= 0:
        remedy = f"to do without them, set -D {P.WORKER_PROCESSES.key}=0"
        return TaskFailed(f"a worker process exited with status {status}; {remedy}")
    return TaskFailed(
        f"a worker process was killed by signal {-status}; the usual cause is the "
        "out-of-memory killer, so lower -memory or -workers"
    )
