"""Blocking work under trio."""

import inspect
import math
from collections.abc import AsyncIterator, Callable, Generator, Iterator
from contextlib import ExitStack, asynccontextmanager
from typing import TypeVar, TypeVarTuple

import trio

T = TypeVar("T")
Ts = TypeVarTuple("Ts")


async def in_thread(work: Callable[[*Ts], T], *args: *Ts) -> T:
    """Cancelling waits for `work`, which can hasten that with `check_cancelled`.

    A program's threads wait for each other, so a cap on threads could deadlock them. The number
    of workers is what bounds them.
    """
    return await trio.to_thread.run_sync(work, *args, limiter=trio.CapacityLimiter(math.inf))


async def in_thread_shielded(work: Callable[[*Ts], T], *args: *Ts) -> T:
    """For cleaning up, which must happen even after a cancel."""
    with trio.CancelScope(shield=True):
        return await in_thread(work, *args)
    raise AssertionError("nothing cancels this scope")


@asynccontextmanager
async def exit_stack_in_thread() -> AsyncIterator[ExitStack]:
    """A stack whose exits may block. They are not told of an exception."""
    stack = ExitStack()
    try:
        yield stack
    finally:
        await in_thread_shielded(stack.close)


@asynccontextmanager
async def closing_in_thread(items: Generator[T, None, None]) -> AsyncIterator[Iterator[T]]:
    """For a generator that, if it is left unfinished, may wait for threads of its own."""
    try:
        yield items
    finally:
        if inspect.getgeneratorstate(items) != inspect.GEN_CLOSED:  # else spare the thread
            await in_thread_shielded(items.close)
