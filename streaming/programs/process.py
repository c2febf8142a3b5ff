"""The life of a program's processes: start, log, watch for silence, and end them all."""

import os
import subprocess
from collections.abc import AsyncIterator, Callable, Sequence
from contextlib import ExitStack, asynccontextmanager, suppress
from pathlib import Path

import trio

from streaming.job.errors import ProgramError
from streaming.programs.command import Argv
from streaming.programs.nursery import open_nursery
from streaming.programs.program import Context
from streaming.programs.pulse import Pulse
from streaming.programs.pumps import Pipe, read_chunks
from streaming.programs.threads import in_thread
from streaming.programs.watchdog_main import kill_group

# How long a process left in the background may keep stderr open once all else is over.
_STDERR_GRACE_SECONDS = 1.0
_SILENCE_CHECKS = 10


class Processes:
    """The stages of one program. Each leads a process group of its own."""

    def __init__(self) -> None:
        self.pulse = Pulse()
        self.exited = trio.Event()  # all of the stages, though perhaps not their children
        self.stages: list[subprocess.Popen[bytes]] = []
        self._killed = False

    @property
    def statuses(self) -> list[int]:
        """Once they have exited. A signal is negative."""
        return [stage.returncode for stage in self.stages]

    def kill(self) -> None:
        # Once only: the id of a group that has emptied can be given to another.
        if not self._killed:
            self._killed = True
            for stage in self.stages:
                kill_group(stage.pid)

    def cpu_ticks(self) -> int:
        """Grows while anything in the groups computes. Always 0 where there is no /proc."""
        groups, ticks = {stage.pid for stage in self.stages}, 0
        for stat in Path("/proc").glob("[0-9]*/stat"):
            with suppress(OSError, IndexError):
                fields = stat.read_bytes().rpartition(b")")[2].split()
                ticks += int(fields[11]) + int(fields[12]) if int(fields[2]) in groups else 0
        return ticks

    async def silent_for(self, seconds: float, progress: Callable[[], object]) -> None:
        """Return once neither the pulse nor `progress()` has changed for that long."""
        # Counting checks, not reading the clock, forgives the time that we were suspended.
        last, quiet = (self.pulse.beats, None), 0
        checked = trio.current_time()
        while quiet < _SILENCE_CHECKS:
            await trio.sleep_until(checked + seconds / _SILENCE_CHECKS)
            checked = trio.current_time()  # first, as `progress` can be slow on a busy machine
            now = self.pulse.beats, progress()
            quiet = quiet + 1 if now == last and not self.pulse.kept_waiting else 0
            last = now  # type: ignore[assignment]


@asynccontextmanager
async def running(
    stages: Sequence[Argv],
    context: Context,
    stdin: int = subprocess.DEVNULL,
    stdout: int | None = None,
    progress: Callable[[], object] = lambda: None,
) -> AsyncIterator[Processes]:
    """Run a pipeline for the length of the block. Its stdout is by default logged, as stderr is.

    Raises ProgramError if it cannot start or stays silent past the timeout. However the block
    ends, every process in the groups is dead afterwards.
    """
    processes = Processes()
    log_read = trio.Event()

    async def read_log(descriptor: int) -> None:
        await in_thread(_copy_log, descriptor, processes.pulse, context)
        log_read.set()

    async def reap() -> None:
        await in_thread(_reap, processes, context)
        processes.exited.set()

    async def watch() -> None:
        try:
            await processes.silent_for(context.timeout, progress)
            raise ProgramError(
                f"timed out: it read and wrote nothing for {context.timeout:g} s, and was killed",
                hint="If it needs longer, raise -D mapreduce.task.timeout (ms; 0 is no limit), "
                "or have it print reporter:status: lines on stderr.",
            )
        finally:
            processes.kill()  # at once on a cancel, which is what frees the threads

    context.log.start_program()
    with ExitStack() as stack:
        stack.callback(context.log.end_program)
        log = stack.enter_context(Pipe())
        stack.callback(_reap, processes, context)
        stack.callback(processes.kill)
        ends = stdin, log.writer if stdout is None else stdout, log.writer
        await in_thread(_spawn, stages, ends, context, processes, stack)
        log.close(log.writer)
        async with open_nursery() as nursery:
            nursery.start_soon(watch)
            nursery.start_soon(reap)
            nursery.start_soon(read_log, log.reader)
            try:
                yield processes
            except ProgramError:
                processes.kill()
                with trio.move_on_after(_STDERR_GRACE_SECONDS):
                    await log_read.wait()  # its last words are the likely explanation
                raise
            with trio.move_on_after(_STDERR_GRACE_SECONDS):
                await log_read.wait()
            nursery.cancel_scope.cancel()


def _spawn(
    stages: Sequence[Argv],
    ends: tuple[int, int, int],
    context: Context,
    processes: Processes,
    stack: ExitStack,
) -> None:
    stdin, stdout, stderr = ends
    with ExitStack() as joints:
        for number, argv in enumerate(stages, 1):
            joint = joints.enter_context(Pipe()) if number < len(stages) else None
            try:
                stage = subprocess.Popen(
                    argv,
                    stdin=stdin,
                    stdout=joint.writer if joint else stdout,
                    stderr=stderr,
                    cwd=context.cwd,
                    env=context.env,
                    start_new_session=True,
                )
            except OSError as error:
                raise ProgramError(f"could not be started: {error.strerror}") from None
            processes.stages.append(stage)
            stack.enter_context(context.watchdog.covering("group", str(stage.pid)))
            stdin = joint.reader if joint else stdin


def _reap(processes: Processes, context: Context) -> None:
    for stage in processes.stages:
        if stage.returncode is None:
            _, status, usage = os.wait4(stage.pid, 0)  # unlike `wait`, it tells the CPU time
            stage.returncode = os.waitstatus_to_exitcode(status)
            context.log.cpu_seconds += usage.ru_utime + usage.ru_stime


def _copy_log(descriptor: int, pulse: Pulse, context: Context) -> None:
    for chunk in read_chunks(descriptor, 1 << 16, pulse, prompt=True):
        context.log.write(chunk.tobytes())
