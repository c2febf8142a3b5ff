"""`mapred job`: which jobs are running, and stopping one.

A running job holds open a named pipe that bears its id, and stops itself when a byte arrives.
No process id is kept, so none can be stale: a pipe whose job is gone cannot even be opened.
"""

import os
import re
import select
import signal
import threading
from collections.abc import Sequence
from contextlib import suppress

from streaming.job.errors import UsageError

_JOB_ID = re.compile(r"job_\d+_\d{4}")


class KillSwitch:
    """The job's end of the pipe, which is open until this process ends."""

    def __init__(self, folder: str) -> None:
        self._folder, self._pipe = _pipes_folder(folder), ""
        self.is_pulled = False
        signal.signal(signal.SIGTERM, signal.SIG_DFL)  # even if our parent ignores it

    def arm(self, job_id: str) -> None:
        os.makedirs(self._folder, 0o700, exist_ok=True)
        os.mkfifo(pipe := os.path.join(self._folder, job_id), 0o600)
        self._pipe = pipe
        descriptor = os.open(pipe, os.O_RDWR)  # being a writer too, it never reads an end of file
        threading.Thread(target=self._wait, args=[descriptor], daemon=True).start()

    def disarm(self) -> None:
        pipe, self._pipe = self._pipe, ""
        with suppress(FileNotFoundError):
            os.unlink(pipe)

    def _wait(self, descriptor: int) -> None:
        os.read(descriptor, 1)
        if self._pipe:
            self.is_pulled = True
            os.kill(os.getpid(), signal.SIGTERM)


def run_job_verb(folder: str, arguments: Sequence[str]) -> int:
    pipes = _pipes_folder(folder)
    match arguments:
        case ["-kill", job_id]:
            _kill(pipes, job_id)
            print(f"Killed job {job_id}")
        case ["-list"]:
            names = sorted(os.listdir(pipes)) if os.path.isdir(pipes) else []
            running = [name for name in names if _is_running(pipes, name)]
            print(f"Total jobs:{len(running)}", *(f"{job}\tRUNNING" for job in running), sep="\n")
        case _:
            raise UsageError("write `mapred job -kill ID` or `mapred job -list`")
    return 0


def _pipes_folder(folder: str) -> str:
    return os.path.join(folder, f".jobs-{os.getuid()}")


def _connect(pipes: str, job_id: str) -> int | None:
    if _JOB_ID.fullmatch(job_id):
        with suppress(OSError):
            return os.open(os.path.join(pipes, job_id), os.O_WRONLY | os.O_NONBLOCK)
    return None


def _is_running(pipes: str, job_id: str) -> bool:
    if (descriptor := _connect(pipes, job_id)) is not None:
        os.close(descriptor)
    return descriptor is not None


def _kill(pipes: str, job_id: str) -> None:
    """Returns once the job has cleaned up and ended."""
    if (descriptor := _connect(pipes, job_id)) is None:
        raise UsageError(f"Could not find job {job_id}; see mapred job -list")
    with open(descriptor, "wb", buffering=0) as pipe, suppress(BrokenPipeError):
        pipe.write(b"k")
        ending = select.poll()
        ending.register(pipe, select.POLLERR | select.POLLHUP)  # when the reader is gone
        ending.poll()
