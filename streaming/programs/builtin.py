"""A built-in class, run in this process."""

from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple, cast

from streaming.job.settings import Role, Wire
from streaming.programs.program import Context, Sink, Source
from streaming.programs.pulse import Pulse
from streaming.programs.threads import in_thread
from streaming.records.batch import Batch


class BuiltinProgram(NamedTuple):
    role: Role
    name: str
    transform: Callable[[Iterable[Batch]], Iterator[Batch]]
    stdin: Wire | None = None

    async def run(self, source: Source, sink: Sink, context: Context) -> None:
        def work() -> None:
            for batch in self.transform(Pulse().pulling(cast(Iterable[Batch], source))):
                sink(batch)

        await in_thread(work)
