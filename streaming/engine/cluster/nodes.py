"""The driver's view of the nodes: which are alive, and which has a core free."""

from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager, suppress
from typing import Any

import ray
import trio

from streaming.engine.cluster.calls import Handle, Unreachable, answer
from streaming.engine.pool import NodeLost
from streaming.job.errors import StreamingError, TaskFailed
from streaming.programs.nursery import open_nursery
from streaming.tasks.task import Monitor

_POLL_SECONDS = 0.5


class Node:
    def __init__(self, name: str, agent: Handle, cores: int) -> None:
        self.name, self.agent, self.cores = name, agent, cores
        self.running: dict[str, Monitor] = {}  # by attempt id

    @property
    def load(self) -> float:
        return len(self.running) / self.cores


class Nodes:
    def __init__(self, nodes: list[Node]) -> None:
        self.alive = {node.name: node for node in nodes}
        self.lost: list[str] = []
        self._last_words = ""
        self._waiting = trio.lowlevel.ParkingLot()

    async def answer(self, node: Node, reference: Any) -> Any:
        """The answer to a call on `node`. If there is none, the node is given up: NodeLost."""
        try:
            return await answer(reference)
        except Unreachable as error:
            if self.alive.pop(node.name, None):
                self.lost.append(node.name)
                self._last_words = f"{node.name}: {error}"
                ray.kill(node.agent)  # in case it is only cut off for a while
                self._waiting.unpark_all()
            raise NodeLost from None

    async def on_all(self, call: Callable[[Handle], Any]) -> None:
        """Call every living agent at once. An error says which node it came from."""

        async def on(node: Node, reference: Any) -> None:
            try:
                with suppress(NodeLost):
                    await self.answer(node, reference)
            except StreamingError as error:
                raise type(error)(f"node {node.name}: {error}") from None

        async with open_nursery() as nursery:
            for node in self.alive.values():
                nursery.start_soon(on, node, call(node.agent))

    @asynccontextmanager
    async def core(self, attempt_id: str, monitor: Monitor, avoid: str) -> AsyncIterator[Node]:
        """The least busy node with a free core; the one named `avoid` only if no other has one."""
        while not (free := [node for node in self.alive.values() if node.load < 1]):
            if not self.alive:
                raise TaskFailed(f"every node of the cluster was lost, the last {self._last_words}")
            await self._waiting.park()
        node = min(free, key=lambda node: (node.name == avoid, node.load))
        node.running[attempt_id], monitor.node = monitor, node.name
        try:
            yield node
        finally:
            del node.running[attempt_id]
            self._waiting.unpark_all()

    async def watch(self, node: Node) -> None:
        """Relay progress until the node is lost. This also finds the loss of one that is idle."""
        with suppress(NodeLost):
            while True:
                await trio.sleep(_POLL_SECONDS)
                progress = await self.answer(node, node.agent.progress.remote())
                for attempt_id in progress.keys() & node.running.keys():
                    monitor = node.running[attempt_id]
                    monitor.done_bytes, monitor.relayed_status = progress[attempt_id]
