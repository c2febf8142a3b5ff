"""A job from start to end."""

import os
from collections.abc import Sequence

from streaming.engine import preflight
from streaming.engine.destination import open_destination
from streaming.engine.folders import open_scratch, scratch_root
from streaming.engine.journal import Journal
from streaming.engine.pool import Executor, Pool
from streaming.engine.result import Result
from streaming.engine.resume import checkpoint_folder
from streaming.engine.scheduler import Done, Scheduler
from streaming.job.advice import idle_settings
from streaming.job.counters import grouped
from streaming.job.errors import StreamingError, UsageError
from streaming.job.events import JobStarted, Listener, Notice
from streaming.job.job import Job
from streaming.job.plan import Plan
from streaming.job.planning import plan_job
from streaming.job.settings import PipesProgram
from streaming.job.splits import Split
from streaming.programs.threads import exit_stack_in_thread, in_thread, in_thread_shielded
from streaming.programs.watchdog import open_watchdog
from streaming.programs.watchdog_main import remove_tree
from streaming.records.batch import TEXT, Types
from streaming.shuffle.sorter import require_same_types
from streaming.tasks.attempt import explain_os_error
from streaming.tasks.site import Site
from streaming.tasks.task import MapTask, Outcome, ReduceTask


async def run_job(job: Job, pool: Pool, listener: Listener) -> Result:
    """Raises StreamingError. If it fails or is cancelled, no process, file or output is left."""
    journal = Journal(listener)
    try:
        plan = plan_job(job)
        pool.admit(plan)
        for advice in idle_settings(plan):
            journal.send(Notice(advice))
        result = await _run_in_folders(plan, pool, journal)
    except BaseException as error:
        journal.end(str(error) if isinstance(error, StreamingError) else "the job was stopped")
        raise
    journal.end(None)
    return result


async def _run_in_folders(plan: Plan, pool: Pool, journal: Journal) -> Result:
    scratch = root = scratch_root(plan.scratch_root, plan.directory)
    if root.resolve().is_relative_to((plan.directory / plan.destination).resolve()):
        raise UsageError(f"the scratch folder {root} is inside the output; choose another -scratch")
    try:
        async with exit_stack_in_thread() as stack:
            watchdog = stack.enter_context(open_watchdog())
            scratch = stack.enter_context(open_scratch(root, watchdog))
            claim = open_destination(plan, journal.job_id, scratch, watchdog)
            output = await in_thread(lambda: stack.enter_context(claim))
            site, splits = await preflight.prepare(plan, pool, scratch, output, watchdog, journal)
            async with pool.executor(site, splits) as executor:
                scheduler = Scheduler(site.plan, pool, executor, journal)
                sizes = sum(split.length for split in splits), pool.workers, pool.share.memory
                journal.send(
                    JobStarted(journal.job_id, output.location, len(splits), plan.reducers, *sizes)
                )
                done = await _run_maps(site, splits, output.location, scheduler, journal)
                if plan.reducers:
                    done += await _run_reduces(plan, done, executor, scheduler, journal)
            await in_thread(output.commit, [d.attempt.id for d in done if d.outcome.has_files])
            if os.path.isdir(saved := checkpoint_folder(plan, output.location)):
                await in_thread_shielded(remove_tree, str(saved))
    except BrokenPipeError:
        raise
    except OSError as error:
        raise explain_os_error(error, scratch) from error
    own_names = isinstance(plan.reducer, PipesProgram)
    return Result(output.location, grouped(journal.counters), plan.output, own_names)


async def _run_maps(
    site: Site, splits: Sequence[Split], output: str, scheduler: Scheduler, journal: Journal
) -> list[Done]:
    """The results come in the order of `splits`."""
    # As in Hadoop, the longest split is task 0. Starting with it also shortens the tail.
    by_length = sorted(range(len(splits)), key=lambda position: -splits[position].length)
    tasks = [MapTask(number, splits[position]) for number, position in enumerate(by_length)]
    done: list[Done] = []
    save = None
    async with journal.phase("map", len(tasks), sum(s.length for s in splits), scheduler.workers):
        if site.plan.resume:
            from streaming.engine.checkpoints import Checkpoints

            checkpoints = Checkpoints(site, checkpoint_folder(site.plan, output))
            done, notes = await in_thread(checkpoints.load, journal.job_id, tasks)
            save = checkpoints.save
            for note in notes:
                journal.send(Notice(note))
            for earlier in done:
                await scheduler.reuse(earlier)
        reused = {earlier.attempt.task.number for earlier in done}
        left = [task for task in tasks if task.number not in reused]
        done += await scheduler.run(left, len(tasks), save)
    return sorted(done, key=lambda finished: by_length[finished.attempt.task.number])


async def _run_reduces(
    plan: Plan, maps: Sequence[Done], executor: Executor, scheduler: Scheduler, journal: Journal
) -> list[Done]:
    outputs = [finished.outcome for finished in maps]
    types, total = _common_types(outputs), sum(outcome.output_bytes for outcome in outputs)
    async with journal.phase("reduce", plan.reducers, total, scheduler.workers):
        runs = await executor.arrange([run for outcome in outputs for run in outcome.runs])
        tasks = [ReduceTask(number, runs, types) for number in range(plan.reducers)]
        return await scheduler.run_reduces(tasks, maps)


def _common_types(outputs: Sequence[Outcome]) -> Types:
    telling = [outcome for outcome in outputs if outcome.has_map_output] or outputs
    for outcome in telling:
        require_same_types(telling[0].types if outcome.has_map_output else None, outcome.types)
    return next((outcome.types for outcome in telling if outcome.types), (TEXT, TEXT))
