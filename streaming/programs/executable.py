"""A program that reads records on stdin and prints records on stdout.

It has succeeded once it has exited with status 0, its stdout has ended, and its input was read
without error. None of the three implies another.
"""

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
from streaming.programs.pulse import Pulse
from streaming.programs.pumps import Feeder, Pipe, read_chunks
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

        async def feed_the_rest(feeder: Feeder) -> None:
            nonlocal unsent
            await in_thread(feeder.finish)
            # What it did not wait for is still read, so that neither counters nor a damaged
            # input depend on timing.
            unsent = await in_thread(feeder.count_unsent)

        # We keep the reading end of its stdin, which shows how far the program has read.
        with Pipe(large=True) as stdin, Pipe(large=True) as stdout:
            async with (
                running(
                    self.stages, context, stdin.reader, stdout.writer, stdin.unread
                ) as processes,
                open_nursery() as pumps,
            ):
                stdout.close(stdout.writer)
                pulse = processes.pulse
                feeder = Feeder(
                    stdin.writer, self._spelt(source), pulse, lambda: stdin.close(stdin.writer)
                )
                async with open_nursery() as draining:
                    draining.start_soon(_fail_if_lingering, processes, context.timeout)
                    cut_short = await in_thread(self._pump, feeder, stdout, sink, pulse, context)
                    draining.cancel_scope.cancel()
                if not feeder.is_done:  # it closed its stdout, or exited, with input still to come
                    pumps.start_soon(feed_the_rest, feeder)
                await processes.exited.wait()
                if context.exit_is_failure:
                    check_exits(self.stages, processes.statuses)
                with feeder.writing:
                    unread = stdin.unread()
                    stdin.close(stdin.reader)
        if cut_short:
            raise ProgramError(f"printed broken records: {cut_short}")
        if unread + unsent:
            context.log.counters[UNREAD_BYTES] += unread + unsent

    def _spelt(self, source: Source) -> Iterator[Bytes]:
        for item in source:
            yield item if isinstance(item, np.ndarray) else wire.encode(item, self.stdin)

    def _pump(
        self, feeder: Feeder, stdout: Pipe, sink: Sink, pulse: Pulse, context: Context
    ) -> DataError | None:
        """Returns a fault that only the end of the output revealed, as a crash may explain it."""
        ended = False
        bad_input: DataError | None = None

        def chunks() -> Iterator[Bytes]:
            nonlocal ended, bad_input
            try:
                yield from read_chunks(stdout.reader, context.chunk_bytes, pulse, feeder=feeder)
            except DataError as error:
                bad_input = error
                raise
            ended = True

        sink(wire.no_records(self.command.stdout))
        batches = wire.decode(chunks(), self.command.stdout)
        while True:
            try:
                batch = next(batches, None)
            except DataError as error:
                if bad_input:  # the feeder met it, and the program is not to blame
                    raise bad_input from bad_input.__cause__
                if ended:
                    return error
                raise ProgramError(f"printed broken records: {error}") from None
            if batch is None:
                return None
            with pulse.our_turn():
                sink(batch)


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
