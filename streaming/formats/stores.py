"""Where files are. A location is an absolute local path, or a URI on a remote store.

As in Hadoop, the path in a URI is taken as written: `%20` is three characters.
"""

import os
import posixpath
import re
import shutil
import stat
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, BinaryIO, NamedTuple, cast

from streaming.job.errors import JobRefused, StorageError, StreamingError, UsageError, printable

if TYPE_CHECKING:
    from pyarrow.fs import FileInfo, FileSystem

SCHEMES = ("s3", "s3a", "gs", "abfs", "abfss", "hdfs")

# Every read from a store is a round trip, which this many bytes make negligible.
REMOTE_READ_BYTES = 8 << 20

_URI = re.compile(r"([a-zA-Z][a-zA-Z0-9+.-]*)://([^/]*)(.*)", re.DOTALL)
_PASSWORD = re.compile(r"(?<=://)[^/@:\[]*:(?!\d+/)\S*@")  # but not `host:8020/a@b`
_QUERY = re.compile(r"(://[^\s]*?)\?\w+=\S*")  # any other `?` is a wildcard
_REMEDIES = {
    "ACCESS_DENIED": "check the credentials in the environment and what they may do",
    "INVALID_ACCESS_KEY_ID": "check AWS_ACCESS_KEY_ID",
    "SIGNATURE_DOES_NOT_MATCH": "check AWS_SECRET_ACCESS_KEY",
    "NETWORK_CONNECTION": "check the network and AWS_ENDPOINT_URL",
    "NO_SUCH_BUCKET": "check the bucket's name",
}


class Entry(NamedTuple):
    """A file or a folder. Symbolic links are followed."""

    location: str
    mode: int  # one of stat's S_IF values; S_IFLNK for a link that leads nowhere
    size: int = 0
    modified_ns: int = 0

    @property
    def name(self) -> str:
        return posixpath.basename(self.location)

    @property
    def is_folder(self) -> bool:
        return self.mode == stat.S_IFDIR


def resolve(text: str, cwd: Path) -> str:
    """The location that a user means by `text`."""
    root, path = split_root(text)
    if not root:
        path = posixpath.join(cwd, path)
    path = posixpath.normpath("/" + path.lstrip("/"))
    return path if root in ("", "/") else root + path.rstrip("/")


def identity(location: str) -> str:
    """The same for all names of one place: through links, or by s3:// and s3a://."""
    return os.path.realpath(location) if is_local(location) else location.partition("://")[2]


def split_root(text: str) -> tuple[str, str]:
    """Where a path starts (`s3://bucket`, `/`, or nothing if it is relative), and the rest."""
    uri = _URI.fullmatch(text)
    if uri is None:
        path = text.removeprefix("file:") if text.startswith("file:/") else text
        return ("/" if path.startswith("/") else ""), path
    scheme, authority, path = uri[1].lower(), uri[2], uri[3]
    if scheme == "file" and authority in ("", "localhost"):
        return "/", path
    if scheme == "file":
        complaint = "names a host; write file:///path, with three slashes"
    elif scheme not in SCHEMES:
        complaint = f"is on no known store; use a path or one of {'://, '.join(SCHEMES)}://"
    elif redact(text) != text:
        complaint = "was given with credentials or a query; put those in the environment"
    elif not authority and scheme != "hdfs":
        complaint = f"names no bucket; write {scheme}://bucket/path"
    else:
        return f"{scheme}://{authority}", path
    raise UsageError(f"{printable(redact(text))} {complaint}")


def is_local(location: str) -> bool:
    return location.startswith("/")


def redact(uri: str) -> str:
    """A URI, or a message that holds some, without credentials and queries."""
    return _QUERY.sub(r"\1", _PASSWORD.sub("", uri))


def child(folder: str, name: str) -> str:
    return f"{folder.removesuffix('/') if is_local(folder) else folder}/{name}"


@contextmanager
def failures(action: str, kind: type[StreamingError] = StorageError) -> Iterator[None]:
    """Turn a refusal by a disk or a store into one line: `cannot ACTION: why`."""
    try:
        yield
    except OSError as error:
        why = os.strerror(error.errno) if error.errno else str(error).partition("\n")[0]
        why = why[max(0, why.find("AWS Error")) :]  # what comes before repeats the path
        if isinstance(error.filename, str) and os.path.basename(error.filename) not in action:
            why += f" at {error.filename}"
        remedy = next((f"; {text}" for code, text in _REMEDIES.items() if code in why), "")
        raise kind(printable(redact(f"cannot {action}: {why.rstrip('. ')}{remedy}"))) from error


