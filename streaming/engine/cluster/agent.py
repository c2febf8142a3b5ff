"""The one process that a pool has on a node: a Ray actor, each of whose calls runs in a thread.

It lives no longer than the driver. However it dies, each visit's watchdog cleans up.
"""

import signal
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

import trio

from streaming.engine import machine
from streaming.engine.allocators import tune_allocators
from streaming.engine.cluster.fetch import Piece, Request
from streaming.engine.cluster.visit import Order, Reply, Visit
from streaming.job.errors import StorageError, StreamingError
from streaming.job.version import VERSION
from streaming.programs.nursery import open_nursery
from streaming.shuffle.runs import Budget
from streaming.tasks.attempt import explain_os_error
from streaming.tasks.site import make_share
from streaming.tasks.task import Attempt, Failure, HeldRuns, Monitor, Outcome


class Agent:
    def __init__(self, node: str, workers: int, memory: int | None) -> None:
        # Ray can be set to ignore it, and then every program's exit status would read as 0.
        signal.signal(signal.SIGCHLD, signal.SIG_DFL)
        tune_allocators(memory)
        share = make_share(workers, memory or machine.default_memory())
        self._node, self._share = node, share._replace(budget=Budget(0))  # all runs go to disk
        self._visits: dict[str, Visit] = {}
        self._monitors: dict[str, Monitor] = {}
        # Calls may overtake each other, so an attempt can be stopped before it has begun.
        self._stops: dict[str, threading.Event] = {}
        self._lock = threading.Lock()

    def describe(self) -> tuple[str, int]:
        return VERSION, self._share.memory

    def open(self, order: Order) -> None:
        with self._lock:  # or a `close` that is sent meanwhile would miss it
            self._visits[order.visit_id] = Visit(order, self._node, self._share)

    def receive(self, visit_id: str, chunk: bytes) -> None:
        with self._visit(visit_id) as visit:
            visit.receive(chunk)

    def settle(self, visit_id: str) -> None:
        with self._visit(visit_id) as visit:
            visit.settle()

    def close(self, visit_id: str) -> None:
        with self._lock:
            visit = self._visits.pop(visit_id, None)
        if visit:
            visit.close()

    def serve(self, visit_id: str, request: Request) -> Piece:
        with self._visit(visit_id) as visit:
            return visit.serve(request)

    def attempt(self, visit_id: str, attempt: Attempt, held: Sequence[HeldRuns]) -> Reply:
        signal.pthread_sigmask(signal.SIG_SETMASK, ())  # programs would inherit what Ray blocks
        monitor = self._monitors[attempt.id] = Monitor()
        stop = self._stop_of(attempt.id)
        try:
            with self._visit(visit_id) as visit:
                return trio.run(_unless_stopped, stop, visit, attempt, held, monitor)
        except StreamingError as error:
            return Reply(Outcome(failure=Failure(f"node {self._node}: {error}", retry=True)))
        finally:
            stop.set()
            del self._monitors[attempt.id], self._stops[attempt.id]

    def stop(self, attempt_id: str) -> None:
        self._stop_of(attempt_id).set()

    def progress(self) -> dict[str, tuple[int, str]]:
        """The bytes done and the status of each running attempt."""
        return {name: (m.done_bytes, m.status) for name, m in self._monitors.copy().items()}

    def _stop_of(self, attempt_id: str) -> threading.Event:
        return self._stops.setdefault(attempt_id, threading.Event())

    @contextmanager
    def _visit(self, visit_id: str) -> Iterator[Visit]:
        if not (visit := self._visits.get(visit_id)):
            raise StorageError("the job has ended, and its files are gone")
        try:
            yield visit
        except OSError as error:
            raise explain_os_error(error, visit.scratch) from None


async def _unless_stopped(
    stop: threading.Event,
    visit: Visit,
    attempt: Attempt,
    held: Sequence[HeldRuns],
    monitor: Monitor,
) -> Reply:
    async def cancel_on_stop() -> None:
        await trio.to_thread.run_sync(stop.wait, abandon_on_cancel=True)
        nursery.cancel_scope.cancel()

    reply = Reply(Outcome(failure=Failure("the attempt was stopped")))
    async with open_nursery() as nursery:
        nursery.start_soon(cancel_on_stop)
        reply = await visit.attempt(attempt, held, monitor)
        nursery.cancel_scope.cancel()
    return reply
