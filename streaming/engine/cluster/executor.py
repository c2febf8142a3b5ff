"""One job on the cluster, from the driver: set it up on every node, and place its attempts."""

import posixpath
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager, suppress
from typing import Any

import ray
import trio

from streaming.engine.cluster.fetch import MAX_PIECE_BYTES
from streaming.engine.cluster.nodes import Node, Nodes
from streaming.engine.cluster.parcel import pack
from streaming.engine.cluster.visit import Order, Reply
from streaming.engine.pool import NodeLost
from streaming.formats import stores
from streaming.job.errors import UsageError
from streaming.job.splits import InputFile, Split
from streaming.programs.threads import in_thread
from streaming.shuffle.runs import Run
from streaming.tasks.site import Site
from streaming.tasks.task import Attempt, Failure, HeldRuns, Monitor, Outcome, ReduceTask

# How long a node that hangs may hold up a cancel, or the job's end. Its watchdog does the rest.
_STOP_SECONDS, _CLOSE_SECONDS = 5, 30


@asynccontextmanager
async def open_executor(
    nodes: Nodes, site: Site, splits: Sequence[Split]
) -> AsyncIterator["ClusterExecutor"]:
    """Raises StreamingError if a node lacks a program, or cannot see the input or the output."""
    visit_id = site.scratch.name
    files = list(dict.fromkeys(piece.file for split in splits for piece in split.pieces))
    if streamed := [file for file in files if file.location.startswith(f"{site.scratch}/")]:
        raise UsageError(f"a cluster cannot read the stream {streamed[0].name}; save it to a file")
    if not (landmark := site.remote_output):
        (site.staging / visit_id).touch()
        landmark = str(site.staging / visit_id)
    peers = {name: node.agent for name, node in nodes.alive.items()}
    order = Order(
        visit_id, site.plan, _worth_a_look(files), site.staging, site.remote_output, landmark, peers
    )
    try:
        await _send(nodes, "open", order)
        parcel = site.scratch / "parcel"
        await in_thread(pack, site, [file.location for file in files], parcel)
        with parcel.open("rb") as file:
            while chunk := file.read(MAX_PIECE_BYTES):
                await _send(nodes, "receive", visit_id, chunk)
        parcel.unlink()
        await _send(nodes, "settle", visit_id)
        yield ClusterExecutor(nodes, site, visit_id)
    finally:
        with trio.move_on_after(_CLOSE_SECONDS, shield=True):
            await _send(nodes, "close", visit_id)


async def _send(nodes: Nodes, method: str, *arguments: object) -> None:
    stored = [ray.put(argument) for argument in arguments]  # once, not once for each node
    await nodes.on_all(lambda agent: getattr(agent, method).remote(*stored))


def _worth_a_look(files: Sequence[InputFile]) -> list[InputFile]:
    """Every local file. In a store, where each look is a request, one of each folder."""
    by_place = {
        file.location if stores.is_local(file.location) else posixpath.dirname(file.location): file
        for file in files
    }
    return list(by_place.values())


class ClusterExecutor:
    def __init__(self, nodes: Nodes, site: Site, visit_id: str) -> None:
        self._nodes, self._site, self._visit_id = nodes, site, visit_id
        self._last_nodes: dict[str, str] = {}  # by task: its next attempt had better go elsewhere
        self._held: Sequence[HeldRuns] = ()
        self._held_reference: Any = ()

    async def arrange(self, runs: list[Run]) -> Sequence[Run]:
        return runs  # none: the nodes hold them

    async def attempt(self, attempt: Attempt, monitor: Monitor) -> Outcome:
        avoid = self._last_nodes.get(attempt.task_id, "")
        async with self._nodes.core(attempt.id, monitor, avoid) as node:
            self._last_nodes[attempt.task_id] = node.name
            outcome, log, silent_peer = await self._run_on(node, attempt)
        if silent_peer:
            await self._require_alive(silent_peer)
            why = f"node {node.name} cannot fetch from node {silent_peer}; check their network"
            return Outcome(failure=Failure(why, retry=True))
        if not log:
            return outcome
        (path := self._site.scratch / f"{attempt.id}.log").write_bytes(log)
        return outcome._replace(log=path)

    async def _run_on(self, node: Node, attempt: Attempt) -> Reply:
        held = ()
        if isinstance(task := attempt.task, ReduceTask):
            # The list of all maps is the same for every reducer, so a node is sent it only once.
            if task.held is not self._held:
                self._held, self._held_reference = task.held, ray.put(task.held)
            held, attempt = self._held_reference, attempt._replace(task=task._replace(held=()))
        reference = node.agent.attempt.remote(self._visit_id, attempt, held)
        try:
            reply: Reply = await self._nodes.answer(node, reference)
        except trio.Cancelled:
            node.agent.stop.remote(attempt.id)
            with trio.move_on_after(_STOP_SECONDS, shield=True), suppress(NodeLost):
                await self._nodes.answer(node, reference)
            raise
        return reply

    async def _require_alive(self, name: str) -> None:
        """A node is not given up on another's word, which may be the one that is cut off."""
        if not (node := self._nodes.alive.get(name)):
            raise NodeLost
        await self._nodes.answer(node, node.agent.describe.remote())