def remote(location: str) -> tuple["FileSystem", str]:
    """A URI's file system, and its path there."""
    root, path = split_root(location)
    file_system, base = _connect(root)
    return file_system, base + path or "/"


@cache
def _connect(root: str) -> tuple["FileSystem", str]:
    import pyarrow as pa
    from pyarrow import fs

    scheme, _, bucket = root.partition("://")
    try:
        if scheme not in ("s3", "s3a"):
            file_system, base = fs.FileSystem.from_uri(f"{root}/")
            return file_system, base.rstrip("/")
        endpoint = os.environ.get("AWS_ENDPOINT_URL_S3") or os.environ.get("AWS_ENDPOINT_URL")
        region = os.environ.get("AWS_REGION") or os.environ.get("AWS_DEFAULT_REGION")
        return fs.S3FileSystem(
            endpoint_override=endpoint,
            region=region or ("us-east-1" if endpoint else fs.resolve_s3_region(bucket)),
            background_writes=False,  # they would queue a whole file in memory
            allow_delayed_open=True,  # a small object takes one request, not three
        ), bucket
    except (pa.ArrowException, ImportError, ValueError) as error:
        raise OSError(str(error)) from error


def look_up(location: str) -> Entry | None:
    """What is at `location`, if anything. Raises OSError, as `children` does."""
    if not is_local(location):
        file_system, path = remote(location)
        return _remote_entry(location, file_system.get_file_info(path))
    try:
        status = os.stat(location)
    except OSError as error:
        if os.path.islink(location):
            return Entry(location, stat.S_IFLNK)
        if isinstance(error, FileNotFoundError | NotADirectoryError):
            return None
        raise
    return Entry(location, stat.S_IFMT(status.st_mode), status.st_size, status.st_mtime_ns)


def children(folder: str) -> list[Entry]:
    """What a folder holds, in no set order. Nothing if there is no such folder."""
    if not is_local(folder):
        return _list_remote(folder, recursive=False)
    try:
        names = os.listdir(folder)
    except (FileNotFoundError, NotADirectoryError):
        return []
    return [entry for name in names if (entry := look_up(child(folder, name)))]


def objects_below(folder: str) -> dict[str, Entry]:
    """Every file at any depth in a remote folder, by relative path, from one listing."""
    entries = _list_remote(folder, recursive=True)
    return {entry.location[len(folder) + 1 :]: entry for entry in entries if not entry.is_folder}


def _list_remote(folder: str, recursive: bool) -> list[Entry]:
    from pyarrow.fs import FileSelector

    file_system, path = remote(folder)
    infos = file_system.get_file_info(FileSelector(path, allow_not_found=True, recursive=recursive))
    skipped = len(path.rstrip("/"))
    return [entry for info in infos if (entry := _remote_entry(folder + info.path[skipped:], info))]


def _remote_entry(location: str, info: "FileInfo") -> Entry | None:
    from pyarrow.fs import FileType

    if info.type == FileType.NotFound:
        return None
    if info.type == FileType.Directory:
        return Entry(location, stat.S_IFDIR)
    return Entry(location, stat.S_IFREG, info.size, info.mtime_ns or 0)


def open_input(location: str) -> BinaryIO:
    """A seekable file without a buffer: on a store, each read is one ranged request."""
    with failures(f"read {location}"):
        if is_local(location):
            return open(location, "rb", buffering=0)
        file_system, path = remote(location)
        return cast(BinaryIO, file_system.open_input_file(path))


def download(location: str, destination: Path) -> None:
    """Copy a file or a folder, so that the copy is `destination`."""
    with failures(f"fetch {location}", JobRefused):
        entry = look_up(location)
        if entry is None:
            raise JobRefused(f"{printable(location)} does not exist; check the path")
        if is_local(location):
            (shutil.copytree if entry.is_folder else shutil.copy2)(location, destination)
        elif not entry.is_folder:
            _fetch(location, destination)
        else:
            destination.mkdir(parents=True, exist_ok=True)
            for name, member in objects_below(location).items():
                if name.startswith("/") or ".." in name.split("/"):
                    shown = printable(member.location)
                    raise JobRefused(f"{shown} would land outside its folder; rename it")
                _fetch(member.location, destination / name)


def _fetch(location: str, destination: Path) -> None:
    destination.parent.mkdir(parents=True, exist_ok=True)
    with open_input(location) as source, destination.open("wb") as target:
        shutil.copyfileobj(source, target, REMOTE_READ_BYTES)
