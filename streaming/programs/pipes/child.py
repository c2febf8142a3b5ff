"""One child, from its start to its exit. Only DONE means success: the exit status means nothing.

The library ends each task by waiting for its ping thread, which sleeps five seconds at a time, and
only then flushes its last output. That wait holds no worker and is not held against the timeout.
"""

import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import BinaryIO

import trio

from streaming.job.errors import ProgramError, naming
from streaming.programs.command import Argv
from streaming.programs.executable import LINGER_SECONDS
from streaming.programs.exits import describe_exit, exit_hint
from streaming.programs.nursery import open_nursery
from streaming.programs.pipes.door import PASSWORD_VARIABLE, PORT_VARIABLE, Door, open_door
from streaming.programs.pipes.results import Tally
from streaming.programs.pipes.up import Messages, read_messages
from streaming.programs.process import Processes, running
from streaming.programs.program import Context
from streaming.programs.pulse import Pulse
from streaming.programs.pumps import Feeder, read_chunks
from streaming.programs.threads import in_thread
from streaming.records.arrays import Bytes

_IDLE_WAIT_SECONDS = 5.5
# CPU time is counted in ticks of 10 ms. Even on a crowded machine a busy child earns one in this.
_QUIET_SECONDS = 0.15
# How long after the end of its connection a child's exit may come.
_PARTING_SECONDS = 1.0
_MAX_STATUS_BYTES = 200


class Child:
    """`commands` go down, with a copy to `transcript`, and what comes up goes to `receive`."""

    def __init__(
        self,
        commands: Iterable[Bytes],
        receive: Callable[[Messages], None],
        context: Context,
        transcript: Path | None,
    ) -> None:
        self._commands, self._receive, self._context = commands, receive, context
        self._transcript = transcript
        self._tally = Tally()
        self._connected = self._all_sent = False
        self._last_traffic = 0.0

    async def run(self, argv: Argv) -> None:
        """Raises ProgramError. The counters of a child that fails are not kept."""
        async with open_door(self._context.scratch) as door:
            context = self._context._replace(env={**self._context.env, **door.variables})
            try:
                async with running([argv], context, progress=self._excuse) as processes:
                    if not await self._converse(door, processes):
                        raise await self._ended_early(argv, processes)
                    await processes.exited.wait()  # it may still be writing files of its own
            except ProgramError as error:
                raise (error if self._connected else _explain(error, door, context)) from None
        for (group, name), amount in self._tally.totals.items():
            context.log.count(group, name, amount)

    async def _converse(self, door: Door, processes: Processes) -> bool:
        """Whether it got as far as DONE."""
        done = False

        async def notice_exit() -> None:
            await processes.exited.wait()
            if self._connected:  # its last messages may still be on their way
                await processes.silent_for(LINGER_SECONDS, lambda: None)
            nursery.cancel_scope.cancel()

        async def feed(connection: int) -> None:
            if await in_thread(self._feed, connection, door.request, processes.pulse):
                self._all_sent, self._last_traffic = True, time.monotonic()
                await _until_idle(processes)
                self._context.give_up_worker()

        async with open_nursery() as nursery:
            nursery.start_soon(notice_exit)
            connection = await door.child()
            self._connected = True
            nursery.start_soon(feed, connection)
            done = await in_thread(self._drain, connection, processes.pulse)
            nursery.cancel_scope.cancel()
        return done

    def _feed(self, connection: int, request: bytes, pulse: Pulse) -> bool:
        """Whether all was sent."""
        with ExitStack() as stack:
            commands = self._commands
            if self._transcript:
                self._transcript.parent.mkdir(parents=True, exist_ok=True)
                stack.enter_context(naming(self._transcript))
                (copy := stack.enter_context(self._transcript.open("wb"))).write(request)
                commands = _copied(commands, copy)
            return Feeder(connection, commands, pulse).finish()

    def _drain(self, connection: int, pulse: Pulse) -> bool:
        def chunks() -> Iterator[Bytes]:
            with suppress(ConnectionResetError):  # it exited with input unread
                yield from read_chunks(connection, self._context.chunk_bytes, pulse, prompt=True)

        for messages in read_messages(chunks()):
            with pulse.our_turn():
                self._tally.add(messages)
                if len((statuses := messages.statuses()).starts):
                    status = statuses.item(-1)[:_MAX_STATUS_BYTES]
                    self._context.log.status = status.decode(errors="replace").strip()
                self._receive(messages)
            self._last_traffic = time.monotonic()
            if messages.done:
                return True
        return False

    def _excuse(self) -> float | None:
        """Keeps changing while the child's silence may be the library's idle wait."""
        now = time.monotonic()
        return now if self._all_sent and now < self._last_traffic + _IDLE_WAIT_SECONDS else None

    async def _ended_early(self, argv: Argv, processes: Processes) -> ProgramError:
        with trio.move_on_after(_PARTING_SECONDS):
            await processes.exited.wait()
        if not processes.exited.is_set():
            return ProgramError("closed its connection before it had finished the task")
        (status,) = processes.statuses
        when = "it had finished the task" if self._connected else "it had connected"
        return ProgramError(f"{describe_exit(status)} before {when}", exit_hint(argv, status))


def _copied(commands: Iterable[Bytes], copy: BinaryIO) -> Iterator[Bytes]:
    for data in commands:
        copy.write(data.data)
        yield data


async def _until_idle(processes: Processes) -> None:
    """Return once the child is neither computing nor talking."""
    before = None
    while True:
        now = processes.pulse.beats, await in_thread(processes.cpu_ticks)
        if now == before and not processes.pulse.kept_waiting:
            return
        before = now
        await trio.sleep(_QUIET_SECONDS)


def _explain(error: ProgramError, door: Door, context: Context) -> ProgramError:
    """Why a child never got through the door. Its last words are in the log by now."""
    said = context.log.tail()
    if "Illegal text protocol command" in said:
        return ProgramError(
            f"never connected: it did not get the variable {PORT_VARIABLE}",
            hint="sh drops variables with dots in their names. Start a wrapper with #!/bin/bash.",
            lasting=True,
        )
    hint = f"It must be able to read the password file that {PASSWORD_VARIABLE} names."
    if door.heard_wrong_answer:
        return ProgramError("failed authentication: its answer shows a wrong password", hint)
    if "failed to authenticate" in said:
        return ProgramError("failed authentication: it has a wrong password", hint, lasting=True)
    if door.was_called:
        cause = str(error).removesuffix(" before it had connected")
        return ProgramError(f"did not answer the authentication request, and {cause}", hint)
    if "error while loading shared libraries" in said:
        hint = "Install the library, or name its folder with -cmdenv LD_LIBRARY_PATH=DIR."
        return ProgramError(str(error), hint, lasting=True)
    hint = "It must be linked against Hadoop's Pipes library, and a wrapper must be bash, not sh."
    return ProgramError(str(error), error.hint or hint)
