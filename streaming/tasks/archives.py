"""Unpack a shipped archive, and never outside its folder."""

import lzma
import tarfile
import zipfile
import zlib
from pathlib import Path

from streaming.job.errors import UsageError

_DAMAGE = (tarfile.TarError, zipfile.BadZipFile, zlib.error, lzma.LZMAError, EOFError, RuntimeError)


def unpack_archive(path: Path, name: str, folder: Path) -> None:
    """`name` is the archive as the user gave it, whose suffix tells its kind."""
    folder.mkdir()
    try:
        if name.lower().endswith((".zip", ".jar")):
            _unpack_zip(path, name, folder)
        else:
            with tarfile.open(path) as archive:
                archive.extractall(folder, filter="data")
    except tarfile.FilterError as error:
        raise UsageError(f"archive {name} reaches outside its folder: {error}") from None
    except _DAMAGE as error:
        why = str(error).partition("\n")[0].rstrip(":")
        raise UsageError(f"archive {name} cannot be unpacked: {why}") from None


def _unpack_zip(path: Path, name: str, folder: Path) -> None:
    with zipfile.ZipFile(path) as archive:
        for member in archive.infolist():
            if member.filename.startswith("/") or ".." in member.filename.split("/"):
                raise UsageError(f"archive {name} reaches outside its folder: {member.filename}")
            Path(archive.extract(member, folder)).chmod(0o700)
