"""Where a report may go. It is written even for a job that is refused, so this needs no plan."""

import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from streaming.formats import globs, listing, stores
from streaming.job.errors import JobRefused, StreamingError, UsageError
from streaming.job.job import Job, StrPath
from streaming.job.planning import read_properties
from streaming.job.properties import P, Properties
from streaming.programs.command import split_words


def report_path(job: Job, report: StrPath) -> Path:
    """Absolute, with links followed. Raises UsageError if writing there would fail or do harm."""
    name, launch = os.fspath(report), Path(job.directory or ".").absolute()
    path = _real(launch / name)
    if problem := _clash(job, launch, path) or _obstacle(name, path):
        raise UsageError(f"-report {stores.redact(name)} {problem}; name another file")
    return path


def _obstacle(name: str, path: Path) -> str:
    if name == "-" or "://" in name:
        return "is not a local file"
    if name.endswith("/") or os.path.isdir(path):
        return "is a folder"
    if os.path.lexists(path) and not os.path.isfile(path):
        return "is not a regular file"
    try:
        tempfile.TemporaryFile(dir=path.parent).close()
        with suppress(FileNotFoundError):
            path.stat()  # it fails for a name that is too long, say
            return "" if os.access(path, os.W_OK) else "is read-only"
        return ""
    except OSError as error:
        return f"cannot be written: {error.strerror} in {path.parent}"


def _clash(job: Job, launch: Path, path: Path) -> str:
    properties = Properties({})
    with suppress(StreamingError):  # here and below: the job itself will say what is wrong
        properties = read_properties(job, launch)
        if output := os.fspath(job.output) or properties.word(P.OUTPUT_DIR):
            folder = _real(stores.resolve(output, launch))
            if path.is_relative_to(folder) or folder.is_relative_to(path):
                return "is a folder" if os.path.isdir(path) else "collides with the output folder"
    for source in _inputs(job.input or properties.word(P.INPUT_DIR), launch):
        if source == path:
            return "is an input of the job"
        if source in path.parents and not path.name.startswith(("_", ".")):
            return "is inside an input folder, where the next run would read it"
    if os.path.isfile(path) and path in _programs(job, properties, launch):
        return "is a program of the job, or a file that one needs"
    return ""


def _inputs(given: object, launch: Path) -> Iterator[Path]:
    for word in given if isinstance(given, list | tuple) else [given]:
        if isinstance(word, os.PathLike):
            yield _real(launch / word)
            continue
        for pattern in filter(None, globs.split_commas(str(word))):
            with suppress(StreamingError, OSError):
                yield from _named_by("/dev/stdin" if pattern == "-" else pattern, launch)


def _named_by(pattern: str, launch: Path) -> Iterator[Path]:
    """Also what the job will refuse to read, which is the user's data all the same."""
    if not stores.is_local(location := stores.resolve(pattern, launch)):
        return
    yield _real(location)
    try:
        matches = listing.visible_matches(pattern, launch)
    except JobRefused:
        matches = listing.all_matches(pattern, launch)
    for match, _ in matches:
        yield _real(match.location)
        if match.is_folder:
            yield from map(_real, filter(Path.is_symlink, Path(match.location).iterdir()))


def _programs(job: Job, properties: Properties, launch: Path) -> Iterator[Path]:
    commands = [job.mapper, job.combiner, job.partitioner, job.reducer]
    commands += map(properties.word, (P.MAP_DEBUG, P.REDUCE_DEBUG))
    for word, _ in split_words(" ".join(filter(None, commands)).replace("\0", "")):
        yield from (_real(launch / word), _real(shutil.which(word) or launch))
    listed = ",".join(map(properties.word, (P.CACHE_FILES, P.CACHE_ARCHIVES, P.PIPES_PROGRAM)))
    for group in (job.files, job.archives, listed.split(",")):
        for item in [group] if isinstance(group, str | os.PathLike) else group:
            with suppress(StreamingError):
                source = item.partition("#")[0] if isinstance(item, str) else os.fspath(item)
                yield _real(stores.resolve(source, launch))


def _real(path: StrPath) -> Path:
    return Path(os.path.realpath(path))
