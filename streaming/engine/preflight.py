"""All that is found out or made ready before the first task, so that a doomed job does no work."""

import os
from collections.abc import Iterator, Sequence
from itertools import pairwise
from pathlib import Path

import trio

from streaming.engine.destination import Destination
from streaming.engine.journal import Journal
from streaming.engine.pool import Pool
from streaming.formats import stores
from streaming.formats.globs import split_commas
from streaming.formats.listing import list_inputs
from streaming.formats.readers import read_split
from streaming.formats.splitting import plan_splits
from streaming.job.errors import JobRefused, UsageError
from streaming.job.events import Notice
from streaming.job.plan import Plan
from streaming.job.properties import P
from streaming.job.settings import ByCutPoints, InputFormat, InputSettings
from streaming.job.splits import InputFile, Piece, Split
from streaming.programs.command import find_program, split_words
from streaming.programs.watchdog import Watchdog
from streaming.records.batch import Column, concatenate
from streaming.shuffle.sort_keys import sort_keys
from streaming.tasks.cast import commands_of, words_of
from streaming.tasks.environment import fits_environment
from streaming.tasks.shipping import named_paths, stage_shipments
from streaming.tasks.site import Site, make_site


async def prepare(
    plan: Plan,
    pool: Pool,
    scratch: Path,
    destination: Destination,
    watchdog: Watchdog,
    journal: Journal,
) -> tuple[Site, list[Split]]:
    """The job's site on this machine, and its splits in input order."""

    def work() -> tuple[Site, list[Split]]:
        shipped = stage_shipments(plan.shipments, plan.directory, scratch)
        files = list_inputs(plan.input, plan.directory, scratch, destination.location)
        if plan.overwrite:
            _refuse_overwriting_inputs(plan, files, destination.location)
        splits = plan_splits(files, plan.input, scratch if pool.is_local else None)
        ready = _with_job_properties(plan, len(splits), destination, scratch)
        if isinstance(plan.partitioner, ByCutPoints) and plan.reducers > 1:
            ready = ready._replace(partitioner=_cut_points(plan, plan.partitioner, shipped))
        staging, remote = destination.staging, destination.remote
        return make_site(ready, pool.share, scratch, shipped, staging, remote, watchdog), splits

    # Abandoned on a cancel, because it may be waiting for standard input or for a store.
    site, splits = await trio.to_thread.run_sync(work, abandon_on_cancel=True)
    for warning in _warnings(plan, site):
        journal.send(Notice(warning))
    return site, splits


def _with_job_properties(plan: Plan, maps: int, destination: Destination, scratch: Path) -> Plan:
    def as_uri(path: str) -> str:
        location = path if path == "-" else stores.resolve(path, plan.directory)
        return f"file:{location}" if stores.is_local(location) else location

    (shared := scratch / "work").mkdir()
    inputs = (piece for word in plan.input.paths for piece in split_commas(word))
    known = {
        P.MAPS: str(maps),
        P.INPUT_DIR: ",".join(map(as_uri, inputs)),
        P.OUTPUT_DIR: as_uri(destination.location),
        P.JOB_LOCAL_DIR: str(shared),
    }
    return plan._replace(properties={**plan.properties, **{p.key: v for p, v in known.items()}})


def _refuse_overwriting_inputs(plan: Plan, files: Sequence[InputFile], output: str) -> None:
    named = named_paths(words_of(plan))
    needed = [
        *((file.name, file.location) for file in files),
        *((s.source, stores.resolve(s.source, plan.directory)) for s in plan.shipments),
        *(
            (word, str(plan.directory / word))
            for word in named
            if os.path.isfile(plan.directory / word)
        ),
    ]
    inside = stores.identity(output) + "/"
    for name, location in needed:
        if stores.identity(location).startswith(inside) or location.startswith(output + "/"):
            raise JobRefused(
                f"-overwrite: {plan.destination} holds the input {name}; choose another -output"
            )


def _cut_points(plan: Plan, partitioner: ByCutPoints, shipped: Path | None) -> ByCutPoints:
    name = partitioner.path
    home = shipped if shipped and os.path.isfile(shipped / name) else plan.directory
    with stores.failures(f"read the partition file {name}", UsageError):
        entry = stores.look_up(stores.resolve(name, home))
    if entry is None:
        raise UsageError(f"the partition file {name} does not exist; set -D {P.CUT_POINTS.key}")
    whole = Split((Piece(InputFile(entry.location, name, entry.size), 0, entry.size),))
    batches = read_split(whole, InputSettings(format=InputFormat.SEQUENCE), 1 << 20)
    keys: Column = concatenate([batch.pairs() for batch in batches]).pairs().keys
    if len(keys.strings) != plan.reducers - 1:
        raise UsageError(
            f"the partition file {name} has {len(keys.strings)} cut points, "
            f"but {plan.reducers} reducers need {plan.reducers - 1}"
        )
    order = sort_keys(keys, None).to_pylist()
    if order != sorted(set(order)):
        raise UsageError(f"the cut points in the partition file {name} do not strictly ascend")
    return ByCutPoints(name, keys.writable, tuple(keys.strings.to_pylist()))


def _warnings(plan: Plan, site: Site) -> Iterator[str]:
    for name, value in plan.properties.items():
        if not fits_environment(name, value[: plan.truncate_limit]):
            yield f"property {name} cannot be put in an environment, so programs will not see it"
    for command in commands_of(plan):
        words = split_words(command.text)
        for (_, is_bar), (word, _) in pairwise(words):
            if is_bar and word[:1].isalpha() and not find_program(word, site.places):
                yield f"{word} is not a program, so the | before it is only an argument"
        name = words[0][0]
        local = plan.directory / name
        if "/" not in name and os.path.isfile(local) and os.access(local, os.X_OK):
            found = find_program(name, site.places)
            if found and not found.samefile(local) and not found.is_relative_to(site.scratch):
                yield f"{name} is {found}, on PATH; for the one in this folder, write ./{name}"
