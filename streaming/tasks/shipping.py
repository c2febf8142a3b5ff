"""Shipped files and archives: staged once, and linked into each attempt's working folder."""

import os
import re
import shutil
import stat
from collections.abc import Iterable, Sequence
from pathlib import Path

from streaming.formats import stores
from streaming.job.errors import UsageError
from streaming.job.plan import Shipment
from streaming.programs.command import split_words

# A copy can take the run bit, and keeps tasks from changing the user's file. A larger file is
# data, such as a genome index, and is not worth the time and space.
_MAX_COPY_BYTES = 64 << 20
_ARCHIVE_SUFFIXES = (".zip", ".jar", ".tar", ".tar.gz", ".tgz", ".tar.bz2", ".tar.xz")


def stage_shipments(shipments: Sequence[Shipment], launch: Path, scratch: Path) -> Path | None:
    """A folder that holds each under its name, or None if nothing is shipped."""
    if not shipments:
        return None
    (folder := scratch / "shipped").mkdir()
    for source, name, unpack in shipments:
        location = stores.resolve(source, launch)
        if not stores.is_local(location):
            (fetched := scratch / "fetched").mkdir(exist_ok=True)
            stores.download(location, fetched / name)
            location = str(fetched / name)
        elif not os.path.exists(location):
            raise UsageError(f"cannot ship {source}: no such file")
        with stores.failures(f"ship {source}", UsageError):
            if unpack and source.lower().endswith(_ARCHIVE_SUFFIXES):
                from streaming.tasks.archives import unpack_archive

                unpack_archive(Path(location), source, folder / name)
            elif os.path.isdir(location):
                _copy_folder(location, folder / name, scratch)
            else:
                _copy_file(location, str(folder / name))
    return folder


def _copy_folder(source: str, target: Path, scratch: Path) -> None:
    def ours(parent: str, names: list[str]) -> list[str]:
        return [name for name in names if Path(parent, name) == scratch or is_working_folder(name)]

    try:
        shutil.copytree(
            source, target, ignore=ours, copy_function=_copy_file, ignore_dangling_symlinks=True
        )
    except shutil.Error as errors:  # a list, with an entry for every file that failed
        raise OSError(errors.args[0][0][2][:200]) from None


def is_working_folder(name: str) -> bool:
    """One that a job keeps beside its output."""
    return name.startswith(".") and name.endswith((".streaming-staging", ".streaming-resume"))


def _copy_file(source: str, target: str) -> None:
    if os.path.getsize(source) > _MAX_COPY_BYTES:
        os.symlink(source, target)
    else:
        shutil.copyfile(source, target)
        os.chmod(target, stat.S_IRUSR | stat.S_IXUSR)


def named_paths(words: Iterable[str]) -> set[str]:
    """Whatever might be a path among a command's words, or inside them as after `sh -c`."""
    inner = [(word, *(quoted for quoted, _ in split_words(word))) for word in words]
    pieces = (re.split(r"""[\s'"=:,;|&<>()]+""", word) for word, *_ in inner)
    return {path for group in (*inner, *pieces) for path in group if path}


def working_links(shipped: Path, launch: Path, words: Iterable[str]) -> dict[str, Path]:
    """What a private working folder holds: the shipped files, and all that the commands name.

    A link changes no argument, so it does no harm where a word only happens to name a file.
    """
    tops = {os.path.normpath(path).partition("/")[0] for path in named_paths(words)}
    named = {top: launch / top for top in tops - {"", ".", ".."} if os.path.exists(launch / top)}
    return named | {entry.name: entry for entry in shipped.iterdir()}
