"""What one attempt works with: its folders, its environment and its store of runs."""

import os
from collections import Counter
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import ExitStack, asynccontextmanager
from pathlib import Path
from typing import TypeAlias

from streaming.formats.writers import open_part
from streaming.job.counters import CounterName, Counters
from streaming.job.errors import ProgramError, naming
from streaming.programs.log import ProgramLog
from streaming.programs.program import Context, Program, Sink, Source
from streaming.programs.threads import in_thread, in_thread_shielded
from streaming.programs.watchdog_main import remove_tree
from streaming.records.batch import Batch
from streaming.shuffle.store import RunStore
from streaming.tasks.environment import program_environment, task_properties
from streaming.tasks.site import Site
from streaming.tasks.task import Attempt, MapTask, Monitor

Producer: TypeAlias = Callable[[Sink], Awaitable[None]]
"""A stage of a task, with its input already connected."""


class Bench:
    def __init__(self, site: Site, attempt: Attempt, monitor: Monitor, name: str) -> None:
        task, plan = attempt.task, site.plan
        self.site, self.attempt, self.monitor = site, attempt, monitor
        self.counters: Counters = Counter()  # the framework's; the programs' are in the log
        self.culprit: Program | None = None
        workers = site.share.workers  # tasks start in order, so the last few have them to spare
        self.tuning = site.tuning(attempt.peers - task.number // workers * workers)
        # Short, because a program may put a socket in its TMPDIR, and those paths are limited.
        scratch = site.scratch / f"{task.phase[0]}{task.number}.{attempt.number}{name}"
        output = scratch / "output" if name else site.staging / attempt.id
        cwd = plan.directory if site.links is None else scratch / "work"
        self.store = RunStore(Path(f"{scratch}.run"), site.share.budget, self.tuning)
        own = task_properties(attempt, output, site.scratch)
        will_sort = isinstance(task, MapTask) and plan.reducers > 0
        marker = site.watchdog.marker
        self.context = Context(
            cwd=cwd,
            env=program_environment(site.environment, own, plan, cwd, scratch, marker),
            properties={**plan.properties, **own},
            scratch=scratch,
            output=output,
            split=task.split if isinstance(task, MapTask) else None,
            reducers=plan.reducers,
            log=ProgramLog(Path(f"{scratch}.log"), plan.reporter_prefix),
            watchdog=site.watchdog,
            timeout=plan.timeout,
            exit_is_failure=plan.exit_is_failure,
            chunk_bytes=site.large_chunk_bytes if will_sort else site.chunk_bytes,
            give_up_worker=monitor.give_up_worker,
        )

    async def run(self, program: Program, source: Source, sink: Sink) -> None:
        try:
            await program.run(source, sink, self.context)
        except ProgramError:
            self.culprit = self.culprit or program
            raise

    def counting(self, name: CounterName, sink: Sink) -> Sink:
        self.counters[name] = 0

        def count(batch: Batch) -> None:
            self.counters[name] += len(batch)
            sink(batch)

        return count

    async def write_part(self, produce: Producer) -> None:
        stem = self.context.output / f"part-{self.attempt.task.number:05}"
        with ExitStack() as part:
            part.enter_context(naming(stem))
            opening = open_part(stem, self.site.cast.output, self.site.large_chunk_bytes)
            write = part.enter_context(opening)
            await produce(write)
            await in_thread(part.close)


@asynccontextmanager
async def open_bench(
    site: Site, attempt: Attempt, monitor: Monitor, rerun: bool = False
) -> AsyncIterator[Bench]:
    """The private folder goes however the block ends. Of a rerun, nothing at all stays."""
    bench = Bench(site, attempt, monitor, ".rerun" if rerun else "")
    context = bench.context
    try:
        context.scratch.mkdir()
        context.output.mkdir()
        if site.links is not None:
            context.cwd.mkdir()
            for name, target in site.links.items():
                (context.cwd / name).symlink_to(target)
        yield bench
    finally:
        await remove_folder(context.scratch)
        if rerun:
            bench.store.drop_all()
            context.log.path.unlink(missing_ok=True)


async def remove_folder(folder: Path) -> None:
    try:
        os.rmdir(folder)  # the usual case, which is not worth a thread
    except OSError:
        await in_thread_shielded(remove_tree, str(folder))
