"""The `fs` verbs that make, remove or change files in place."""

import errno
import os
import re
import stat

from streaming.cli.shims.call import Call
from streaming.cli.shims.places import PathError, Place, expand, walk
from streaming.job.errors import UsageError, printable

_CLASSES = {"u": 0o700, "g": 0o070, "o": 0o1007, "a": 0o1777}
_RIGHTS = {"r": 0o444, "w": 0o222, "x": 0o111, "t": 0o1000}


def mkdir(call: Call) -> None:
    if "-p" in call.flags:
        call.each_name(lambda place: os.makedirs(place.path, exist_ok=True))
    else:
        call.each_name(lambda place: os.mkdir(place.path))


def touchz(call: Call) -> None:
    def touch(place: Place) -> None:
        with open(place.path, "ab") as file:
            if file.tell():
                raise PathError(place.shown, "Not a zero-length file")
            os.utime(file.fileno())

    call.each_name(touch)


def rm(call: Call) -> None:
    def delete(place: Place) -> None:
        remove(place, recursive=bool(call.flags & {"-r", "-R"}))
        print(printable(f"Deleted {place.shown}"))

    for text in call.operands:
        with call.trying(text):
            places = expand(text, call.root) if "-f" in call.flags else call.matches([text])
            call.each(places, delete)


def remove(place: Place, recursive: bool) -> None:
    """A link is removed, never followed."""
    if not stat.S_ISDIR(os.lstat(place.entry).st_mode):
        os.unlink(place.entry)
    elif recursive:
        import shutil

        shutil.rmtree(place.entry)
    else:
        raise PathError(place.shown, errno.EISDIR)


def rmdir(call: Call) -> None:
    def delete(place: Place) -> None:
        if not os.listdir(place.path):
            os.rmdir(place.entry)
        elif not call.flags:
            raise PathError(place.shown, "Directory is not empty")

    call.each_match(delete)


def chmod(call: Call) -> None:
    mode = call.operands.pop(0)

    def change(top: Place) -> None:
        for place, status in list(walk(top)) if "-R" in call.flags else [(top, top.status())]:
            os.chmod(place.path, _changed_mode(mode, status.st_mode))

    call.each_match(change)


def accept(call: Call) -> None:
    """Owners and replicas mean nothing in one user's folder, so only the paths are checked."""

    def check(place: Place) -> None:
        if not place.is_hdfs:
            raise PathError(place.shown, "Not supported on the real disk")
        place.status()

    call.each(call.matches(call.operands[1:]), check)


def _changed_mode(change: str, old: int) -> int:
    """`change` is like 755 or u+x,go-w."""
    if re.fullmatch("0?[01]?[0-7]{3}", change):
        return int(change, 8)
    mode = stat.S_IMODE(old)
    rights = _RIGHTS | {"X": 0o111 if stat.S_ISDIR(old) or old & 0o111 else 0}
    for clause in change.split(","):
        if not (parts := re.fullmatch("([ugoa]*)([-+=])([rwxXt]*)", clause)):
            raise UsageError(f"mode '{change}' is not like 755 or u+x,go-w")
        whose = bits = 0
        for letter in parts[1] or "a":
            whose |= _CLASSES[letter]
        for letter in parts[3]:
            bits |= rights[letter] & whose
        mode = {"+": mode | bits, "-": mode & ~bits, "=": mode & ~whose | bits}[parts[2]]
    return mode
