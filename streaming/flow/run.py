"""A flow from start to end: each step is a job that waits for the steps it needs."""

import os
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import TypeAlias

import trio

from streaming.api import run_blocking
from streaming.engine.fingerprint import digest, files_digest, folder_digest, whole_job
from streaming.engine.pool import Pool, open_pool
from streaming.engine.result import Result
from streaming.engine.run import run_job
from streaming.flow.graph import plan_flow
from streaming.flow.model import Flow
from streaming.flow.preflight import Ready, check_step
from streaming.flow.receipts import Receipt, save_receipt, what_changed
from streaming.formats import stores
from streaming.formats.listing import list_inputs
from streaming.job.errors import StorageError, StreamingError
from streaming.job.events import Event, Notice
from streaming.job.sizes import parse_size
from streaming.programs.nursery import open_nursery
from streaming.programs.threads import exit_stack_in_thread, in_thread, in_thread_shielded
from streaming.programs.watchdog import open_watchdog

FlowListener: TypeAlias = Callable[[Event, str], None]
"""Called with each event and the name of its step."""


class FlowFailed(StreamingError):
    """Some steps failed. Every step that does not need them has finished."""

    def __init__(
        self,
        failures: dict[str, StreamingError],
        not_run: Sequence[str],
        results: dict[str, Result],
    ) -> None:
        lines = [f"step {name} failed: {error}" for name, error in failures.items()]
        if not_run:
            lines.append(f"Not run: {', '.join(not_run)}")
        if results:
            lines.append(f"Finished: {', '.join(results)}. Add -resume to keep that work.")
        super().__init__("\n".join(lines))
        self.failures, self.not_run, self.results = failures, not_run, results

    def __reduce__(self) -> tuple[object, ...]:
        return FlowFailed, (self.failures, self.not_run, self.results)


def run_flow(
    flow: Flow,
    *,
    workers: int | None = None,
    memory: int | str | None = None,
    cluster: str | None = None,
    resume: bool = False,
    overwrite: bool = False,
    listener: FlowListener | None = None,
) -> dict[str, Result]:
    """Each step's result, by name. All steps share the workers and the memory.

    Raises FlowFailed if a step fails, and another StreamingError if no work was started.
    """
    work = partial(run_flow_async, flow, workers=workers, memory=memory, cluster=cluster)
    return run_blocking(partial(work, resume=resume, overwrite=overwrite, listener=listener))


async def run_flow_async(
    flow: Flow,
    *,
    workers: int | None = None,
    memory: int | str | None = None,
    cluster: str | None = None,
    resume: bool = False,
    overwrite: bool = False,
    listener: FlowListener | None = None,
) -> dict[str, Result]:
    """As `run_flow`, under trio. If cancelled, only the outputs of finished steps are left."""
    if overwrite:
        steps = {n: replace(s, job=replace(s.job, overwrite=True)) for n, s in flow.steps.items()}
        flow = replace(flow, steps=steps)
    nodes = plan_flow(flow)
    async with open_pool(workers, parse_size(memory), cluster) as pool:
        async with exit_stack_in_thread() as stack:
            watchdog = stack.enter_context(open_watchdog())
            ready = [
                await in_thread(check_step, node, flow.name, resume, pool.share, watchdog)
                for node in nodes
            ]
        runner = _Runner(flow.name, pool, resume, listener or (lambda event, step: None))
        await runner.run(ready)
    results = {name: runner.results[name] for name in flow.steps if name in runner.results}
    if failures := {name: runner.failures[name] for name in flow.steps if name in runner.failures}:
        not_run = [name for name in flow.steps if name not in results and name not in failures]
        raise FlowFailed(failures, not_run, results)
    return results


class _Runner:
    def __init__(self, flow: str, pool: Pool, resume: bool, listener: FlowListener) -> None:
        self._flow, self._pool, self._resume, self._listener = flow, pool, resume, listener
        self._runs: dict[str, str] = {}
        self.results: dict[str, Result] = {}
        self.failures: dict[str, StreamingError] = {}

    async def run(self, steps: Sequence[Ready]) -> None:
        ended = {step.node.name: trio.Event() for step in steps}
        # More steps than workers would only hold memory and descriptors while they wait.
        running = trio.Semaphore(max(1, self._pool.workers))

        async def in_turn(step: Ready) -> None:
            for name in step.node.needs:
                await ended[name].wait()
            if all(name in self.results for name in step.node.needs):
                try:
                    async with running:
                        self.results[step.node.name] = await self._skip_or_run(step)
                except StreamingError as error:
                    self.failures[step.node.name] = error
                    if any(
                        not end.is_set() for name, end in ended.items() if name != step.node.name
                    ):
                        self._say(step, "failed; the steps that do not need it go on")
            ended[step.node.name].set()

        async with open_nursery() as nursery:
            for step in steps:
                nursery.start_soon(in_turn, step)

    async def _skip_or_run(self, step: Ready) -> Result:
        node, earlier = step.node, step.receipt
        # Taken before the job, so that an edit made while it runs counts as a change next time.
        sources = await in_thread(self._sources, step)
        if earlier and not (changes := what_changed(earlier.sources, sources)):
            self._say(step, "unchanged, so skipped")
            self._runs[node.name] = earlier.run
            return Result(node.output, earlier.counters, node.plan.output)
        if earlier:
            self._say(step, f"running again, because of a change in {', '.join(changes)}")
        elif step.doubt:
            self._say(step, f"replacing the output, because {step.doubt}")
        job = replace(
            node.job,
            overwrite=node.job.overwrite or earlier is not None,
            resume=(node.job.resume or self._resume) and self._pool.is_local,
        )
        result = await run_job(job, self._pool, lambda event: self._listener(event, node.name))
        self._runs[node.name] = os.urandom(8).hex()
        try:
            await in_thread_shielded(self._save, step, sources, result)
        except StorageError as error:
            self._say(step, f"{error}; -resume will not know this output")
        return result

    def _sources(self, step: Ready) -> dict[str, str]:
        plan = step.node.plan
        made = tuple(f"{self.results[name].output}/" for name in step.node.needs)
        with stores.failures("read what the step depends on"):
            files = list_inputs(plan.input, plan.directory, step.places.scratch, step.node.output)
            outside = [file for file in files if not file.location.startswith(made)]
            return {
                **whole_job(plan, step.places),
                "the input": digest(files_digest(outside), plan.input.paths),
                **{f"step {name}": self._runs[name] for name in step.node.needs},
            }

    def _save(self, step: Ready, sources: dict[str, str], result: Result) -> None:
        with stores.failures(f"write a receipt beside {result.output}"):
            run, files = self._runs[step.node.name], folder_digest(result.output)
            save_receipt(result.output, Receipt(self._flow, run, sources, files, result.counters))

    def _say(self, step: Ready, text: str) -> None:
        self._listener(Notice(text), step.node.name)
