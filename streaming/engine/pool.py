"""Where attempts run: the one interface between the engine and machines."""

from collections.abc import AsyncIterator, Sequence
from contextlib import AbstractAsyncContextManager, asynccontextmanager
from typing import Protocol

import trio

from streaming.engine import machine
from streaming.job.errors import UsageError
from streaming.job.splits import Split
from streaming.shuffle.runs import Run
from streaming.tasks.site import Share, Site, make_share
from streaming.tasks.task import Attempt, Monitor, Outcome


class Executor(Protocol):
    """Runs the attempts of one job."""

    async def attempt(self, attempt: Attempt, monitor: Monitor) -> Outcome:
        """As `tasks.attempt.run_attempt`."""

    async def arrange(self, runs: list[Run]) -> Sequence[Run]:
        """Make all the map output, in input order, ready for reducers."""


class Pool(Protocol):
    """Workers and memory, which the jobs that run on it share."""

    @property
    def share(self) -> Share:
        """Of the driver's machine."""

    @property
    def workers(self) -> int: ...

    @property
    def slots(self) -> trio.Semaphore:
        """One for each worker."""

    @property
    def is_local(self) -> bool:
        """Can attempts read the driver's scratch folder?"""

    def executor(
        self, site: Site, splits: Sequence[Split]
    ) -> AbstractAsyncContextManager[Executor]:
        """`site` is the job on the driver's machine."""


@asynccontextmanager
async def open_pool(
    workers: int | None = None, memory: int | None = None, cluster: str | None = None
) -> AsyncIterator[Pool]:
    if workers is not None and workers < 1:
        raise UsageError("-workers must be at least 1")
    count = min(workers or machine.default_workers(), machine.most_tasks())
    share = make_share(count, memory or machine.default_memory())
    from streaming.engine.local import LocalPool

    yield LocalPool(share)
