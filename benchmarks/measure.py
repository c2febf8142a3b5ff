"""Run one shell command and measure it. Needs Linux's /proc."""

import os
import subprocess
import threading
import time
from collections.abc import Iterable
from pathlib import Path
from statistics import median
from typing import NamedTuple

SAMPLE_SECONDS = 0.05  # a sample reads a few small files, so this takes under 1% of a core
NO_EXEC = 0x40  # the kernel's flag for a process that has forked and not yet called exec


class BenchmarkError(Exception):
    """A tool is missing, a command failed, or its output is wrong."""


class Usage(NamedTuple):
    wall: float  # seconds
    cpu: float  # seconds, of the command and all that it waited for
    own_cpu: float  # seconds, of the first process alone; `exec` makes that the program
    tree_bytes: float  # the highest sample of resident memory, summed over the processes
    largest_bytes: float  # the exact peak of the largest one, though never below the harness's


def measure(command: str, folder: Path, environment: dict[str, str]) -> Usage:
    log = folder / "log"
    samples: list[int] = []
    ended = threading.Event()

    def sample() -> None:
        while not ended.wait(SAMPLE_SECONDS):
            samples.append(resident_bytes(process.pid))

    with log.open("wb") as file:
        start = time.perf_counter()
        process = subprocess.Popen(
            ["bash", "-e", "-o", "pipefail", "-c", command],
            cwd=folder,
            env=environment,
            stdin=subprocess.DEVNULL,
            stdout=file,
            stderr=file,
        )
    threading.Thread(target=sample, daemon=True).start()
    os.waitid(os.P_PID, process.pid, os.WEXITED | os.WNOWAIT)  # unreaped, it stays in /proc
    wall = time.perf_counter() - start
    ended.set()
    own_cpu = own_cpu_seconds(process.pid)
    _, status, usage = os.wait4(process.pid, 0)
    process.returncode = os.waitstatus_to_exitcode(status)
    if process.returncode:
        tail = log.read_text(errors="replace")[-2000:]
        raise BenchmarkError(f"exit status {process.returncode} from: {command}\n{tail}")
    largest = usage.ru_maxrss * 1024
    return Usage(wall, usage.ru_utime + usage.ru_stime, own_cpu, max([largest, *samples]), largest)


def own_cpu_seconds(pid: int) -> float:
    user, system = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[11:13]
    return (int(user) + int(system)) / os.sysconf("SC_CLK_TCK")


def resident_bytes(pid: int) -> int:
    """Of a process and its descendants. Shared pages count once for each process."""
    try:
        flags = int(Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[6])
        pages = int(Path(f"/proc/{pid}/statm").read_text().split()[1])
        children = [
            int(child)
            for thread in os.listdir(f"/proc/{pid}/task")
            for child in Path(f"/proc/{pid}/task/{thread}/children").read_text().split()
        ]
    except OSError:  # it ended meanwhile
        return 0
    # Between vfork and exec, a child shows its parent's memory as its own.
    own = 0 if flags & NO_EXEC else pages * os.sysconf("SC_PAGE_SIZE")
    return own + sum(map(resident_bytes, children))


def summarise(runs: Iterable[Usage]) -> Usage:
    """Median times, and the highest memory."""
    wall, cpu, own_cpu, tree_bytes, largest_bytes = zip(*runs, strict=True)
    return Usage(median(wall), median(cpu), median(own_cpu), max(tree_bytes), max(largest_bytes))
