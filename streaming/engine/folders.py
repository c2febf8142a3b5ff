"""A job's temporary folders. Each is locked while the job lives, so a sweep can tell the dead."""

import fcntl
import os
import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from streaming.job.errors import UsageError
from streaming.programs.watchdog import Watchdog
from streaming.programs.watchdog_main import remove_if_abandoned, remove_tree, restore_previous

_SCRATCH_NAME = re.compile(r"streaming-job-[0-9a-f]{12}")


@contextmanager
def owned_folder(path: Path, mode: int, watchdog: Watchdog) -> Iterator[None]:
    """Make an empty folder that is ours alone. Raises BlockingIOError if a live job has it."""
    with watchdog.covering("folder", str(path)):
        descriptor = _make_locked(path, mode)
        try:
            yield
        finally:
            restore_previous(str(path))
            remove_tree(str(path))
            os.close(descriptor)


def _make_locked(path: Path, mode: int) -> int:
    while True:
        remove_if_abandoned(str(path))
        try:
            path.mkdir(mode)
        except FileExistsError:
            raise BlockingIOError from None
        # Until it is locked it looks abandoned, and a sweep or a rival may remove it.
        with suppress(FileNotFoundError):
            descriptor = os.open(path, os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW)
            with suppress(BlockingIOError, FileNotFoundError):
                fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
                if os.path.samestat(os.fstat(descriptor), path.stat()):
                    return descriptor
            os.close(descriptor)


def sweep(parent: Path, names: re.Pattern[str]) -> None:
    """Remove what jobs of this user left when the power went."""
    with suppress(OSError):
        for name in filter(names.fullmatch, os.listdir(parent)):
            remove_if_abandoned(str(parent / name))


def scratch_root(setting: str | None, directory: Path) -> Path:
    return directory / (setting or os.environ.get("TMPDIR") or "/tmp")


@contextmanager
def open_scratch(root: Path, watchdog: Watchdog) -> Iterator[Path]:
    """A folder that only this user can enter."""
    folder = root / f"streaming-job-{os.urandom(6).hex()}"
    made = False
    try:
        root.mkdir(parents=True, exist_ok=True)
        sweep(root, _SCRATCH_NAME)
        with owned_folder(folder, 0o700, watchdog):
            made = True
            yield folder
    except OSError as error:
        if made:
            raise
        raise UsageError(
            f"cannot make a scratch folder in {root}: {error.strerror}; "
            "choose another place with -scratch DIR or TMPDIR"
        ) from None
