"""Unpack a shipped archive, and never outside its folder."""

import lzma
import os
import shutil
import tarfile
import zipfile
import zlib
from pathlib import Path

from streaming.job.errors import UsageError

_DAMAGE = (
    *(tarfile.TarError, zipfile.BadZipFile, zlib.error, lzma.LZMAError),
    *(EOFError, RuntimeError, KeyError),
)


class _Outside(Exception):
    pass


def unpack_archive(path: Path, name: str, folder: Path) -> None:
    """`name` is the archive as the user gave it, whose suffix tells its kind."""
    folder.mkdir()
    try:
        (_unpack_zip if name.lower().endswith((".zip", ".jar")) else _unpack_tar)(path, folder)
    except _Outside as member:
        raise UsageError(f"archive {name} reaches outside its folder: {member}") from None
    except _DAMAGE as error:
        why = str(error).partition("\n")[0].rstrip(":")
        raise UsageError(f"archive {name} cannot be unpacked: {why}") from None


def _place(folder: Path, member: str) -> Path:
    if member.startswith("/") or ".." in member.split("/"):
        raise _Outside(member)
    return folder / member


def _unpack_zip(path: Path, folder: Path) -> None:
    with zipfile.ZipFile(path) as archive:
        for member in archive.infolist():
            _place(folder, member.filename)
            Path(archive.extract(member, folder)).chmod(0o700)


def _unpack_tar(path: Path, folder: Path) -> None:
    """`tarfile` has no safe extraction before Python 3.11.4, and Debian 12 has 3.11.2.

    Symbolic links are made last and never inside one another, so nothing is written through one.
    """
    links: dict[Path, tarfile.TarInfo] = {}
    with tarfile.open(path) as archive:
        for member in archive:
            target = _place(folder, member.name)
            (target if member.isdir() else target.parent).mkdir(parents=True, exist_ok=True)
            if member.issym():
                links[target] = member
            elif (member.isfile() or member.islnk()) and (content := archive.extractfile(member)):
                with target.open("wb") as file:
                    shutil.copyfileobj(content, file)
                target.chmod(0o600 | member.mode & 0o100)
    for target, member in links.items():
        target.symlink_to(member.linkname)  # it fails where a folder was made for other members
    for target, member in links.items():
        if not Path(os.path.realpath(target)).is_relative_to(os.path.realpath(folder)):
            raise _Outside(member.name)
