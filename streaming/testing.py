"""Try a mapper, a reducer or a whole job on a few lines, as in a pytest test.

    assert run_mapper("./words.py", ["a b"]).pairs == [("a", "1"), ("b", "1")]

The programs are real processes, run by the engine that runs any job, in a temporary folder that
is gone afterwards. Keyword arguments are fields of `Job`. A failure raises StreamingError.
"""

import tempfile
from collections.abc import Iterable
from pathlib import Path
from typing import Any, NamedTuple, TypeAlias

from streaming.api import run
from streaming.job.errors import UsageError
from streaming.job.job import Job
from streaming.job.properties import P, with_new_names

Line: TypeAlias = str | bytes | tuple[object, ...]
"""A tuple's items are joined by tabs."""

Lines: TypeAlias = str | bytes | Iterable[Line]
"""A single string is the whole text."""


class Output(NamedTuple):
    pairs: list[tuple[str, str]]
    """Each output line, cut at its first tab, part by part."""

    counters: dict[str, dict[str, int]]
    """As `counters[group][name]`."""


def run_mapper(mapper: str, lines: Lines, **options: Any) -> Output:
    """The pairs come in the order printed."""
    return run_job(lines, mapper=mapper, reducers=0, **options)


def run_reducer(reducer: str, lines: Lines, **options: Any) -> Output:
    """`lines` is what mappers would print. It is sorted first; a key's values keep their order."""
    return run_job(lines, mapper="cat", reducer=reducer, **options)


def run_job(lines: Lines, *, file_name: str = "input.txt", **options: Any) -> Output:
    """`file_name` is the input's, for a mapper that looks at `$mapreduce_map_input_file`."""
    if Path(file_name).name != file_name or not file_name:
        raise UsageError(f"file_name must be a plain name, such as users.tsv, not '{file_name}'")
    # A test wants to hear of a failure that a second attempt would hide.
    once = {} if options.get("skip_bad_records") else {P.MAP_ATTEMPTS.key: "1"}
    given = with_new_names(options.pop("properties", {}).items())
    properties = {**once, P.REDUCE_ATTEMPTS.key: "1", **given}
    with tempfile.TemporaryDirectory(prefix="streaming-test-") as folder:
        (source := Path(folder, "in", file_name)).parent.mkdir()
        source.write_bytes(_as_file(lines))
        result = run(
            Job(input=source, output=Path(folder, "out"), properties=properties, **options)
        )
        return Output(list(result.records()), result.counters)


def _as_file(lines: Lines) -> bytes:
    if isinstance(lines, str | bytes):
        return _as_bytes(lines)
    return b"".join(_as_bytes(line).removesuffix(b"\n") + b"\n" for line in lines)


def _as_bytes(item: object) -> bytes:
    if isinstance(item, tuple | list):
        return b"\t".join(map(_as_bytes, item))
    return item if isinstance(item, bytes) else str(item).encode(errors="surrogateescape")
