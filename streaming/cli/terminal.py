"""A job's events on stderr: a live bar on a terminal, a few plain lines anywhere else."""

import os
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import TYPE_CHECKING

from streaming.job.counters import Counters, grouped
from streaming.job.errors import printable
from streaming.job.events import (
    AttemptEnded,
    Event,
    JobEnded,
    JobStarted,
    Notice,
    Progress,
    TaskLog,
)
from streaming.job.sizes import counted, format_size

if TYPE_CHECKING:
    from streaming.cli.live import LiveBars

# A job that is over sooner needs no bar, and is spared the time that loading one takes.
_BAR_AFTER_SECONDS = 0.3
_PLAIN_PROGRESS_SECONDS = 30


class Terminal:
    """A listener. Several jobs can share one, each through `event` with a label of its own."""

    def __init__(self, quiet: bool) -> None:
        self._quiet = quiet
        self._is_live = not quiet and sys.stderr.isatty() and os.environ.get("TERM") != "dumb"
        self._bars: LiveBars | None = None
        self._opened = self._last_plain = time.monotonic()
        self._outputs: dict[str, str] = {}
        self._failed: dict[tuple[str, str, int], str] = {}

    def __call__(self, event: Event, label: str = "") -> None:
        prefix = f"{label}: " if label else ""
        match event:
            case Notice(text):
                self.say(f"streaming: {prefix}{text}")
            case TaskLog(_, text):
                self.say(text.replace("\r\n", "\n").replace("\r", "\n").removesuffix("\n"))
            case _ if self._quiet:
                pass
            case JobStarted():
                self._outputs[label] = event.output
                self.say(prefix + _describe_start(event))
            case Progress():
                self._progress(event, prefix)
            case AttemptEnded(state="failed"):
                self._failed[label, event.phase, event.task] = event.failure
            case AttemptEnded(state="succeeded"):
                # Told only now, so that a task that never succeeds is reported just once.
                if failure := self._failed.pop((label, event.phase, event.task), None):
                    self.say(f"{prefix}Recovered: {failure}")
            case JobEnded(failure=None):
                if self._bars:
                    self._bars.remove(prefix)
                self.say(format_counters(event.counters))
                where = "" if (output := self._outputs[label]) == "-" else f" Output: {output}"
                self.say(f"{prefix}Done in {event.seconds:.1f} s.{where}")

    def say(self, text: str) -> None:
        with suppress(OSError):  # a job is worth more than its log
            print(printable(text), file=sys.stderr, flush=True)

    def close(self) -> None:
        if self._bars:
            self._bars.close()

    def _progress(self, progress: Progress, prefix: str) -> None:
        now = time.monotonic()
        if self._is_live and not self._bars and now - self._opened > _BAR_AFTER_SECONDS:
            from streaming.cli.live import LiveBars

            self._bars = LiveBars()
        if self._bars:
            self._bars.show(progress, prefix)
        elif not self._is_live and now - self._last_plain > _PLAIN_PROGRESS_SECONDS:
            self._last_plain = now
            self.say(f"{prefix}{progress.phase}: {describe_progress(progress)}")


@contextmanager
def open_terminal(quiet: bool) -> Iterator[Terminal]:
    terminal = Terminal(quiet)
    try:
        yield terminal
    finally:
        terminal.close()


def format_counters(counters: Counters) -> str:
    """Hadoop's block, which clients parse."""
    lines = [f"Counters: {len(counters)}"]
    for group, amounts in grouped(counters).items():
        lines += [f"\t{group}", *(f"\t\t{name}={amount}" for name, amount in amounts.items())]
    return "\n".join(lines)


def describe_progress(progress: Progress) -> str:
    sizes = f"{format_size(progress.done_bytes)} of {format_size(progress.total_bytes)}"
    status = f", {progress.status}" if progress.status else ""
    return f"{sizes}, {progress.done_tasks} of {progress.total_tasks} tasks{status}"


def _describe_start(job: JobStarted) -> str:
    return (
        f"Running {counted(job.maps, 'map')} over {format_size(job.input_bytes)} and "
        f"{counted(job.reduces, 'reduce')}, on {counted(job.workers, 'worker')} "
        f"with {format_size(job.memory)}."
    )
