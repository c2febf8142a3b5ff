"""Memory allocators, set up for a process that does nothing but run jobs."""

import ctypes
import os
import threading
import time
from pathlib import Path

import pyarrow as pa

from streaming.engine import machine

_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD, _M_ARENA_MAX = -1, -3, -8  # from malloc.h

# Arrow's own allocator is a tenth faster, but keeps some 200 MiB that it does not use.
_ROOMY_BYTES = 1 << 30
_SMALL_THINGS_BYTES = 16 << 20  # threads, and library code as it is first run
_TRIM_CHECK_SECONDS = 0.03
_STATM = Path("/proc/self/statm")


def tune_allocators(memory: int | None) -> None:
    # Have glibc reuse NumPy's large temporaries, not hand each back and fault it in again.
    if mallopt := getattr(ctypes.CDLL(None), "mallopt", None):
        mallopt(_M_MMAP_THRESHOLD, 32 << 20)
        mallopt(_M_TRIM_THRESHOLD, 64 << 20)
        mallopt(_M_ARENA_MAX, 1)  # so that one thread can use what another has freed
    if (memory := memory or machine.default_memory()) < _ROOMY_BYTES:
        pa.set_memory_pool(pa.system_memory_pool())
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
