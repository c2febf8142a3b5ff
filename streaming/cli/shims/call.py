"""One use of an `fs` verb."""

import errno
import os
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress

from streaming.cli.shims.places import PathError, Place, expand, locate
from streaming.job.errors import StreamingError, printable


class Call:
    """As in Hadoop, a failure is told and remembered, and the remaining operands still count."""

    def __init__(self, verb: str, root: str, flags: set[str], operands: list[str]) -> None:
        self.verb, self.root, self.flags, self.operands = verb, root, flags, operands
        self.failed = False

    @contextmanager
    def trying(self, shown: str) -> Iterator[None]:
        try:
            yield
        except BrokenPipeError:
            raise
        except OSError as error:
            self._fail(PathError(shown, error.errno or str(error)))
        except StreamingError as error:
            self._fail(error)

    def matches(self, texts: Iterable[str], local: bool = False) -> list[Place]:
        """A pattern that matches nothing is a failure."""
        places: list[Place] = []
        for text in texts:
            with self.trying(text):
                if local and os.path.lexists(text):  # the shell has expanded it already
                    folder, name = os.path.split(text)  # `link/..` is for the disk to settle
                    real = os.path.join(os.path.realpath(folder), name)
                    real = os.path.realpath(real) if name == ".." else real
                    places.append(locate(real, None)._replace(shown=text))
                elif found := expand(text, None if local else self.root):
                    places += found
                else:
                    raise PathError(text, errno.ENOENT)
        return places

    def each(self, places: Iterable[Place], action: Callable[[Place], object]) -> None:
        for place in places:
            with self.trying(place.shown):
                action(place)

    def each_match(self, action: Callable[[Place], object]) -> None:
        for text in self.operands or ["."]:
            self.each(self.matches([text]), action)

    def each_name(self, action: Callable[[Place], object]) -> None:
        """For operands that need not exist."""
        for text in self.operands:
            with self.trying(text):
                action(locate(text, self.root))

    def _fail(self, error: StreamingError) -> None:
        self.failed = True
        with suppress(OSError):  # that may be the very failure
            sys.stdout.flush()
        print(printable(f"{self.verb}: {error}"), file=sys.stderr)
