"""A pool made of every node that has CPUs when it opens."""

from collections.abc import AsyncIterator, Mapping, Sequence
from contextlib import AbstractAsyncContextManager, asynccontextmanager
from typing import Any

import ray
import trio
from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy

from streaming.engine.cluster.agent import Agent
from streaming.engine.cluster.calls import Unreachable, answer, connected
from streaming.engine.cluster.executor import ClusterExecutor, open_executor
from streaming.engine.cluster.nodes import Node, Nodes
from streaming.engine.destination import STANDARD_OUTPUT
from streaming.formats.globs import split_commas
from streaming.job.errors import UsageError
from streaming.job.plan import Plan
from streaming.job.splits import Split
from streaming.job.version import VERSION
from streaming.programs.nursery import open_nursery
from streaming.tasks.site import Site, make_share

# Beside one for each attempt and one for each fetch being served: for progress, and for stopping.
_SPARE_THREADS = 4


class ClusterPool:
    is_local = False

    def __init__(self, nodes: Nodes, workers: int, memory: int) -> None:
        self._nodes, self.lost_nodes = nodes, nodes.lost
        self.workers, self.share = workers, make_share(workers, memory)
        self.slots = trio.Semaphore(workers)

    def admit(self, plan: Plan) -> None:
        if any("-" in split_commas(word) for word in plan.input.paths):
            raise UsageError("a cluster cannot read standard input; save it to a file")
        if plan.destination == STANDARD_OUTPUT:
            raise UsageError("a cluster cannot write to standard output; give -output a folder")
        if plan.resume:
            raise UsageError("-resume cannot keep map output that is on a cluster's nodes; drop it")

    def executor(
        self, site: Site, splits: Sequence[Split]
    ) -> AbstractAsyncContextManager[ClusterExecutor]:
        return open_executor(self._nodes, site, splits)


@asynccontextmanager
async def open_cluster(
    address: str, workers: int | None, memory: int | None
) -> AsyncIterator[ClusterPool]:
    """`workers` caps the attempts on all nodes together, and `memory` is for each node."""
    async with connected(address):
        started = {host: _start_agent(about, workers, memory) for host, about in _hosts().items()}
        try:
            memories = {node: await _greet(host, node) for host, node in started.items()}
            if not (members := [node for node, size in memories.items() if size]):
                raise UsageError(f"the cluster at {address} has no node with a CPU; start one")
            nodes, cores = Nodes(members), sum(node.cores for node in members)
            least_memory = min(memories[node] for node in members)
            async with open_nursery() as nursery:
                for node in members:
                    nursery.start_soon(nodes.watch, node)
                yield ClusterPool(nodes, min(workers or cores, cores), least_memory)
                nursery.cancel_scope.cancel()
        finally:
            for node in started.values():
                ray.kill(node.agent)


def _hosts() -> dict[str, Mapping[str, Any]]:
    """What Ray says of each living node that has CPUs, by its id."""
    return {host["NodeID"]: host for host in ray.nodes() if host["Alive"] and _cores(host)}


def _cores(host: Mapping[str, Any]) -> int:
    return int(host["Resources"].get("CPU", 0))


def _start_agent(host: Mapping[str, Any], workers: int | None, memory: int | None) -> Node:
    name = f"{host['NodeManagerHostname']}/{host['NodeID'][:6]}"
    cores = min(_cores(host), workers or _cores(host))
    # It reserves no CPU: two drivers that had each got some of the nodes would wait for ever.
    placed = ray.remote(Agent).options(
        num_cpus=0,
        max_concurrency=2 * cores + _SPARE_THREADS,
        scheduling_strategy=NodeAffinitySchedulingStrategy(host["NodeID"], soft=False),
    )
    return Node(name, placed.remote(name, cores, memory), cores)


async def _greet(host_id: str, node: Node) -> int:
    """The memory that the node may use. 0 if it had died, and Ray had not yet noticed."""
    remedy = f"install streaming {VERSION} in the Python that runs Ray there"
    try:
        version, memory = await answer(node.agent.describe.remote())
    except Unreachable as error:
        if host_id not in _hosts():
            return 0
        raise UsageError(f"node {node.name} cannot run tasks: {error}; {remedy}") from None
    if version != VERSION:
        raise UsageError(f"node {node.name} has streaming {version}; {remedy}")
    return int(memory)
