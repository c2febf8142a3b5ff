"""Memory allocators, set up for a process that does nothing but run jobs."""

import ctypes
import os
import threading
import time
from pathlib import Path

import pyarrow as pa

from streaming.engine import machine

_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD, _M_ARENA_MAX = -1, -3, -8  # from malloc.h

_SMALL_THINGS_BYTES = 16 << 20  # threads, and library code as it is first run
_TRIM_CHECK_SECONDS = 0.03
_STATM = Path("/proc/self/statm")


def tune_allocators(memory: int | None) -> None:
    memory = memory or machine.default_memory()
    # Arrow's own allocator keeps some 200 MiB that it does not use. It also asks for huge pages,
    # which a virtual machine's host may have to find first, at many times the cost of small ones.
    pa.set_memory_pool(pa.system_memory_pool())
    # Have glibc reuse large temporaries, not hand each back and fault it in again.
    if mallopt := getattr(ctypes.CDLL(None), "mallopt", None):
        mallopt(_M_MMAP_THRESHOLD, 32 << 20)
        mallopt(_M_TRIM_THRESHOLD, min(memory // 2, 1 << 30))
        mallopt(_M_ARENA_MAX, 1)  # so that one thread can use what another has freed
    if _STATM.exists():
        limit = _resident_bytes() + memory + _SMALL_THINGS_BYTES
        threading.Thread(target=_trim_past, args=[limit], daemon=True).start()


def _trim_past(limit: int) -> None:
    """Freed memory that lies between buffers in use stays resident until it is asked for."""
    while True:
        time.sleep(_TRIM_CHECK_SECONDS)
        if _resident_bytes() > limit:
            pa.system_memory_pool().release_unused()


def _resident_bytes() -> int:
    return int(_STATM.read_bytes().split()[1]) * os.sysconf("SC_PAGE_SIZE")
