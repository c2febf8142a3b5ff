"""Where the output goes: a local folder, a store, or standard output."""

import os
import shutil
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

from streaming.formats import stores
from streaming.formats.listing import require_inputs_beside
from streaming.job.errors import StorageError, UsageError
from streaming.job.plan import Plan
from streaming.job.settings import OutputFormat
from streaming.programs.watchdog import Watchdog

STANDARD_OUTPUT = "-"
_ABANDON = "import sys, streaming.formats.remote_output as o; o.abandon(*sys.argv[1:])"


class Destination(NamedTuple):
    """Claimed for this job. Unless `commit` is called, it is left as it was found."""

    location: str  # an absolute path, a URI, or STANDARD_OUTPUT
    staging: Path  # attempts make their output folders here
    commit: Callable[[Sequence[str]], None]  # takes the ids of the attempts that were kept

    @property
    def remote(self) -> str | None:
        return (
            None
            if self.location == STANDARD_OUTPUT or stores.is_local(self.location)
            else self.location
        )


def open_destination(
    plan: Plan, job_id: str, scratch: Path, watchdog: Watchdog
) -> AbstractContextManager[Destination]:
    """Raises JobRefused if the output exists or another job is writing it."""
    if plan.destination == STANDARD_OUTPUT:
        return _standard_output(plan, scratch)
    location = stores.resolve(plan.destination, plan.directory)
    if not stores.is_local(location):
        return _store(plan, location, job_id, scratch, watchdog)
    return _local(plan, Path(location), watchdog)


@contextmanager
def _local(plan: Plan, output: Path, watchdog: Watchdog) -> Iterator[Destination]:
    from streaming.engine.local_output import claim, commit

    with claim(plan, output, watchdog) as staging:
        yield Destination(str(output), staging, lambda kept: commit(plan, output, staging, kept))


@contextmanager
def _store(
    plan: Plan, uri: str, job_id: str, scratch: Path, watchdog: Watchdog
) -> Iterator[Destination]:
    from streaming.formats import remote_output

    committed = False

    def commit(kept: Sequence[str]) -> None:
        nonlocal committed
        remote_output.commit(uri, job_id, kept, plan.overwrite, plan.output.mark_success)
        committed = True

    require_inputs_beside(uri, plan.input, plan.directory)
    with watchdog.covering("command", sys.executable, "-c", _ABANDON, uri, job_id):
        remote_output.claim(uri, job_id, plan.overwrite)
        try:
            yield Destination(uri, scratch, commit)
        finally:
            if not committed:
                with suppress(StorageError):  # the job's own failure is the one to tell
                    remote_output.abandon(uri, job_id)


@contextmanager
def _standard_output(plan: Plan, scratch: Path) -> Iterator[Destination]:
    """Nothing is printed until the whole job has succeeded."""
    if plan.output.format is OutputFormat.SEQUENCE and plan.reducers != 1:
        raise UsageError("-output - cannot join several SequenceFiles; use one reducer or a folder")
    if plan.resume:
        raise UsageError("-resume keeps work for an output folder; -output - has none")
    if plan.skip_bad_records:
        raise UsageError(
            "-skipBadRecords lists what it skips in the output folder; -output - has none"
        )

    def commit(kept: Sequence[str]) -> None:
        parts = [part for attempt in kept for part in (scratch / attempt).iterdir()]
        if others := [part.name for part in parts if not part.name.startswith("part-")]:
            raise UsageError(f"a task wrote the side file {others[0]}, which -output - cannot keep")
        with open(os.dup(1), "wb") as out:
            for part in sorted(parts, key=lambda part: part.name):
                with part.open("rb") as file:
                    shutil.copyfileobj(file, out, 1 << 20)

    yield Destination(STANDARD_OUTPUT, scratch, commit)
