"""Import NumPy so that it sorts fast, with settings that no other program inherits."""

import os
import sys
from contextlib import suppress

# For a process that does nothing but run jobs.
OWN_PROCESS = {
    "OPENBLAS_NUM_THREADS": "1",  # its threads spin, and we do no linear algebra
    "NUMPY_MADVISE_HUGEPAGE": "0",  # `engine/allocators.py` says why
}


def _is_zen_4() -> bool:
    """Its AVX-512 compress instruction makes NumPy's sort five times slower than AVX2's."""
    with suppress(OSError), open("/proc/cpuinfo") as file:
        first = file.read(4096)
        return "AuthenticAMD" in first and "cpu family\t: 25\n" in first and "avx512f" in first
    return False


def import_numpy(settings: dict[str, str] | None = None) -> None:
    """NumPy reads these variables once, as it loads. Any that the user has set stand."""
    if "numpy" in sys.modules:
        return
    wanted = dict(settings or {})
    if _is_zen_4() and "NPY_ENABLE_CPU_FEATURES" not in os.environ:
        wanted["NPY_DISABLE_CPU_FEATURES"] = "X86_V4 AVX512_ICL"
    added = {name: value for name, value in wanted.items() if name not in os.environ}
    os.environ.update(added)
    try:
        import numpy  # noqa: F401
    finally:
        for name in added:
            del os.environ[name]
