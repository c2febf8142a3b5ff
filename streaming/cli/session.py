"""Run jobs as the whole of a process, which may do what a library must not: take signals, and
set up the interpreter and the allocators for itself."""

import gc
import os
import signal
import sys
import threading
from collections.abc import Awaitable, Callable
from typing import TypeVar

from streaming.cli.main import Signalled
from streaming.job.numpy_setup import OWN_PROCESS, import_numpy
from streaming.job.sizes import parse_size

T = TypeVar("T")

# If cleaning up takes longer, we die anyway, and the watchdog finishes it.
_CLEAN_UP_SECONDS = 0.7


def run_interruptibly(work: Callable[[], Awaitable[T]], memory: str | None) -> T:
    """Under trio. SIGINT, SIGTERM and SIGHUP cancel the work, and then Signalled is raised."""
    _load_engine()
    import trio

    from streaming.engine.allocators import tune_allocators
    from streaming.programs.nursery import open_nursery

    tune_allocators(parse_size(memory))
    # One that is ignored, as under nohup, stays so.
    stoppers = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)
    taken = [number for number in stoppers if signal.getsignal(number) is not signal.SIG_IGN]

    async def main() -> T:
        cause = signal.SIGINT

        async def stop_on_signal() -> None:
            nonlocal cause
            cause = signal.Signals(await anext(signals))
            deadline = threading.Timer(_CLEAN_UP_SECONDS, os._exit, [128 + cause])
            deadline.daemon = True
            deadline.start()
            nursery.cancel_scope.cancel()

        with trio.open_signal_receiver(*taken or [signal.SIGUSR1]) as signals:
            async with open_nursery() as nursery:
                nursery.start_soon(stop_on_signal)
                result = await work()
                nursery.cancel_scope.cancel()
                return result
        raise Signalled(cause)

    return trio.run(main)


def _load_engine() -> None:
    # Imports make many objects and no garbage, so collecting meanwhile is wasted time.
    gc.disable()
    # Arrow would spend a third of a second on pandas, if it is installed, to no purpose of ours.
    sys.modules.setdefault("pandas", None)  # type: ignore[arg-type]
    import_numpy(OWN_PROCESS)
    import streaming.api  # noqa: F401

    gc.freeze()
    gc.enable()
