"""`-resume`: each finished map task is saved, and reused by a later run if nothing has changed.

    job.json            the format's version and a digest of each thing that shapes map output
    <task>/run.N        its runs
    <task>/files/       what it gave to the job's output
    <task>/task.json    its input's digest, counters and run indexes, and each file's checksum

Nothing is synced: whatever a power cut damages fails its checksum, and is redone.
"""

import json
import os
import shutil
import zlib
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from streaming.engine import fingerprint
from streaming.engine.scheduler import Done
from streaming.formats.outfile import sync
from streaming.job.errors import JobRefused, naming
from streaming.job.events import Statistics
from streaming.job.version import VERSION
from streaming.programs.watchdog_main import remove_tree
from streaming.shuffle.runs import DiskRun, Run, write_run
from streaming.tasks.site import Site
from streaming.tasks.task import Attempt, MapTask, Outcome

FORMAT_VERSION = 1
_DAMAGE = (OSError, ValueError, KeyError, TypeError, AttributeError)


class Checkpoints:
    def __init__(self, site: Site, folder: Path) -> None:
        self._site, self._folder = site, folder
        self._inputs: dict[int, str] = {}

    def load(self, job_id: str, tasks: Sequence[MapTask]) -> tuple[list[Done], list[str]]:
        """The tasks that need not run again, and lines that tell the user which and why."""
        # Taken before the work, so that a file that changes meanwhile does not pass as unchanged.
        self._inputs = {task.number: _input_digest(task) for task in tasks}
        if stale := self._start_over_if_stale():
            return [], [f"-resume: redoing the maps, because {stale}"]
        reused, reasons = [], dict[str, None]()
        for task in tasks:
            if (folder := self._folder / str(task.number)).is_dir():
                attempt = Attempt(job_id, task, 0, len(tasks), False)
                try:
                    reused.append(Done(attempt, self._load_task(attempt, folder)))
                except _Stale as reason:
                    reasons[str(reason)] = None
                    remove_tree(str(folder))
        notes = [f"-resume: redoing some maps, because {reason}" for reason in list(reasons)[:3]]
        return reused, notes + [f"-resume: reusing {len(reused)} of {len(tasks)} maps"] * bool(
            reused
        )

    def save(self, done: Done) -> None:
        attempt, outcome = done
        if outcome.has_files and self._site.remote_output:
            return  # they have left this machine, and a failed job removes them from the store
        (folder := self._folder / str(attempt.task.number)).mkdir()
        with naming(folder):
            runs = [self._save_run(run, folder / f"run.{n}") for n, run in enumerate(outcome.runs)]
            if outcome.has_files:
                shutil.copytree(
                    self._site.staging / attempt.id, folder / "files", copy_function=_link
                )
            manifest = {
                "input": self._inputs[attempt.task.number],
                "checksums": _checksums(folder),
                "runs": runs,
                "counters": list(outcome.counters.items()),
                "statistics": outcome.statistics[:3],
                "types": outcome.types,
                "output_bytes": outcome.output_bytes,
            }
            _write_sealed(folder / "task.json", manifest)

    def _start_over_if_stale(self) -> str | None:
        site, folder = self._site, self._folder
        wanted = {
            "the version of streaming": fingerprint.digest(FORMAT_VERSION, VERSION),
            **fingerprint.map_side(site.plan, site.places),
            "the form of the reducer's input": fingerprint.digest(site.cast.shape),
        }
        stale = None
        if os.path.lexists(folder):
            if folder.is_symlink() or folder.stat().st_uid != os.getuid():
                raise JobRefused(f"-resume: {folder} is not this user's own folder; remove it")
            try:
                saved = _read_sealed(folder / "job.json")
                changed = [name for name in wanted if saved.get(name) != wanted[name]]
                if not changed:
                    return None
                stale = f"{changed[0]} has changed"
            except _DAMAGE:
                stale = "the saved state is damaged"
            remove_tree(str(folder))
        folder.mkdir(0o700)
        with naming(folder):
            _write_sealed(folder / "job.json", wanted)
        return stale

    def _load_task(self, attempt: Attempt, folder: Path) -> Outcome:
        try:
            saved = _read_sealed(folder / "task.json")
            if saved["input"] != self._inputs[attempt.task.number]:
                raise _Stale(
                    f"the input has changed: {attempt.task.input} is new, edited or renumbered"
                )
            if saved["checksums"] != _checksums(folder):
                raise ValueError
        except _DAMAGE:
            raise _Stale("some of the saved work is damaged or unfinished") from None
        if has_files := (folder / "files").is_dir():
            shutil.copytree(folder / "files", self._site.staging / attempt.id, copy_function=_link)
        return Outcome(
            counters=Counter({tuple(name): amount for name, amount in saved["counters"]}),
            statistics=Statistics(*saved["statistics"]),
            runs=[_run(folder / f"run.{n}", *index) for n, index in enumerate(saved["runs"])],
            types=saved["types"] and tuple(saved["types"]),
            output_bytes=saved["output_bytes"],
            has_files=has_files,
        )

    def _save_run(self, run: Run, path: Path) -> list[Any]:
        if isinstance(run, DiskRun):
            _link(run.path, str(path))
        else:
            run = write_run(str(path), [run.rows], self._site.tuning(1))
        return [run.has_sort_keys, *(column.tolist() for column in run[2:])]


class _Stale(Exception):
    pass


def _run(path: Path, has_sort_keys: bool, *index: list[int]) -> DiskRun:
    offsets, firsts, lasts = index
    return DiskRun(
        str(path),
        has_sort_keys,
        np.array(offsets),
        np.array(firsts, np.int32),
        np.array(lasts, np.int32),
    )


def _input_digest(task: MapTask) -> str:
    pieces = task.split.pieces
    return fingerprint.digest(
        fingerprint.files_digest(p.file for p in pieces), [p[1:] for p in pieces]
    )


def _link(source: str, target: str) -> None:
    try:
        os.link(source, target)
    except OSError:  # another disk
        shutil.copy(source, target)
        sync(Path(target))


def _checksums(folder: Path) -> dict[str, int]:
    sums = {}
    for path in folder.rglob("*"):
        if path.is_file() and path != folder / "task.json":
            with path.open("rb") as file:
                checksum = 0
                while data := file.read(1 << 20):
                    checksum = zlib.crc32(data, checksum)
            sums[str(path.relative_to(folder))] = checksum
    return sums


def _write_sealed(path: Path, content: object) -> None:
    text = json.dumps(content)
    path.write_text(json.dumps({"checksum": zlib.crc32(text.encode()), "content": content}))


def _read_sealed(path: Path) -> Any:
    sealed = json.loads(path.read_text())
    if sealed["checksum"] != zlib.crc32(json.dumps(sealed["content"]).encode()):
        raise ValueError
    return sealed["content"]
