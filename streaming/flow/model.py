"""A flow, as its author describes it."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass

from streaming.job.errors import StreamingError
from streaming.job.job import Job


@dataclass(frozen=True)
class Step:
    job: Job

    reads: str | Sequence[str] = ()
    """Steps whose output is added to the job's input."""

    after: str | Sequence[str] = ()
    """Steps that must succeed first, though their output is not input."""


@dataclass(frozen=True)
class Flow:
    steps: Mapping[str, Step]

    name: str = ""
    """Resuming replaces only outputs that a flow of the same name wrote."""


@contextmanager
def naming_step(name: str) -> Iterator[None]:
    try:
        yield
    except StreamingError as error:
        raise type(error)(f"step {name}: {error}") from None
