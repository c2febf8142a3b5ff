"""The `fs` verbs that copy or move. A new file appears whole or not at all."""

import errno
import os
import stat
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from functools import partial

from streaming.cli.shims.call import Call
from streaming.cli.shims.fs_change import remove
from streaming.cli.shims.fs_print import chunks
from streaming.cli.shims.places import PathError, Place, is_within, locate, walk


def put(call: Call) -> None:
    sources, target = _operands(call, call.root)
    if sources == ["-"]:
        _require_free(target, "-f" in call.flags)
        _write(target, _standard_input())
    else:
        _transfer(call, call.matches(sources, local=True), target, partial(_copy, call))


def get(call: Call) -> None:
    sources, target = _operands(call, None)
    _transfer(call, call.matches(sources), target, partial(_copy, call))


def cp(call: Call) -> None:
    sources, target = _operands(call, call.root)
    _transfer(call, call.matches(sources), target, partial(_copy, call))


def move_from_local(call: Call) -> None:
    def move(source: Place, target: Place) -> None:
        _copy(call, source, target)
        remove(source, recursive=True)

    sources, target = _operands(call, call.root)
    _transfer(call, call.matches(sources, local=True), target, move)


def mv(call: Call) -> None:
    def move(source: Place, target: Place) -> None:
        if source.root != target.root:
            raise PathError(source.shown, "Does not match target filesystem")
        _require_apart(source, target)
        _require_free(target, overwrite=False)
        os.rename(source.entry, target.entry)

    sources, target = _operands(call, call.root)
    _transfer(call, call.matches(sources), target, move)


def getmerge(call: Call) -> None:
    sources, target = _operands(call, None)
    places = call.matches(sources)
    listed = (p for place in places for p in (place.children() if place.is_folder() else [place]))
    files = [place for place in listed if not place.is_folder()]

    def merged() -> Iterator[bytes]:
        for file in files:
            yield from chunks(file)
            is_skipped = "-skip-empty-file" in call.flags and not file.status().st_size
            if "-nl" in call.flags and not is_skipped:
                yield b"\n"

    if not call.failed:
        os.makedirs(os.path.dirname(target.path), exist_ok=True)
        _write(target, merged())


def append(call: Call) -> None:
    def add(pieces: Iterable[bytes]) -> None:
        with open(target.path, "ab") as file:
            file.writelines(pieces)

    def add_file(source: Place) -> None:
        _require_apart(source, target)
        add(chunks(source))

    sources, target = _operands(call, call.root)
    if sources == ["-"]:
        add(_standard_input())
    else:
        call.each(call.matches(sources, local=True), add_file)


def _operands(call: Call, target_root: str | None) -> tuple[list[str], Place]:
    *sources, target = call.operands if call.operands[1:] else [*call.operands, "."]
    place = locate(target, target_root)
    if target.endswith("/") and not place.is_folder():
        raise PathError(target, errno.ENOTDIR if place.exists() else errno.ENOENT)
    return sources, place


def _transfer(
    call: Call, sources: list[Place], target: Place, action: Callable[[Place, Place], None]
) -> None:
    """Into a folder, each source keeps its name."""
    if target.is_folder():
        call.each(sources, lambda source: action(source, target.child(source.name or ".")))
    elif len(sources) > 1:
        raise PathError(target.shown, "Is not a directory" if target.exists() else errno.ENOENT)
    else:
        call.each(sources, lambda source: action(source, target))


def _copy(call: Call, source: Place, target: Place) -> None:
    _require_apart(source, target)
    # Listed first, so that a bad link stops the copy before it has begun.
    for place, status in list(walk(source, checksums=True)):
        copy = target
        for name in place.names[len(source.names) :]:
            copy = copy.child(name)
        if not stat.S_ISDIR(status.st_mode):
            _require_free(copy, "-f" in call.flags)
            _write(copy, chunks(place))
            if "-p" in call.flags:
                os.chmod(copy.path, stat.S_IMODE(status.st_mode))
                os.utime(copy.path, ns=(status.st_atime_ns, status.st_mtime_ns))
        elif not copy.is_folder():
            _require_free(copy, overwrite=False)
            os.mkdir(copy.path)


def _require_apart(source: Place, target: Place) -> None:
    if is_within(os.path.realpath(target.path), os.path.realpath(source.path)):
        raise PathError(source.shown, f"`{target.shown}' is the same, or lies inside it")


def _require_free(target: Place, overwrite: bool) -> None:
    if target.exists() and not overwrite:
        raise PathError(target.shown, errno.EEXIST)
    if not os.path.isdir(os.path.dirname(target.entry)):
        raise PathError(target.shown, errno.ENOENT)


def _write(target: Place, pieces: Iterable[bytes]) -> None:
    # A link is written through, and a device such as /dev/stdout written to: neither is replaced.
    if os.path.exists(target.path) and not os.path.isfile(target.path):
        with open(target.path, "wb") as file:
            file.writelines(pieces)
        return
    path = os.path.realpath(target.path)
    draft = os.path.join(os.path.dirname(path), f".{os.urandom(6).hex()}._COPYING_")
    try:
        with open(draft, "xb") as file:
            file.writelines(pieces)
        os.replace(draft, path)
    finally:
        with suppress(FileNotFoundError):
            os.unlink(draft)


def _standard_input() -> Iterator[bytes]:
    return iter(sys.stdin.buffer.read1, b"")  # type: ignore[union-attr]
