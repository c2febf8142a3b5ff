"""What a running job tells whoever listens: the terminal, the report, or a program."""

from collections.abc import Callable
from typing import Literal, NamedTuple, TypeAlias

from streaming.job.counters import Counters

Phase: TypeAlias = Literal["map", "reduce"]
State: TypeAlias = Literal["succeeded", "failed", "killed", "reused"]


class HeavyKey(NamedTuple):
    key: bytes  # cut short if it is long
    records: int


class Statistics(NamedTuple):
    """What one attempt did."""

    input_bytes: int = 0
    input_records: int = 0
    output_records: int = 0
    program_cpu: float = 0.0  # seconds, in the user's programs
    spills: int = 0
    spilled_bytes: int = 0
    heavy_keys: tuple[HeavyKey, ...] = ()  # of a reducer, heaviest first


class JobStarted(NamedTuple):
    job_id: str
    output: str
    maps: int
    reduces: int
    input_bytes: int
    workers: int
    memory: int


class Progress(NamedTuple):
    """Sent when a phase starts and ends, and a few times a second in between."""

    phase: Phase
    done_bytes: int
    total_bytes: int
    done_tasks: int
    total_tasks: int
    status: str  # the latest `reporter:status:` text


class AttemptEnded(NamedTuple):
    attempt_id: str
    phase: Phase
    task: int
    input: str  # the split or the partition, in words
    node: str
    started: float  # seconds since the job started
    ended: float
    state: State
    statistics: Statistics = Statistics()
    failure: str = ""  # one line
    stderr_tail: str = ""  # of a failed attempt


class TaskLog(NamedTuple):
    """Lines that a successful attempt wrote to stderr, apart from `reporter:` lines."""

    attempt_id: str
    text: str


class Notice(NamedTuple):
    """One line of warning or advice."""

    text: str


class JobEnded(NamedTuple):
    """The last event of every job, even of one that was refused before it started."""

    seconds: float
    own_cpu: float  # seconds, in reading, shuffling and writing
    counters: Counters
    failure: str | None


Event: TypeAlias = JobStarted | Progress | AttemptEnded | TaskLog | Notice | JobEnded
Listener: TypeAlias = Callable[[Event], None]
"""Called on the trio thread, so it should be quick."""
