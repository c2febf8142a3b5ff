"""A local output folder appears whole, by one rename, or not at all.

Attempts write inside a hidden folder beside it. That folder's name is fixed and it is locked, so
it is also the claim that keeps a second job from the same output.
"""

import errno
import filecmp
import os
import re
import zlib
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from streaming.engine.folders import owned_folder, sweep
from streaming.formats.listing import require_inputs_beside
from streaming.formats.outfile import sync
from streaming.job.errors import JobRefused, StorageError
from streaming.job.plan import Plan
from streaming.job.settings import OutputFormat
from streaming.programs.watchdog import Watchdog
from streaming.programs.watchdog_main import PREVIOUS_OUTPUT

_STAGING_NAME = re.compile(r"\..+\.streaming-staging", re.DOTALL)
_OUTPUT_FILE = re.compile(r"\.?(part-([mr]-)?\d{5,}(\.\w+)?|_SUCCESS|_skipped)(\.crc)?")


def beside(output: Path, purpose: str) -> Path:
    name = os.fsencode(output.name)
    short = name if len(name) <= 200 else b"%s%08x" % (name[:200], zlib.crc32(name))
    return output.with_name(f".{os.fsdecode(short)}.streaming-{purpose}")


@contextmanager
def claim(plan: Plan, output: Path, watchdog: Watchdog) -> Iterator[Path]:
    _check_free(plan, output)
    with ExitStack() as stack:
        missing = [parent for parent in output.parents if not os.path.lexists(parent)]
        if missing:
            require_inputs_beside(str(output), plan.input, plan.directory)
        stack.callback(_remove_if_empty, missing)
        try:
            output.parent.mkdir(parents=True, exist_ok=True)
            sweep(output.parent, _STAGING_NAME)
            stack.enter_context(owned_folder(staging := beside(output, "staging"), 0o777, watchdog))
        except BlockingIOError:
            raise JobRefused(
                f"another job is writing the output {plan.destination}; wait for it, or choose "
                "another -output"
            ) from None
        except OSError as error:
            why = "Not a directory" if error.errno == errno.EEXIST else error.strerror
            raise JobRefused(
                f"output {plan.destination} is not writable: {why} in {output.parent}"
            ) from None
        _check_free(plan, output)  # a rival may have finished just before our claim
        yield staging


def commit(plan: Plan, output: Path, staging: Path, kept: Sequence[str]) -> None:
    (parts := staging / "parts").mkdir()
    for attempt in kept:
        _move_into(staging / attempt, parts)
    if plan.output.mark_success:
        (parts / "_SUCCESS").touch()
    sync(parts)
    _check_free(plan, output)
    if plan.overwrite and os.path.lexists(output):
        (staging / PREVIOUS_OUTPUT).mkdir()
        output.rename(staging / PREVIOUS_OUTPUT / output.name)
    if output.is_dir():  # only a job with no parts gets here
        _move_into(parts, output)
        return
    parts.rename(output)
    try:
        with suppress(PermissionError):  # a folder that we may write but not read
            sync(output.parent)
    except OSError:
        output.rename(parts)
        raise


def _check_free(plan: Plan, output: Path) -> None:
    if not os.path.lexists(output):
        return
    name = plan.destination
    if not plan.overwrite:
        if plan.output.format is OutputFormat.NULL and output.is_dir():
            return
        raise JobRefused(f"output {name} already exists; remove it, or add -overwrite")
    if output.is_symlink() or not output.is_dir() or os.path.ismount(output):
        raise JobRefused(
            f"-overwrite: {name} is a file, a link or a mount point, not a job's output"
        )
    if plan.directory.resolve().is_relative_to(output.resolve()):
        raise JobRefused(f"-overwrite: {name} holds the folder that the job is started in")
    names = os.listdir(output)
    if "_SUCCESS" not in names and (odd := [n for n in names if not _OUTPUT_FILE.fullmatch(n)]):
        raise JobRefused(
            f"-overwrite: {name} does not look like a job's output, as it holds {min(odd)} and no "
            "_SUCCESS; remove it yourself if you mean to"
        )


def _move_into(source: Path, folder: Path) -> None:
    for path in source.iterdir():
        target = folder / path.name
        if path.is_dir() and not path.is_symlink() and not target.is_file():
            target.mkdir(exist_ok=True)
            _move_into(path, target)
            sync(target)
        elif not os.path.lexists(target):
            path.rename(target)
        elif not filecmp.cmp(path, target, shallow=False):
            raise StorageError(
                f"two tasks wrote different files named {path.name} to the output; "
                "put $mapreduce_task_partition in the names of side files"
            )


def _remove_if_empty(folders: Sequence[Path]) -> None:
    with suppress(OSError):
        for folder in folders:
            folder.rmdir()
