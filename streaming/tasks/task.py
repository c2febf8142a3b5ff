"""What the engine asks of a machine, and what it gets back. All but `Monitor` can be pickled."""

from collections import Counter
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple

from streaming.job.counters import Counters
from streaming.job.events import Phase, Statistics
from streaming.job.splits import Split
from streaming.programs.log import ProgramLog
from streaming.records.batch import Types
from streaming.shuffle.runs import Run


class MapTask(NamedTuple):
    number: int
    split: Split
    skipped: tuple[int, ...] = ()  # the records to set aside, numbered from 0 in the split

    @property
    def phase(self) -> Phase:
        return "map"

    @property
    def input(self) -> str:
        return str(self.split)


class HeldRuns(NamedTuple):
    """The output of one map attempt on a cluster. The runs and their index stay on its node."""

    node: str
    attempt_id: str


class ReduceTask(NamedTuple):
    number: int
    runs: Sequence[Run]  # in input order
    types: Types
    held: Sequence[HeldRuns] = ()  # on a cluster, in place of `runs`

    @property
    def phase(self) -> Phase:
        return "reduce"

    @property
    def input(self) -> str:
        return f"partition {self.number}"


class Attempt(NamedTuple):
    job_id: str
    task: MapTask | ReduceTask
    number: int
    peers: int  # tasks in this phase
    is_last: bool  # a failure is to be investigated, since there will be no plain retry
    may_skip: int = 0  # how many more bad records the job can set aside

    @property
    def task_id(self) -> str:
        job = self.job_id.removeprefix("job_")
        return f"task_{job}_{self.task.phase[0]}_{self.task.number:06}"

    @property
    def id(self) -> str:
        return f"attempt_{self.task_id.removeprefix('task_')}_{self.number}"


class Failure(NamedTuple):
    summary: str  # one line: who did what, on which input
    retry: bool = False
    findings: tuple[str, ...] = ()
    stderr_tail: str = ""
    bad_records: tuple[int, ...] = ()  # found in order to be skipped


class Outcome(NamedTuple):
    counters: Counters = Counter()  # noqa: RUF012 - never changed
    statistics: Statistics = Statistics()
    runs: Sequence[Run] = ()
    types: Types | None = None  # of the map output
    output_bytes: int = 0  # about what reducers will read of it
    has_files: bool = False  # for the job's output
    log: Path | None = None  # on the driver's machine; the receiver deletes it
    failure: Failure | None = None
    held: HeldRuns | None = None  # on a cluster, in place of `runs`

    @property
    def has_map_output(self) -> bool:
        return bool(self.runs or self.held)


class Monitor:
    """An attempt's progress, written where it runs and read a few times a second."""

    def __init__(self, give_up_worker: Callable[[], None] = lambda: None) -> None:
        self.done_bytes = 0
        self.log: ProgramLog | None = None
        self.node = self.relayed_status = ""  # if it runs on another machine
        self.give_up_worker = give_up_worker

    @property
    def status(self) -> str:
        return self.log.status if self.log else self.relayed_status
