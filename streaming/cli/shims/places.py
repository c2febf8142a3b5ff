"""Paths as Hadoop's clients write them, and where they are on this disk.

With the root /r, for the user ann:

    /a, hdfs:///a, hdfs://host:8020/a     /r/a
    a                                     /r/user/ann/a
    file:///a                             /a
    /../a, or /link/a if it leads out     refused

Braces are expanded after the scheme is taken off, and `..` is settled on names and never by the
disk, so only a symbolic link could lead out. `Place.path` is the one way to the disk, and checks.
"""

import errno
import os
import posixpath
import re
import stat
from collections.abc import Iterator
from typing import NamedTuple

from streaming.formats import globs
from streaming.job.errors import UsageError
from streaming.job.properties import login_name

_SCHEME = re.compile(r"(hdfs|file):(?://([^/]*)|(?=/))|([a-z][a-z0-9+.-]*)://", re.IGNORECASE)
_DISK = "/"


class PathError(UsageError):
    """In the words that Hadoop's clients parse."""

    def __init__(self, shown: str, reason: str | int) -> None:
        super().__init__(f"`{shown}': {os.strerror(reason) if isinstance(reason, int) else reason}")


class Place(NamedTuple):
    """A file or a folder, which need not exist."""

    shown: str  # as the user would write it
    root: str  # the real folder that it may not leave
    names: tuple[str, ...]  # from the root down; never . or ..

    @property
    def name(self) -> str:
        return self.names[-1] if self.names else ""

    @property
    def is_hdfs(self) -> bool:
        return self.root != _DISK

    @property
    def path(self) -> str:
        """Where it is, for following."""
        path = os.path.join(self.root, *self.names)
        if self.is_hdfs and not is_within(os.path.realpath(path), self.root):
            raise PathError(
                self.shown, "A symbolic link leads out of HDFS; write file:// for the real disk"
            )
        return path

    @property
    def entry(self) -> str:
        """Where it is, for removing or renaming: if it is a link, that may lead anywhere."""
        if not self.names:
            raise PathError(self.shown, "The root folder cannot be removed or replaced")
        return os.path.join(self._replace(names=self.names[:-1]).path, self.name)

    def exists(self) -> bool:
        return not self.names or os.path.lexists(self.entry)

    def is_folder(self) -> bool:
        return os.path.isdir(self.path)

    def status(self) -> os.stat_result:
        try:
            return os.stat(self.path)
        except OSError as error:
            raise PathError(self.shown, error.errno or errno.EIO) from None

    def child(self, name: str) -> "Place":
        shown = name if self.shown == "." else posixpath.join(self.shown, name)
        if name == ".." and self.is_hdfs and not self.names:
            raise PathError(shown, "Invalid path name: .. leads above the root")
        names = self.names[:-1] if name == ".." else self.names + (name,) * (name != ".")
        return Place(shown, self.root, names)

    def children(self, checksums: bool = False) -> list["Place"]:
        """In name order. Like Hadoop, it hides .NAME.crc files, and unfinished copies."""
        return [
            self.child(name)
            for name in sorted(os.listdir(self.path), key=os.fsencode)
            if checksums or not (name.startswith(".") and name.endswith((".crc", "._COPYING_")))
        ]


def is_within(path: str, folder: str) -> bool:
    return os.path.join(path, "").startswith(os.path.join(folder, ""))


def scheme_of(text: str) -> str:
    """In lower case; empty for a plain path."""
    found = _SCHEME.match(text)
    return (found[1] or found[3]).lower() if found else ""


def locate(text: str, root: str | None) -> Place:
    """The one place that `text` names. With no root, a plain path is on the real disk."""
    prefix, path = _split_scheme(text, root)
    place = _start(prefix, path, root)
    for name in filter(None, path.split("/")):
        place = place.child(name)
    return place


def expand(text: str, root: str | None) -> list[Place]:
    """All that exists and matches the pattern `text`, in name order."""
    prefix, pattern = _split_scheme(text, root)
    found: dict[tuple[str, ...], Place] = {}
    for path in globs.expand_braces(pattern):
        # An empty alternative must not turn `{,a}` into the home folder.
        reached = [_start(prefix, path, root)] if path or not pattern else []
        for component in filter(None, path.split("/")):
            if (name := globs.literal(component)) is not None:
                reached = [place.child(name) for place in reached]
            else:
                matches = globs.matcher(component)
                inner = (c for place in reached if place.is_folder() for c in place.children())
                reached = [place for place in inner if matches(place.name)]
        found |= {place.names: place for place in reached if place.exists()}
    return [found[names] for names in sorted(found)]


def walk(
    place: Place, checksums: bool = False, above: tuple[tuple[int, int], ...] = ()
) -> Iterator[tuple[Place, os.stat_result]]:
    """`place` and all below it, each folder before what it holds."""
    status = place.status()
    if (identity := (status.st_dev, status.st_ino)) in above:
        raise PathError(place.shown, errno.ELOOP)
    yield place, status
    if stat.S_ISDIR(status.st_mode):
        for child in place.children(checksums):
            yield from walk(child, checksums, (*above, identity))


def _split_scheme(text: str, root: str | None) -> tuple[str, str]:
    if not text:
        raise UsageError("Can not create a Path from an empty string")
    if not (found := _SCHEME.match(text)):
        return "", text
    if found[3]:
        raise UsageError(f"{found[0]} works in jobs only; use the store's own client for its files")
    if scheme_of(text) == "file" and found[2] not in (None, "", "localhost"):
        raise PathError(text, "Names a host; write file:///path, with three slashes")
    if scheme_of(text) == "hdfs" and root is None:
        raise PathError(text, "A local path is needed here")
    return found[0], text[found.end() :]


def _start(prefix: str, path: str, root: str | None) -> Place:
    base = _DISK if root is None or prefix.lower().startswith("file:") else root
    if prefix or path.startswith("/"):
        return Place(f"{prefix}/", base, ())
    if root is None:
        return locate(os.getcwd(), None)._replace(shown=".")
    home = locate(f"/user/{os.environ.get('HADOOP_USER_NAME') or login_name()}", root)
    os.makedirs(home.path, exist_ok=True)  # on a cluster, the administrator has made it
    return home._replace(shown=".")
