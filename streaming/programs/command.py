"""From the text of a command to what can be started. No shell is involved."""

import os
import re
import shutil
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple, TypeAlias

from streaming.job.errors import UsageError, suggestion

Argv: TypeAlias = tuple[str, ...]

# A quoted stretch (the closing mark may be missing), the `\'` of POSIX's `'\''`, or plain text.
_PIECE = re.compile(r"""'([^']*)'?|"([^"]*)"?|(?<=')\\(')(?=')|([^ ])""")
_WORD = re.compile(f"(?:{_PIECE.pattern})+")
_INTERPRETERS = {".py": "python3", ".pl": "perl", ".rb": "ruby", ".js": "node", ".R": "Rscript"}


class Places(NamedTuple):
    """Where programs and the files that they name are looked for."""

    launch: Path
    shipped: Path | None  # holds the shipped files under their names
    path: str  # the tasks' PATH
    scratch: Path
    shipped_as: dict[str, str] = {}  # noqa: RUF012 - a shipped file's path as given, and its name


def split_words(text: str) -> list[tuple[str, bool]]:
    """Each word without its quotes, and whether it was a bare `|`."""
    return [
        ("".join("".join(piece) for piece in _PIECE.findall(word[0])), word[0] == "|")
        for word in _WORD.finditer(text)
    ]


def resolve(text: str, label: str, places: Places) -> tuple[Argv, ...]:
    """The stages of a pipeline; usually one. Raises UsageError if one cannot be started."""
    if "\0" in text:
        raise UsageError(f"{label} holds a NUL character")
    words = split_words(text)
    stages: list[list[str]] = [[]]
    for (word, is_bar), (following, _) in zip(words, [*words[1:], ("", False)], strict=True):
        if is_bar and stages[-1] and following and find_program(following, places):
            stages.append([])
        else:
            stages[-1].append(word)
    return tuple(startable(stage, label, places) for stage in stages)


def find_program(word: str, places: Places) -> Path | None:
    """Shipped files come first, then PATH, then the launch folder."""
    on_path = None if "/" in word else shutil.which(word, path=places.path)
    candidates = [
        places.shipped / places.shipped_as.get(word, word) if places.shipped else None,
        Path(on_path).absolute() if on_path else None,
        places.launch / word,
    ]
    return next((path for path in candidates if path and os.path.isfile(path)), None)


def startable(words: Sequence[str], label: str, places: Places) -> Argv:
    """An argument list that the kernel will run, though the file has no run bit or `#!` line."""
    name, *arguments = words
    if not (program := find_program(name, places)):
        raise UsageError(f"{label}: {_why_missing(name, places)}")
    try:
        with open(program, "rb") as file:
            head = file.read(256)
    except PermissionError:
        if not os.access(program, os.X_OK):
            raise UsageError(f"{label}: no permission to read or run {name}") from None
        return (str(program), *arguments)
    interpreter = _interpreter(head, f"{label}: {name}", program.suffix, places)
    if os.access(program, os.X_OK) and (not interpreter or head.startswith(b"#!")):
        interpreter = ()
    elif not interpreter:  # a binary without its run bit, which is not ours to set
        copy = places.scratch / f"runnable-{os.urandom(4).hex()}"
        shutil.copyfile(program, copy)
        (program := copy).chmod(0o700)
    return (*interpreter, str(program), *arguments)


def _interpreter(head: bytes, who: str, suffix: str, places: Places) -> Argv:
    """What runs a script that starts with `head`; nothing for a binary."""
    if head.startswith((b"\xef\xbb\xbf", b"\xff\xfe", b"\xfe\xff")):
        raise UsageError(f"{who} starts with a byte order mark; save it as UTF-8 without a BOM")
    if not head.startswith(b"#!"):
        if b"\0" in head:
            return ()
        if language := _INTERPRETERS.get(suffix):
            raise UsageError(f"{who} has no #! line; make its first line #!/usr/bin/env {language}")
        return ("/bin/sh",)
    line = os.fsdecode(head[2:].partition(b"\n")[0])
    if line.endswith("\r"):
        raise UsageError(
            f"{who} has Windows line endings (CRLF) in its #! line; "
            "save it with LF endings, or run dos2unix on it"
        )
    words = tuple(line.strip().split(None, 1)) or ("/bin/sh",)
    missing = None if os.path.isfile(places.launch / words[0]) else words[0]
    if not missing and Path(words[0]).name == "env" and re.fullmatch(r"[\w.]+", words[-1]):
        missing = None if shutil.which(words[-1], path=places.path) else words[-1]
    if missing:
        raise UsageError(
            f"{who} needs the interpreter {missing}, which is not installed; "
            "change its #! line, or name an interpreter in the command"
        )
    return words


def _why_missing(name: str, places: Places) -> str:
    path = places.launch / name
    if name and os.path.isdir(path):
        return f"{name} is a folder, not a program"
    neighbours = (
        os.listdir(path.parent)
        if os.access(path.parent, os.R_OK | os.X_OK) and os.path.isdir(path.parent)
        else []
    )
    where = "" if "/" in name else " on PATH or in this folder"
    if re.fullmatch(r"\w+=.*", name):
        return f"program {name} not found; set variables with -cmdenv {name}"
    return f"program {name} not found{where}{suggestion(path.name, neighbours, cutoff=0.75)}"
