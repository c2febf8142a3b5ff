"""A job's events as the lines of Hadoop's client, which mrjob and Luigi parse.

A record is `TIME LEVEL logger: message`, and every other line continues the record before it.
"""

import re
import sys
import time
from contextlib import suppress

from streaming.cli.terminal import format_counters
from streaming.job.errors import printable
from streaming.job.events import (
    AttemptEnded,
    Event,
    JobEnded,
    JobStarted,
    Notice,
    Progress,
    TaskLog,
)

# The space after a word that a client would take for the LEVEL of a new record. It is shown
# in octal, which printf understands when the line is a command that reproduces a failure.
_FALSE_LEVEL = re.compile(r"(?<=\s)([A-Z]+)\s(?=\s*(?:\[.*\]\s+)?\S+(?:\s+\(.*\))?(?:: | - ))")


class HadoopLog:
    """A listener. As on a cluster, what successful tasks print is not shown, unless `verbose`."""

    def __init__(self, verbose: bool) -> None:
        self._verbose = verbose
        self._job_id = ""
        self._percent = {"map": 0, "reduce": 0}
        self._failed: dict[tuple[str, int], AttemptEnded] = {}

    def __call__(self, event: Event) -> None:
        match event:
            case Notice(text):
                record(text, "WARN", "streaming.StreamJob")
            case TaskLog(attempt_id, text) if self._verbose:
                record(f"Stderr of {cluster_id(attempt_id)}\n{_indented(text)}")
            case JobStarted():
                self._job_id = cluster_id(event.job_id)
                record(f"number of splits:{event.maps}", logger="mapreduce.JobSubmitter")
                record(f"Running job: {self._job_id}")
                record(" map 0% reduce 0%")
            case Progress():
                self._progress(event)
            case AttemptEnded(state="failed"):
                # Held back: mrjob blames one failure, which must be the one that ends the job.
                self._failed[event.phase, event.task] = event
            case AttemptEnded(state="succeeded"):
                if failed := self._failed.pop((event.phase, event.task), None):
                    record(f"Recovered: {failed.failure}", "WARN")
            case JobEnded() if self._job_id:
                self._end(event)

    def _progress(self, progress: Progress) -> None:
        is_done = progress.done_tasks == progress.total_tasks
        percent = 100 if is_done else 99 * progress.done_bytes // max(1, progress.total_bytes)
        if percent > self._percent[progress.phase]:
            self._percent[progress.phase] = percent
            record(" map {map}% reduce {reduce}%".format_map(self._percent))

    def _end(self, end: JobEnded) -> None:
        if end.failure is None:
            record(f"Job {self._job_id} completed successfully")
        else:
            fatal = (a for a in self._failed.values() if end.failure.startswith(a.failure))
            if attempt := next(fatal, None):
                heading = f"Task Id : {cluster_id(attempt.attempt_id)}, Status : FAILED"
                record(f"{heading}\nError: {end.failure}")
            record(f"Job {self._job_id} failed")
        record(format_counters(end.counters))


def cluster_id(local_id: str) -> str:
    """Clients know only the ids of a cluster, which are all digits."""
    return local_id.replace("_local", "_", 1)


def record(message: str, level: str = "INFO", logger: str = "mapreduce.Job") -> None:
    first, *rest = printable(message).split("\n")
    now = time.time()
    stamp = f"{time.strftime('%Y-%m-%d %H:%M:%S', time.localtime(now))},{int(now % 1 * 1000):03}"
    continued = (_FALSE_LEVEL.sub(r"\1\\040", line) for line in rest)
    say("\n".join([f"{stamp} {level} {logger}: {first}", *continued]))


def say(text: str) -> None:
    with suppress(OSError):  # a job is worth more than its log
        print(text, file=sys.stderr, flush=True)


def _indented(text: str) -> str:
    return "\n".join(f"  {line}" for line in text.splitlines())
