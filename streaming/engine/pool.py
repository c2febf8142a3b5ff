"""Where attempts run: the one interface between the engine and machines."""

from collections.abc import AsyncIterator, Sequence
from contextlib import AbstractAsyncContextManager, asynccontextmanager
from importlib.util import find_spec
from typing import Protocol

import trio

from streaming.engine import machine
from streaming.job.errors import UsageError
from streaming.job.plan import Plan
from streaming.job.splits import Split
from streaming.shuffle.runs import Run
from streaming.tasks.site import Share, Site, make_share
from streaming.tasks.task import Attempt, Monitor, Outcome


class NodeLost(Exception):
    """An attempt came to nothing because its node, or one with its input, is in `lost_nodes`."""


class Executor(Protocol):
    """Runs the attempts of one job."""

    async def attempt(self, attempt: Attempt, monitor: Monitor) -> Outcome:
        """As `tasks.attempt.run_attempt`, but that it may raise NodeLost."""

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

    @property
    def lost_nodes(self) -> Sequence[str]:
        """It only grows: a node that is lost never comes back, nor does what it held."""

    def admit(self, plan: Plan) -> None:
        """Raises UsageError for a job that cannot run on this pool."""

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
    if cluster is None:
        from streaming.engine.local import LocalPool

        memory = memory or machine.default_memory()
        count = min(workers or machine.workers_within(memory), machine.most_tasks())
        yield LocalPool(make_share(count, memory))
    elif find_spec("ray"):
        from streaming.engine.cluster.pool import open_cluster

        async with open_cluster(cluster, workers, memory) as pool:
            yield pool
    else:
        raise UsageError("-cluster needs Ray; in this project's folder, run pip install '.[ray]'")
