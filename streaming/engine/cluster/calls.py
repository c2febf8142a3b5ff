"""Ray from trio: the connection, and calls that can be cancelled."""

import logging
import socket
import threading
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from typing import Any, ClassVar, TypeAlias

import ray
import trio
from ray.exceptions import RayError, RayTaskError

from streaming.job.errors import StreamingError, UsageError, printable
from streaming.programs.threads import in_thread_shielded

Handle: TypeAlias = Any
"""Ray's handle of an `Agent`."""

# Ray itself would go on trying an address where nothing listens for many minutes.
_CONNECT_SECONDS = 10


class Unreachable(Exception):
    """Ray could not bring a call to its agent, or the answer back."""


async def answer(reference: Any) -> Any:
    """What a remote call returned, or the StreamingError that it raised. Cancelling only stops
    the wait."""
    future, ready, token = reference.future(), trio.Event(), trio.lowlevel.current_trio_token()

    def wake(_: object) -> None:
        with suppress(trio.RunFinishedError):
            token.run_sync_soon(ready.set)

    future.add_done_callback(wake)
    await ready.wait()
    try:
        return future.result()
    except RayTaskError as error:
        if isinstance(error.cause, StreamingError):
            raise error.cause from None
        raise
    except RayError as error:
        raise Unreachable(str(error).strip().rpartition("\n")[2]) from error


class _Connection:
    """A process has one, however many pools are open. One that the caller made is left to it."""

    lock = threading.Lock()
    users: ClassVar[list[str]] = []
    is_ours = False

    @classmethod
    def join(cls, address: str) -> None:
        with cls.lock:
            if cls.users and cls.users[0] != address:
                raise UsageError(f"this process is running a job on {cls.users[0]}; wait for it")
            if not ray.is_initialized():
                _connect(address)
                cls.is_ours = True
            cls.users.append(address)

    @classmethod
    def leave(cls) -> None:
        with cls.lock:
            cls.users.pop()
            if cls.is_ours and not cls.users:
                cls.is_ours = False
                ray.shutdown()


@asynccontextmanager
async def connected(address: str) -> AsyncIterator[None]:
    # Off the main thread, Ray leaves the signal handlers alone.
    await in_thread_shielded(_Connection.join, address)
    try:
        yield
    finally:
        await in_thread_shielded(_Connection.leave)


def _connect(address: str) -> None:
    host, _, port = address.rpartition(":")
    if address != "auto" and not (host and "/" not in host and port.isdecimal()):
        raise UsageError(
            printable(f"-cluster {address}: give the HOST:PORT of a Ray head node, or auto")
        )
    try:
        if address != "auto":
            socket.create_connection((host.strip("[]"), int(port)), _CONNECT_SECONDS).close()
        ray.init(address, logging_level=logging.CRITICAL, log_to_driver=False)
    except (OSError, RuntimeError, ValueError, RayError) as error:
        why = getattr(error, "strerror", None) or str(error).strip().partition("\n")[0]
        raise UsageError(
            printable(
                f"cannot join the Ray cluster at {address}: {why.rstrip('.')}\n"
                "Run this on a node of a running cluster, with RAY_AUTH_MODE=token and its token."
            )
        ) from None
