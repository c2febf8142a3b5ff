"""What a job's answer must not depend on, and the pairs of trials that would show that it does.

The trials of a pair differ in one thing. Apart from its own pairs the combiner is left out, or a
bad one would get splits and order blamed too.
"""

from collections.abc import Iterator
from typing import NamedTuple

from streaming.check.sample import Sample
from streaming.check.trials import Combining, MapOutput, Trial
from streaming.job.plan import Plan
from streaming.job.properties import P
from streaming.job.settings import Builtin, ByCutPoints, Command, InputFormat
from streaming.job.sizes import counted

# More reducers than this show nothing more, and each costs a process in every trial.
_MOST_REDUCERS = 8
_MAP_ONLY = "the job has no reducers"


class Contrast(NamedTuple):
    before_label: str
    before: Trial
    after_label: str
    after: Trial


class Assumption(NamedTuple):
    name: str
    fault: str
    remedy: str
    contrasts: tuple[Contrast, ...] = ()
    exemption: str = ""  # why it does not apply


def as_given(plan: Plan, sample: Sample) -> Trial:
    reducers = plan.reducers if _has_own_partitions(plan) else min(plan.reducers, _MOST_REDUCERS)
    return Trial(sample.splits, reducers)


def repeatability(trial: Trial) -> Assumption:
    return Assumption(
        "repeatability",
        "two runs of the same job give different answers",
        "A task may be run more than once. Seed random numbers from the record, keep the time "
        "and process ids out of the output, and sort a set or a hash table before printing it.",
        (Contrast("first run", trial, "second run", trial),),
    )


def other_assumptions(plan: Plan, sample: Sample, fixes_reducers: bool) -> Iterator[Assumption]:
    plain = as_given(plan, sample)
    # `aggregate` brings its own combiner, whatever -combiner says.
    if has_combiner := plan.combiner is not None and plan.reducer is not Builtin.AGGREGATE:
        plain = plain._replace(combining=Combining.NEVER)
    yield _combiner(plan, plain, has_combiner)
    yield _splits(plan, plain, sample)
    yield _value_order(plan, plain)
    yield _reducer_count(plan, plain, fixes_reducers)


def _combiner(plan: Plan, plain: Trial, has_combiner: bool) -> Assumption:
    ways = {
        "combined once": Combining.ONCE,
        "combined twice": Combining.TWICE,
        "combined in two portions": Combining.IN_PORTIONS,
    }
    contrasts = [
        Contrast("without the combiner", plain, label, plain._replace(combining=way))
        for label, way in ways.items()
    ]
    # A small input may have too few values for a key to make uneven portions of.
    doubled = plain._replace(map_output=MapOutput.DOUBLED)
    portions = doubled._replace(combining=Combining.IN_PORTIONS)
    label = "map output doubled, "
    contrasts += [Contrast(f"{label}no combiner", doubled, f"{label}combined", portions)]
    return Assumption(
        "combiner",
        "the answer depends on how often the combiner runs",
        "A combiner may run on any part of a key's values, any number of times or not at all. "
        "Drop -combiner, or have it print partial results in the mapper's format (for a mean, a "
        "sum and a count) and leave dividing and filtering to the reducer.",
        tuple(contrasts),
        "" if has_combiner else "the job has none of its own" if plan.reducers else _MAP_ONLY,
    )


def _splits(plan: Plan, plain: Trial, sample: Sample) -> Assumption:
    exemption = ""
    if plan.input.format is InputFormat.NLINE:
        exemption = "NLineInputFormat fixes them"
    elif sample.finer == sample.splits:
        exemption = "these files are too small to cut, or are always read whole"
    counts = (f"in {counted(len(splits), 'split')}" for splits in (sample.splits, sample.finer))
    return Assumption(
        "splits",
        "the answer depends on where the input is cut",
        "Each mapper reads only a part of a large file. Treat each line by itself, and know a "
        "header by its text or by mapreduce_map_input_start being 0. Or have each file read "
        f"whole, by one mapper, with -D {P.MIN_SPLIT.key}={1 << 40}.",
        (Contrast(next(counts), plain, next(counts), plain._replace(splits=sample.finer)),),
        exemption,
    )


def _value_order(plan: Plan, plain: Trial) -> Assumption:
    ways = {"values reversed": MapOutput.REVERSED, "values shuffled": MapOutput.SHUFFLED}
    return Assumption(
        "value order",
        "the answer depends on the order of a key's values",
        "They come in input order here, but in any order on Hadoop. Sort by the fields that "
        "decide, ties included (as in -groupBy 1 -sortBy 2n,3), or have the reducer compare them.",
        tuple(
            Contrast("values in input order", plain, label, plain._replace(map_output=way))
            for label, way in ways.items()
        ),
        "" if plan.reducers else _MAP_ONLY,
    )


def _reducer_count(plan: Plan, plain: Trial, is_fixed: bool) -> Assumption:
    exemption = ""
    if not plan.reducers:
        exemption = _MAP_ONLY
    elif _has_own_partitions(plan):
        exemption = "the partitioner is made for this number of reducers"
    elif is_fixed and plan.reducers == 1:
        exemption = "the job asks for exactly one reducer"
    label = f"with {counted(plain.reducers, 'reducer')}"
    return Assumption(
        "reducer count",
        "the answer depends on the number of reducers",
        "Each reducer sees only some of the keys. If one must see them all, as for a total or a "
        "top ten, say so with -numReduceTasks 1. If keys that share a field belong together, "
        "use -groupBy.",
        tuple(
            Contrast(label, plain, f"with {counted(n, 'reducer')}", plain._replace(reducers=n))
            for n in (1, 2, 7)
            if n != plain.reducers
        ),
        exemption,
    )


def _has_own_partitions(plan: Plan) -> bool:
    return isinstance(plan.partitioner, Command | ByCutPoints)
