"""One job on one node: its scratch folder, its site, and the map output that it holds."""

import os
from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import NamedTuple, cast

import trio

from streaming.engine.cluster import fetch, parcel
from streaming.engine.cluster.calls import Handle, Unreachable, answer
from streaming.engine.folders import open_scratch, scratch_root
from streaming.formats import stores
from streaming.job.errors import JobRefused, naming
from streaming.job.plan import Plan
from streaming.job.properties import P
from streaming.job.splits import InputFile
from streaming.programs.threads import in_thread
from streaming.programs.watchdog import open_watchdog
from streaming.shuffle.merge import merge_to_run, narrow
from streaming.shuffle.runs import DiskRun
from streaming.shuffle.store import RunStore
from streaming.tasks.attempt import run_attempt
from streaming.tasks.site import Share, Site, make_site
from streaming.tasks.task import Attempt, HeldRuns, Monitor, Outcome, ReduceTask

# A Ray worker kills its children as it exits, which is just when the watchdog is needed. So a
# shell starts it, with the shell's own input, and does not stay.
_AS_ORPHAN = ("/bin/sh", "-c", 'exec 3<&0; "$@" <&3 3<&- &', "sh")
# Of a longer log, the driver gets half of this from each end.
MAX_LOG_BYTES = 1 << 20
_SHARE_IT = "every node needs it at the same path on a shared file system, or in an object store"


class Order(NamedTuple):
    """What a node is told of a job."""

    visit_id: str
    plan: Plan
    inputs: Sequence[InputFile]  # to be looked for
    staging: Path
    remote_output: str | None
    landmark: str  # is there for whoever sees the same output folder as the driver
    peers: Mapping[str, Handle]


class Reply(NamedTuple):
    outcome: Outcome = Outcome()
    log: bytes = b""
    silent_peer: str | None = None  # did not answer a fetch, so the attempt never began


class _SilentPeer(Exception):
    """The argument is its name."""


class Visit:
    """Call `receive` for each chunk of the parcel, then `settle`; and `close` in any case."""

    site: Site

    def __init__(self, order: Order, node: str, share: Share) -> None:
        self._order, self._node, self._share = order, node, share
        self._shelf: dict[str, Sequence[DiskRun]] = {}
        _require_sight(order)
        root = scratch_root(order.plan.scratch_root, order.plan.directory)
        with ExitStack() as stack:
            self._watchdog = stack.enter_context(open_watchdog(_AS_ORPHAN))
            self.scratch = stack.enter_context(open_scratch(root, self._watchdog))
            self.close = stack.pop_all().close
        self._parcel = self.scratch / "parcel"

    def receive(self, chunk: bytes) -> None:
        with naming(self._parcel), self._parcel.open("ab") as file:
            file.write(chunk)

    def settle(self) -> None:
        """Raises UsageError for a program that could not start here."""
        order, scratch = self._order, self.scratch
        parcel.unpack(self._parcel, scratch)
        (launch := scratch / parcel.copy_of(order.plan.directory)).mkdir(0o777, True, True)
        (shared := scratch / "work").mkdir()
        properties = {**order.plan.properties, P.JOB_LOCAL_DIR.key: str(shared)}
        plan = order.plan._replace(directory=launch, properties=properties)
        shipped = scratch / parcel.SHIPPED if plan.shipments else None
        staging = scratch if order.remote_output else order.staging
        self.site = make_site(
            plan, self._share, scratch, shipped, staging, order.remote_output, self._watchdog
        )

    def serve(self, request: fetch.Request) -> fetch.Piece:
        return fetch.serve(self._shelf, request, self.site.tuning(self._share.workers))

    async def attempt(self, attempt: Attempt, held: Sequence[HeldRuns], monitor: Monitor) -> Reply:
        if isinstance(attempt.task, ReduceTask):
            try:
                outcome = await self._reduce(attempt, attempt.task, held, monitor)
            except _SilentPeer as silence:
                return Reply(silent_peer=silence.args[0])
        else:
            outcome = await run_attempt(self.site, attempt, monitor)
        if outcome.runs:
            runs = cast(Sequence[DiskRun], outcome.runs)  # as the budget for memory is 0
            self._shelf[attempt.id] = await in_thread(self._coarsened, attempt.id, runs)
            outcome = outcome._replace(runs=(), held=HeldRuns(self._node, attempt.id))
        return Reply(outcome._replace(log=None), _take_log(outcome.log) if outcome.log else b"")

    def _coarsened(self, attempt_id: str, runs: Sequence[DiskRun]) -> Sequence[DiskRun]:
        """A map's runs as one, if each reducer would read a page of each for only a part of it."""
        tuning = self.site.tuning(self._share.workers)
        pages = sum(len(run.first_partitions) for run in runs)
        if len(runs) == 1 or pages >= len(runs) * self.site.plan.reducers:
            return runs
        store = RunStore(self.scratch / f"{attempt_id}.run", self._share.budget, tuning)
        check = trio.from_thread.check_cancelled
        merged = merge_to_run(narrow(runs, None, store, check), None, store, check)
        for run in runs:
            os.unlink(run.path)
        return [cast(DiskRun, merged)]

    async def _reduce(
        self, attempt: Attempt, task: ReduceTask, held: Sequence[HeldRuns], monitor: Monitor
    ) -> Outcome:
        copy = self.scratch / f"r{task.number}.{attempt.number}.fetched"
        try:
            runs, counters = await fetch.fetch(held, task.number, self._shelf, self._ask, copy)
            attempt = attempt._replace(task=task._replace(runs=runs))
            outcome = await run_attempt(self.site, attempt, monitor)
        finally:
            copy.unlink(missing_ok=True)
        counters.update(outcome.counters)
        return outcome._replace(counters=counters)

    async def _ask(self, node: str, request: fetch.Request) -> fetch.Piece:
        order = self._order
        try:
            piece: fetch.Piece = await answer(
                order.peers[node].serve.remote(order.visit_id, request)
            )
        except Unreachable:
            raise _SilentPeer(node) from None
        return piece


def _require_sight(order: Order) -> None:
    for file in order.inputs:
        with stores.failures(f"read input {file.name}", JobRefused):
            entry = stores.look_up(file.location)
        if not entry or entry.size < file.size:
            raise JobRefused(f"cannot see the input {file.name}; {_SHARE_IT}")
    output = order.plan.destination
    with stores.failures(f"write to output {output}", JobRefused):
        if not stores.look_up(order.landmark):
            raise JobRefused(f"cannot see the folder of the output {output}; {_SHARE_IT}")
    if not order.remote_output and not os.access(order.staging, os.W_OK):
        raise JobRefused(f"output {output} is not writable; run Ray and the job as the same user")


def _take_log(path: Path) -> bytes:
    surplus = path.stat().st_size - MAX_LOG_BYTES
    with path.open("rb") as file:
        log = file.read(MAX_LOG_BYTES // 2)
        if surplus > 0:
            log += f"\n[{surplus:,} bytes of stderr are left out]\n".encode()
            file.seek(surplus, os.SEEK_CUR)
        log += file.read()
    path.unlink()
    return log
