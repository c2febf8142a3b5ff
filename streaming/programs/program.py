"""What every kind of program looks like to a task."""

from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import NamedTuple, Protocol, TypeAlias

from streaming.job.settings import Role, Wire
from streaming.job.splits import Split
from streaming.programs.log import ProgramLog
from streaming.programs.watchdog import Watchdog
from streaming.records.arrays import Bytes
from streaming.records.batch import Batch

Source: TypeAlias = Iterable[Batch | Bytes]
"""A program's input. Bare bytes are whole records, already spelt for its `stdin`."""

Sink: TypeAlias = Callable[[Batch], None]


class Context(NamedTuple):
    """The surroundings of one attempt."""

    cwd: Path
    env: Mapping[str, str]
    properties: Mapping[str, str]  # the job's and the task's
    scratch: Path  # private to the attempt, and removed after it
    output: Path  # whatever is here when the attempt succeeds joins the job's output
    split: Split | None  # None in a reduce task
    reducers: int
    log: ProgramLog
    watchdog: Watchdog
    timeout: float
    exit_is_failure: bool
    chunk_bytes: int  # how much to read from a program at once
    give_up_worker: Callable[[], None]  # on the trio thread, if the rest is mere waiting


class Program(Protocol):
    @property
    def role(self) -> Role: ...

    @property
    def name(self) -> str:
        """For messages."""

    @property
    def stdin(self) -> Wire | None:
        """How it wants its records spelt, or None if it takes only batches."""

    async def run(self, source: Source, sink: Sink, context: Context) -> None:
        """Pull all of `source` and give every output batch to `sink`.

        Both may block, so they are used in worker threads, each by one thread at a time. The
        first batch for `sink` may be empty, to tell the types. Raises ProgramError if the
        program fails. If cancelled, its processes are dead before this unwinds.
        """
