"""The job's end of the watchdog, which `watchdog_main` describes."""

import os
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import IO, Literal, NamedTuple, cast

from streaming.programs import watchdog_main

MARKER_VARIABLE = "STREAMING_WATCHDOG"


class Watchdog(NamedTuple):
    orders: IO[bytes]
    marker: str  # the value of MARKER_VARIABLE for every process of the job

    @contextmanager
    def covering(self, kind: Literal["group", "folder", "command"], *words: str) -> Iterator[None]:
        """Should we die in this block: kill the group, remove the folder, or run the command."""
        duty = " ".join([kind, *(os.fsencode(word).hex() for word in words)])
        self._send(f"+{duty}\n")
        try:
            yield
        finally:
            self._send(f"-{duty}\n")

    def _send(self, order: str) -> None:
        with suppress(BrokenPipeError):  # someone killed it; the job still cleans up for itself
            self.orders.write(order.encode())


@contextmanager
def open_watchdog(launcher: tuple[str, ...] = ()) -> Iterator[Watchdog]:
    """`launcher` is a command to start it through."""
    marker = os.urandom(8).hex()
    script = sys.executable, "-I", "-S", watchdog_main.__file__
    process = subprocess.Popen(
        [*launcher, *script, f"{MARKER_VARIABLE}={marker}"],
        # A job run by another job's task must not have its watchdog killed along with it.
        env={name: value for name, value in os.environ.items() if name != MARKER_VARIABLE},
        stdin=subprocess.PIPE,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        cwd="/",
        bufsize=0,
        start_new_session=True,
    )
    with process:
        try:
            yield Watchdog(cast(IO[bytes], process.stdin), marker)
        finally:
            # Not left to end of file, which a fork of a program that uses us would hold up.
            watchdog_main.kill_marked(f"{MARKER_VARIABLE}={marker}".encode())
            process.kill()
