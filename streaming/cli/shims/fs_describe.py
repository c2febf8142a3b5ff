"""The `fs` verbs that tell about files, in the columns that clients parse."""

import grp
import os
import pwd
import re
import stat
import time
from collections.abc import Callable, Sequence
from functools import cache

from streaming.cli.shims.call import Call
from streaming.cli.shims.places import Place, expand, walk
from streaming.job.errors import UsageError, printable

_BLOCK_BYTES = 128 << 20  # HDFS's default
_TESTS: dict[str, Callable[[os.stat_result], bool]] = {
    "-e": lambda status: True,
    "-d": lambda status: stat.S_ISDIR(status.st_mode),
    "-f": lambda status: stat.S_ISREG(status.st_mode),
    "-s": lambda status: _length(status) > 0,
    "-z": lambda status: _length(status) == 0,
}


def ls(call: Call) -> None:
    def show(place: Place) -> None:
        if "-d" in call.flags or not place.is_folder():
            rows = [(place, place.status())]
        elif "-R" in call.flags:
            rows = []
            call.each(place.children(), lambda child: rows.extend(walk(child)))
        else:
            rows = []
            call.each(place.children(), lambda child: rows.append((child, child.status())))
            if rows and "-C" not in call.flags:
                print(f"Found {len(rows)} items")
        if "-t" in call.flags:
            rows.sort(key=lambda row: -row[1].st_mtime_ns)
        elif "-S" in call.flags:
            rows.sort(key=lambda row: -_length(row[1]))
        for listed, status in reversed(rows) if "-r" in call.flags else rows:
            columns = "" if "-C" in call.flags else _columns(status, call)
            print(columns + printable(listed.shown))

    call.each_match(show)


def du(call: Call) -> None:
    def show(place: Place) -> None:
        size = _size(sum(_length(status) for _, status in walk(place)), call)
        print(f"{size}  {size}  {printable(place.shown)}")

    def show_parts(place: Place) -> None:
        call.each(place.children() if place.is_folder() else [place], show)

    call.each_match(show if "-s" in call.flags else show_parts)


def count(call: Call) -> None:
    def show(place: Place) -> None:
        below = [status for _, status in walk(place)]
        folders = sum(map(_TESTS["-d"], below))
        size = _size(sum(map(_length, below)), call)
        print(f"{folders:12} {len(below) - folders:12} {size:>18} {printable(place.shown)}")

    call.each_match(show)


def describe(call: Call) -> None:
    """`-stat`"""
    layout = call.operands.pop(0) if call.operands[1:] and "%" in call.operands[0] else "%y"

    def show(place: Place) -> None:
        status = place.status()
        is_folder = stat.S_ISDIR(status.st_mode)
        fields = {
            "a": f"{stat.S_IMODE(status.st_mode):o}",
            "A": stat.filemode(status.st_mode)[1:],
            "b": _length(status),
            "F": "directory" if is_folder else "regular file",
            "g": _name(grp.getgrgid, status.st_gid),
            "n": place.name,
            "o": 0 if is_folder else _BLOCK_BYTES,
            "r": int(not is_folder),
            "u": _name(pwd.getpwuid, status.st_uid),
            "y": time.strftime("%Y-%m-%d %H:%M:%S", time.gmtime(status.st_mtime)),
            "Y": status.st_mtime_ns // 1_000_000,
        }
        print(printable(re.sub("%(.)", lambda code: str(fields.get(code[1], code[1])), layout)))

    call.each_match(show)


def test(call: Call) -> None:
    if len(call.flags) != 1:
        raise UsageError(f"give exactly one of {', '.join(_TESTS)}")
    holds, places = _TESTS[min(call.flags)], expand(call.operands[0], call.root)
    call.failed = not (places and all(holds(place.status()) for place in places))


def _columns(status: os.stat_result, call: Call) -> str:
    copies = "-" if stat.S_ISDIR(status.st_mode) else "1"
    owners = f"{_name(pwd.getpwuid, status.st_uid)} {_name(grp.getgrgid, status.st_gid)}"
    when = time.strftime("%Y-%m-%d %H:%M", time.localtime(status.st_mtime))
    size = _size(_length(status), call)
    return f"{stat.filemode(status.st_mode)} {copies:>3} {owners} {size:>10} {when} "


def _length(status: os.stat_result) -> int:
    return 0 if stat.S_ISDIR(status.st_mode) else status.st_size


def _size(size: int, call: Call) -> str:
    if "-h" not in call.flags or size < 1024:
        return str(size)
    power = (size.bit_length() - 1) // 10
    whole, rest = divmod(size, 1024**power)
    return f"{f'{size / 1024**power:.1f}' if rest else whole} {' KMGTPE'[power]}"


@cache
def _name(look_up: Callable[[int], Sequence[object]], number: int) -> str:
    try:
        return str(look_up(number)[0])
    except KeyError:
        return str(number)
