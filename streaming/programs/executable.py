"""A program that reads records on stdin and prints records on stdout.

It has succeeded once it has exited with status 0, its stdout has ended, and its input was read
without error. None of the three implies another.
"""

import os
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from streaming.job.counters import UNREAD_BYTES
from streaming.job.errors import DataError, ProgramError
from streaming.job.settings import Command, Role, Wire
from streaming.programs.command import Argv
from streaming.programs.exits import check_exits
from streaming.programs.nursery import open_nursery
from streaming.programs.process import Processes, running
from streaming.programs.program import Context, Sink, Source
from streaming.programs.pumps import Pipe, Pulse, read_chunks, write_all
from streaming.programs.threads import in_thread
from streaming.records import wire
from streaming.records.arrays import Bytes

# How long a process that outlives the program may hold its stdout, idle, before we give up.
LINGER_SECONDS = 10.0


class Executable(NamedTuple):
    role: Role
    command: Command
    stages: tuple[Argv, ...]

    @property
    def name(self) -> str:
        return f"`{self.command.text}`"

    @property
    def stdin(self) -> Wire:
        return self.command.stdin

    async def run(self, source: Source, sink: Sink, context: Context) -> None:
        unsent = 0
        cut_short: DataError | None = None

        async def feed(pulse: Pulse) -> None:
            nonlocal unsent
            unsent = await in_thread(_feed, source, self.stdin, stdin, pulse)

        # We keep the reading end of its stdin, which shows how far the program has read.
        with Pipe(large=True) as stdin, Pipe(large=True) as stdout:
            async with (
                running(
                    self.stages, context, stdin.reader, stdout.writer, stdin.unread
                ) as processes,
                open_nursery() as pumps,
            ):
                stdout.close(stdout.writer)
                pumps.start_soon(feed, processes.pulse)
                async with open_nursery() as draining:
                    draining.start_soon(_fail_if_lingering, processes, context.timeout)
                    cut_short = await in_thread(self._drain, stdout, sink, processes.pulse, context)
                    draining.cancel_scope.cancel()
                await processes.exited.wait()
                if context.exit_is_failure:
                    check_exits(self.stages, processes.statuses)
                unread = stdin.unread()
                stdin.close(stdin.reader)
        if cut_short:
            raise ProgramError(f"printed broken records: {cut_short}")
        if unread + unsent:
            context.log.counters[UNREAD_BYTES] += unread + unsent

    def _drain(self, stdout: Pipe, sink: Sink, pulse: Pulse, context: Context) -> DataError | None:
        """Returns a fault that only the end of the output revealed, as a crash may explain it."""
        ended = False

        def chunks() -> Iterator[Bytes]:
            nonlocal ended
            yield from read_chunks(stdout.reader, context.chunk_bytes, pulse, prompt=False)
            ended = True

        sink(wire.no_records(self.command.stdout))
        batches = wire.decode(chunks(), self.command.stdout)
        while True:
            try:
                batch = next(batches, None)
            except DataError as error:
                if ended:
                    return error
                raise ProgramError(f"printed broken records: {error}") from None
            if batch is None:
                return None
            with pulse.our_turn():
                sink(batch)


def _feed(source: Source, spelling: Wire, stdin: Pipe, pulse: Pulse) -> int:
    """Returns how many bytes the program did not wait for.

    Those are still read, so that neither counters nor a damaged input depend on timing.
    """
    os.set_blocking(stdin.writer, False)
    spelt = (
        item if isinstance(item, np.ndarray) else wire.encode(item, spelling) for item in source
    )
    unsent = 0
    for data in pulse.pulling(spelt):
        unsent += len(data) if unsent else write_all(stdin.writer, data, pulse)
    stdin.close(stdin.writer)
    return unsent


async def _fail_if_lingering(processes: Processes, timeout: float) -> None:
    await processes.exited.wait()
    seconds = min(LINGER_SECONDS, timeout / 2)
    await processes.silent_for(seconds, processes.cpu_ticks)
    raise ProgramError(
        f"exited, but a process that it left in the background kept its stdout open, idle, "
        f"for {seconds:g} s",
        hint="Its output may be incomplete. Wait for background work, or redirect it: >/dev/null",
        lasting=True,
    )
