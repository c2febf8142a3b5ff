"""A check from start to end."""

from dataclasses import replace
from functools import partial
from typing import NamedTuple

import trio

from streaming.check.assumptions import (
    Assumption,
    Contrast,
    as_given,
    other_assumptions,
    repeatability,
)
from streaming.check.compare import COMPUTED, PRINTED, Difference, compare
from streaming.check.sample import take_sample
from streaming.check.trials import MapOutput, Records, Trial, Trials
from streaming.engine.folders import open_scratch, scratch_root
from streaming.engine.pool import Pool
from streaming.job.errors import TaskFailed
from streaming.job.events import Listener
from streaming.job.job import Job
from streaming.job.planning import plan_job
from streaming.job.properties import P, with_new_names
from streaming.job.settings import OutputFormat
from streaming.programs.threads import exit_stack_in_thread
from streaming.programs.watchdog import open_watchdog


class Finding(NamedTuple):
    contrast: Contrast
    evidence: Difference | str  # or how one of the trials failed, under its label


class Verdict(NamedTuple):
    assumption: Assumption
    finding: Finding | None = None


class Checked(NamedTuple):
    sample: str
    output_lines: int
    verdicts: list[Verdict]
    is_cut_short: bool  # by a finding that leaves nothing to compare with


async def check_job(job: Job, pool: Pool, listener: Listener) -> Checked:
    """`pool` must be local. `listener` hears the first trial, whose failure is raised."""
    job = replace(job, output="-", overwrite=False, resume=False)
    plan = plan_job(job)
    if plan.output.format is OutputFormat.NULL:
        job = replace(job, output_format=None)
    is_fixed = job.reducers is not None or P.REDUCES.key in with_new_names(job.properties.items())
    async with exit_stack_in_thread() as stack:
        watchdog = stack.enter_context(open_watchdog())
        root = scratch_root(plan.scratch_root, plan.directory)
        scratch = stack.enter_context(open_scratch(root, watchdog))
        # Abandoned on a cancel, because it may be waiting for standard input or for a store.
        sampling = partial(take_sample, plan.input, plan.directory, scratch)
        sample = await trio.to_thread.run_sync(sampling, abandon_on_cancel=True)
        trials, given = Trials(job, pool, scratch), as_given(plan, sample)
        output = await trials.run(given, listener)
        others = [*other_assumptions(plan, sample, is_fixed)]
        verdicts = await _Judge(trials, {given: output}).verdicts(given, others)
    return Checked(sample.description, output.total(), verdicts, len(verdicts) <= len(others))


class _Judge(NamedTuple):
    trials: Trials
    results: dict[Trial, Records | TaskFailed]  # of each trial's first run

    async def verdicts(self, given: Trial, assumptions: list[Assumption]) -> list[Verdict]:
        if unsteady := await self._unrepeatable(given):
            return [unsteady]
        verdicts = [Verdict(repeatability(given))]
        for assumption in assumptions:
            finding = None if assumption.exemption else await self._first_finding(assumption)
            verdicts.append(Verdict(assumption, finding))
            if finding:
                # A random job can agree with itself once by luck, and nothing else is to blame.
                for trial in (finding.contrast.before, finding.contrast.after):
                    if unsteady := await self._unrepeatable(trial):
                        return [unsteady]
                if isinstance(self.results[finding.contrast.before], TaskFailed):
                    break
        return verdicts

    async def _first_finding(self, assumption: Assumption) -> Finding | None:
        for contrast in assumption.contrasts:
            for trial in (contrast.before, contrast.after):
                if trial not in self.results:
                    self.results[trial] = await self._result(trial)
            before, after = self.results[contrast.before], self.results[contrast.after]
            if isinstance(before, TaskFailed) and contrast.before.map_output is MapOutput.DOUBLED:
                continue  # a reducer is within its rights to refuse duplicates
            if finding := _finding(contrast, before, after, PRINTED):
                return finding
        return None

    async def _unrepeatable(self, trial: Trial) -> Verdict | None:
        first, second = self.results[trial], await self._result(trial)
        if isinstance(first, TaskFailed) and isinstance(second, TaskFailed):
            return None
        assumption = repeatability(trial)
        finding = _finding(assumption.contrasts[0], first, second, COMPUTED)
        return finding and Verdict(assumption, finding)

    async def _result(self, trial: Trial) -> Records | TaskFailed:
        try:
            return await self.trials.run(trial)
        except TaskFailed as failure:
            return failure


def _finding(
    contrast: Contrast, before: Records | TaskFailed, after: Records | TaskFailed, tolerance: float
) -> Finding | None:
    if isinstance(before, TaskFailed):
        return Finding(contrast, f"{contrast.before_label}, the job fails:\n{before}")
    if isinstance(after, TaskFailed):
        return Finding(contrast, f"{contrast.after_label}, the job fails:\n{after}")
    difference = compare(before, after, tolerance)
    return difference and Finding(contrast, difference)
