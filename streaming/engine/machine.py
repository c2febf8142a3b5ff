"""How many cores and how much memory this process may really use."""

import math
import os
import resource
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

# A task holds three pipes, some of them at both ends, and a few files.
_DESCRIPTORS_PER_TASK = 12
_OWN_DESCRIPTORS = 32
# The user's programs and the page cache need the rest.
_MEMORY_SHARE = 4
# With less each, blocks and pages are so small that twice the workers do twice the work.
_WORKER_BYTES = 8 << 20


def default_workers(root: Path = Path("/")) -> int:
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    quotas = [
        math.ceil(numbers[0] / numbers[1])
        for folder in _cgroups(root, "cpu")
        for files in (["cpu.max"], ["cpu.cfs_quota_us", "cpu.cfs_period_us"])
        if len(numbers := _numbers(folder, files)) == 2
    ]
    return max(1, min([cores or 1, *quotas]))


def workers_within(memory: int) -> int:
    """One for each core, unless that would spread the memory too thin."""
    return min(default_workers(), max(2, memory // _WORKER_BYTES))


def default_memory(root: Path = Path("/")) -> int:
    limits = [
        limit
        for folder in _cgroups(root, "memory")
        for limit in _numbers(folder, ["memory.max", "memory.limit_in_bytes"])
    ]
    return min([os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES"), *limits]) // _MEMORY_SHARE


def most_tasks() -> int:
    """How many tasks can be open at once within `ulimit -n`."""
    limit = resource.getrlimit(resource.RLIMIT_NOFILE)[0]
    limit = 1 << 20 if limit == resource.RLIM_INFINITY else limit
    return max(1, (limit - _OWN_DESCRIPTORS) // _DESCRIPTORS_PER_TASK)


def _cgroups(root: Path, controller: str) -> Iterator[Path]:
    """Our cgroup and all those above it, in either version: the smallest limit is what counts."""
    with suppress(OSError):
        for line in (root / "proc/self/cgroup").read_text().splitlines():
            _, controllers, path = line.split(":", 2)
            if not controllers or controller in controllers.split(","):
                own = Path(path.lstrip("/"))
                yield from (root / "sys/fs/cgroup" / controllers / up for up in (own, *own.parents))


def _numbers(folder: Path, names: list[str]) -> list[int]:
    """Leaves out `max` and -1, which both mean no limit."""
    words: list[str] = []
    for name in names:
        with suppress(OSError):
            words += (folder / name).read_text().split()
    return [int(word) for word in words if word.isdigit()]
