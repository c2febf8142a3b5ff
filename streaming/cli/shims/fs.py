"""`hadoop fs`: the table of verbs, and the reading of their arguments."""

import os
import re
import sys
from collections.abc import Callable, Sequence
from typing import NamedTuple

from streaming.cli.shims import fs_change, fs_copy, fs_describe, fs_print
from streaming.cli.shims.call import Call
from streaming.job.errors import UsageError, printable, suggestion

_BAD_USAGE = 255
_GENERIC_OPTIONS = ("-D", "-fs", "-conf", "-jt", "-files", "-libjars", "-archives")


class Verb(NamedTuple):
    run: Callable[[Call], None]
    usage: str  # the arguments are checked against this


_PUT = Verb(fs_copy.put, "[-f] [-p] [-l] [-d] LOCAL... [PATH]")
_GET = Verb(fs_copy.get, "[-f] [-p] [-ignoreCrc] PATH... [LOCAL]")
VERBS = {
    "appendToFile": Verb(fs_copy.append, "LOCAL... PATH"),
    "cat": Verb(fs_print.cat, "[-ignoreCrc] PATH..."),
    "chgrp": Verb(fs_change.accept, "[-R] GROUP PATH..."),
    "chmod": Verb(fs_change.chmod, "[-R] MODE PATH..."),
    "chown": Verb(fs_change.accept, "[-R] OWNER PATH..."),
    "copyFromLocal": _PUT,
    "copyToLocal": _GET,
    "count": Verb(fs_describe.count, "[-h] PATH..."),
    "cp": Verb(fs_copy.cp, "[-f] [-p] [-d] PATH... PATH"),
    "du": Verb(fs_describe.du, "[-s] [-h] [PATH...]"),
    "get": _GET,
    "getmerge": Verb(fs_copy.getmerge, "[-nl] [-skip-empty-file] PATH... LOCAL"),
    "head": Verb(fs_print.head, "PATH"),
    "ls": Verb(fs_describe.ls, "[-C] [-d] [-h] [-R] [-t] [-S] [-r] [PATH...]"),
    "mkdir": Verb(fs_change.mkdir, "[-p] PATH..."),
    "moveFromLocal": Verb(fs_copy.move_from_local, "[-f] [-p] LOCAL... PATH"),
    "mv": Verb(fs_copy.mv, "PATH... PATH"),
    "put": _PUT,
    "rm": Verb(fs_change.rm, "[-f] [-r] [-R] [-skipTrash] PATH..."),
    "rmdir": Verb(fs_change.rmdir, "[--ignore-fail-on-non-empty] PATH..."),
    "setrep": Verb(fs_change.accept, "[-R] [-w] COPIES PATH..."),
    "stat": Verb(fs_describe.describe, "[FORMAT] PATH..."),
    "tail": Verb(fs_print.tail, "PATH"),
    "test": Verb(fs_describe.test, "[-e] [-d] [-f] [-s] [-z] PATH"),
    "text": Verb(fs_print.text, "[-ignoreCrc] PATH..."),
    "touchz": Verb(fs_change.touchz, "PATH..."),
}
_DEPRECATED = {"rmr": ("rm", "-r"), "lsr": ("ls", "-R"), "dus": ("du", "-s")}


def run_fs(root: str, arguments: Sequence[str]) -> int:
    words = list(arguments)
    while words and (words[0] in _GENERIC_OPTIONS or words[0].startswith("-D")):
        del words[: 2 if words[0] in _GENERIC_OPTIONS else 1]
    if not words or words[0] in ("-help", "--help", "-usage"):
        usage = "".join(f"\n  -{name} {verb.usage}" for name, verb in VERBS.items())
        print(f"Usage: hadoop fs VERB{usage}", file=sys.stdout if words else sys.stderr)
        return 0 if words else _BAD_USAGE
    name = shown = words[0][1:] if words[0].startswith("-") else ""
    if name in _DEPRECATED:
        name, flag = _DEPRECATED[name]
        words.insert(1, flag)
        print(f"{shown}: DEPRECATED: Please use '-{name} {flag}' instead.", file=sys.stderr)
    if name not in VERBS:
        hint = suggestion(words[0], (f"-{known}" for known in VERBS)) or "; see hadoop fs -help"
        print(printable(f"{words[0]}: Unknown command{hint}"), file=sys.stderr)
        return _BAD_USAGE
    verb = VERBS[name]
    try:
        call = Call(shown, root, *_read_arguments(words[1:], verb.usage))
    except UsageError as error:
        print(printable(f"-{shown}: {error}"), file=sys.stderr)
        print(f"Usage: hadoop fs -{name} {verb.usage}", file=sys.stderr)
        return _BAD_USAGE
    with call.trying(" ".join(call.operands[-1:])):
        os.makedirs(root, exist_ok=True)
        verb.run(call)
    return int(call.failed)


def _read_arguments(words: list[str], usage: str) -> tuple[set[str], list[str]]:
    """The flags, which come first, and the operands."""
    flags = set()
    while words and words[0].startswith("-") and words[0] != "-":
        if (flag := words.pop(0)) == "--":
            break
        if f"[{flag}]" not in usage.split():
            raise UsageError(f"Illegal option {flag}")
        flags.add(flag)
    if len(words) < (least := len(re.findall(r"(?:^| )[A-Z]", usage))):
        raise UsageError(f"Not enough arguments: expected {least} but got {len(words)}")
    if len(words) > least and "..." not in usage:
        raise UsageError(f"Too many arguments: expected {least} but got {len(words)}")
    return flags, words
