"""Show that the property tests have teeth: `python -m tests.mutants`.

Each mutant is a copy of the package with one line broken on purpose. The tests must notice.
"""

# ruff: noqa: E501

import os
import shutil
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from tests.jobs import ROOT

SHUFFLE = "tests/shuffle/test_properties.py"
WINDOWS = "tests/shuffle/test_windows.py"
SPLITS = "tests/formats/test_split_properties.py"

# What breaks, in which file, from what to what, and the tests that must fail.
MUTANTS = [
    ("ties stop early", "shuffle/order.py", ") > width", ") > width + 1", SHUFFLE),
    ("a prefix ties with its extension", "shuffle/order.py", "(present << position_bits)", "((present > width) * (width + 1) << position_bits)", SHUFFLE),
    ("a key is read past its end", "shuffle/order.py", "sizes.min() > (width", "sizes.min() + 2 > (width", SHUFFLE),
    ("skip past the shortest key", "shuffle/order.py", "np.minimum(shared, np.minimum.reduceat(keys.sizes, heads))", "shared", SHUFFLE),
    ("merge is unstable", "shuffle/merge.py", "bisect_right if number <= bound_number else bisect_left", "bisect_right", SHUFFLE),
    ("merge drops a row", "shuffle/merge.py", "page.slice(0, cut)", "page.slice(0, max(1, cut - 1))", SHUFFLE),
    ("a window misses a row", "shuffle/windows.py", "edges.take(passed) + 1", "np.minimum(edges.take(passed) + 2, edges.take(passed + 1))", WINDOWS),
    ("counting reorders ties", "shuffle/blocks.py", "rows if order.firsts.all() else None", "rows", SHUFFLE),
    ("hash of unsigned bytes", "shuffle/partition.py", ".view(np.int8)", ".view(np.uint8)", SHUFFLE),
    ("hash keeps its sign bit", "shuffle/partition.py", "& 0x7FFFFFFF", "& 0xFFFFFFFF", SHUFFLE),
    ("minus zero is below zero", "shuffle/sort_keys.py", "negative &= last > first", "negative &= True", SHUFFLE),
    ("a split loses its last line", "formats/text.py", "if start > piece.end:", "if start >= piece.end:", SPLITS),
    ("a split cuts CRLF in two", "formats/text.py", r'rb"\r\n?|\n"', r'rb"\r|\n"', SPLITS),
]  # fmt: skip


def is_caught(mutant):
    _, name, original, broken, tests = mutant
    with tempfile.TemporaryDirectory() as folder:
        for part in ("streaming", "tests"):
            shutil.copytree(ROOT / part, Path(folder, part))
        shutil.copy(ROOT / "pyproject.toml", folder)
        path = Path(folder, "streaming", name)
        assert original in path.read_text(), f"{name} no longer holds {original}"
        path.write_text(path.read_text().replace(original, broken, 1))
        command = [sys.executable, "-m", "pytest", "-x", "--hypothesis-profile=unshrunk", tests]
        return subprocess.run(command, cwd=folder, capture_output=True).returncode == 1


if __name__ == "__main__":
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        results = list(pool.map(is_caught, MUTANTS))
    for mutant, caught in zip(MUTANTS, results, strict=True):
        print("caught  " if caught else "SURVIVED", mutant[0])
    sys.exit(not all(results))
