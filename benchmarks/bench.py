"""The place where commands run: inputs made once, compiled programs, and a scratch folder."""

import os
import shlex
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from benchmarks.measure import BenchmarkError, Usage, measure

ROOT = Path(__file__).resolve().parent.parent
CORES = len(os.sched_getaffinity(0))
SCRIPTS = Path(sys.executable).parent
STREAMING = f"exec {shlex.quote(str(SCRIPTS / 'streaming'))} -quiet"

PROGRAMS = ["mappers/words.c", "reducers/sum.c", "mappers/words.py", "reducers/sum.py"]
DEBIAN_PACKAGES = {"cc": "gcc", "parallel": "parallel", "mawk": "mawk"}
UNSET = ("PYTHONUNBUFFERED", "PYTHONDONTWRITEBYTECODE", "OPENBLAS_")


class Bench(NamedTuple):
    data: Path
    scratch: Path
    scale: float

    @property
    def folder(self) -> Path:
        """Where the latest command ran."""
        return self.scratch / "run"

    def records(self, full_size: int) -> int:
        return max(1, round(full_size * self.scale))

    def input(self, kind: str, full_size: int) -> Path:
        records = self.records(full_size)
        path, draft = self.data / f"{kind}-{records}", self.scratch / "draft"
        if not path.exists():
            command = [sys.executable, "-m", "benchmarks.inputs", kind, str(records), str(draft)]
            if subprocess.run(command, cwd=ROOT).returncode:
                raise BenchmarkError(f"could not make {path}")
            draft.rename(path)
        return path

    def compile(self, source: Path, *flags: str) -> None:
        compile_program(source, self.scratch / "bin", *flags)

    def run(self, command: str, source: Path) -> Usage:
        """Run in an empty folder, where `in` is the source, with no writes left to flush."""
        shutil.rmtree(self.folder, ignore_errors=True)
        (self.folder / "tmp").mkdir(parents=True)
        (self.folder / "in").symlink_to(source)
        os.sync()
        inherited = {name: text for name, text in os.environ.items() if not name.startswith(UNSET)}
        path = os.pathsep.join([str(self.scratch / "bin"), str(SCRIPTS), os.environ["PATH"]])
        ours = {"LC_ALL": "C", "TMPDIR": str(self.folder / "tmp"), "PATH": path}
        return measure(command, self.folder, inherited | ours)

    @contextmanager
    def keep_output(self) -> Iterator[Path]:
        """The latest command's `out`, set aside as the source of later ones."""
        with tempfile.TemporaryDirectory(dir=self.scratch) as folder:
            yield (self.folder / "out").rename(Path(folder) / "kept")


@contextmanager
def open_bench(data: Path, scale: float) -> Iterator[Bench]:
    data = data.resolve()
    data.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix="scratch-", dir=data) as scratch:
        install_programs(Path(scratch) / "bin")
        yield Bench(data, Path(scratch), scale)


def install_programs(folder: Path) -> None:
    """`words.c` becomes the command `words-c`; scripts keep their names."""
    require("cc")
    folder.mkdir()
    for source in [*(ROOT / name for name in PROGRAMS), *ROOT.glob("benchmarks/programs/*")]:
        if source.suffix == ".c":
            compile_program(source, folder)
        else:
            (folder / source.name).symlink_to(source)


def compile_program(source: Path, folder: Path, *flags: str) -> None:
    compiler, target = "cc" if source.suffix == ".c" else "c++", source.name.replace(".", "-")
    subprocess.run([compiler, "-O2", "-o", folder / target, source, *flags], check=True)


def require(*tools: str) -> None:
    for tool in tools:
        if not shutil.which(tool):
            raise BenchmarkError(f"{tool} is missing: apt-get install {DEBIAN_PACKAGES[tool]}")
