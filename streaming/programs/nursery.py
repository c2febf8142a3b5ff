"""The one place where trio's exception groups are unwrapped."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

import trio


@asynccontextmanager
async def open_nursery() -> AsyncIterator[trio.Nursery]:
    """A nursery that raises its first failure bare: later ones are only that one's effects."""
    try:
        async with trio.open_nursery() as nursery:
            yield nursery
        return
    except BaseExceptionGroup as group:
        first: BaseException = group.split(trio.Cancelled)[1] or group
        while isinstance(first, BaseExceptionGroup):
            first = first.exceptions[0]
    raise first
