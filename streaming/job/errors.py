"""Every way a job can fail. `str(error)` is what the command line prints."""

import difflib
import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager


class StreamingError(Exception):
    """A failure that the user can act on. The message gives the cause and the remedy."""

    exit_status = 1


class UsageError(StreamingError):
    """The job as written cannot run. No work has been done."""


class JobRefused(StreamingError):
    """The output exists or an input does not. No work has been done."""

    exit_status = 5


class DataError(StreamingError):
    """Bytes are not what their format promises: a damaged file, a bad number, a broken frame."""


class StorageError(StreamingError):
    """A disk or a store refused a read or a write."""


class ProgramError(StreamingError):
    """A user's program crashed, hung or broke its protocol. Another attempt may succeed.

    The message is a predicate, such as "exited with status 1": the task puts the program's name
    before it.
    """

    def __init__(self, message: str, hint: str = "", lasting: bool = False) -> None:
        super().__init__(message)
        self.hint = hint
        self.lasting = lasting  # another attempt would fare no better


class TaskFailed(StreamingError):
    """A task failed on every attempt."""


@contextmanager
def naming(path: str | os.PathLike[str]) -> Iterator[None]:
    """A failed write does not say which file it was for, and so which disk is full. Add that."""
    try:
        yield
    except OSError as error:
        error.filename = error.filename or os.fspath(path)
        raise


def printable(text: str) -> str:
    """Escape what a terminal would act on or hide, apart from tabs and line ends."""
    if text.replace("\n", "").replace("\t", "").isprintable():
        return text
    return "".join(c if c.isprintable() or c in "\n\t" else _escape(c) for c in text)


def excerpt(data: bytes, limit: int = 120) -> str:
    """Show a user's bytes on one line: quoted, escaped and cut short."""
    text = data[:limit].decode(errors="surrogateescape")
    shown = "".join(c if c.isprintable() else _escape(c) for c in text)
    return f"'{shown}'" + (f"... ({len(data):,} bytes)" if len(data) > limit else "")


def suggestion(word: str, known: Iterable[str], cutoff: float = 0.6) -> str:
    """A clause to append to a complaint about `word`, or nothing if no known word is near."""
    near = difflib.get_close_matches(word, list(known), n=1, cutoff=cutoff)
    return f"; did you mean {near[0]}?" if near else ""


def _escape(character: str) -> str:
    if "\udc80" <= character <= "\udcff":  # a byte that was not UTF-8
        return f"\\x{ord(character) - 0xDC00:02x}"
    return character.encode("unicode_escape").decode()
