"""Digests of all that a job's output depends on, to tell whether earlier work still stands."""

import glob
import hashlib
import os
from collections.abc import Iterable, Iterator
from pathlib import Path
from stat import S_IFREG

from streaming.formats import stores
from streaming.job.plan import Plan
from streaming.job.properties import P
from streaming.job.settings import Command
from streaming.job.splits import InputFile
from streaming.programs.command import Places, find_program, split_words
from streaming.tasks.shipping import is_working_folder, named_paths

# Reading more than this would delay every start. A larger file is known by its size and times.
_MAX_READ_BYTES = 16 << 20

# Every property reaches the programs' environment, so all but these count.
_NEVER_MATTER = {
    *(P.JOB_NAME, P.LOCAL_DIR, P.JOB_LOCAL_DIR, P.INPUT_DIR, P.MAPS, P.TIMEOUT, P.MAP_DEBUG),
    *(P.REDUCE_DEBUG, P.MAP_ATTEMPTS, P.REDUCE_ATTEMPTS, P.MAP_SPECULATIVE, P.REDUCE_SPECULATIVE),
    *(P.SORT_MB, P.SORT_FACTOR, P.WORKER_PROCESSES),
}
_AFTER_THE_SHUFFLE = {
    *(P.OUTPUT_SEPARATOR, P.COMPRESS, P.CODEC, P.COMPRESSION_TYPE, P.MARK_SUCCESS),
    *(P.REDUCE_OUTPUT, P.REDUCE_OUTPUT_SEPARATOR, P.REDUCE_KEY_FIELDS, P.REDUCE_FIELDS),
}


def digest(*values: object) -> str:
    return hashlib.sha256(repr(values).encode(errors="backslashreplace")).hexdigest()


def map_side(plan: Plan, places: Places) -> dict[str, str]:
    """A digest for each thing that shapes map output, by its name in a message."""
    ignored = {p.key for p in _NEVER_MATTER | (_AFTER_THE_SHUFFLE if plan.reducers else set())}
    properties = sorted(item for item in plan.properties.items() if item[0] not in ignored)
    return {
        "the mapper": program_digest(plan.mapper, places),
        "the combiner": program_digest(plan.combiner, places),
        "the partitioner": program_digest(plan.partitioner, places),
        "a shipped file": digest(
            [
                (name, list(_contents(stores.resolve(source, plan.directory))))
                for source, name, _ in plan.shipments
            ]
        ),
        "-cmdenv": digest(sorted(plan.env.items())),
        "a setting": digest(
            properties,
            plan.input._replace(paths=()),
            plan.output if not plan.reducers else None,
            plan.skip_bad_records,
        ),
    }


def whole_job(plan: Plan, places: Places) -> dict[str, str]:
    """As `map_side`, for all that shapes the job's output apart from its input."""
    digests = map_side(plan, places)
    late = sorted((p.key, plan.properties.get(p.key)) for p in _AFTER_THE_SHUFFLE)
    return digests | {
        "the reducer": program_digest(plan.reducer, places),
        "a setting": digest(digests["a setting"], late, plan.output),
    }


def program_digest(spec: object, places: Places) -> str:
    """Of a command, its programs, and every file that it names."""
    if not isinstance(spec, Command):
        return digest(spec)
    words = sorted(named_paths(word for word, _ in split_words(spec.text)))
    programs = [path for word in words if (path := find_program(word, places))]
    named = {
        places.launch / match
        for word in words
        for match in (word, *glob.glob(word, root_dir=places.launch))
    }
    files = [*programs, *(path for path in sorted(named) if os.path.isfile(path))]
    folders = [path for path in sorted(named) if _is_data_folder(path, places)]
    return digest(spec, [list(_contents(str(path))) for path in files], list(map(_tree, folders)))


def _is_data_folder(path: Path, places: Places) -> bool:
    """Not `.` or `/`, which change with the job itself and are seldom meant as folders."""
    around = (places.launch, places.scratch, Path("/dev"), Path("/proc"))
    return os.path.isdir(path) and not any(
        p.resolve().is_relative_to(path.resolve()) for p in around
    )


def _tree(folder: Path) -> list[object]:
    stamps: list[object] = []
    for parent, folders, names in os.walk(folder):
        folders[:] = sorted(filter(_counts, folders))
        entries = (stores.look_up(os.path.join(parent, name)) for name in sorted(names))
        stamps += [(e.location, _stamp(e.location, e)) for e in entries if e and e.mode == S_IFREG]
    return stamps


def _counts(name: str) -> bool:
    """Not what running the job leaves in a folder."""
    return name != "__pycache__" and not is_working_folder(name)


def files_digest(files: Iterable[InputFile]) -> str:
    return digest([(file.location, _stamp(file.location, file)) for file in files])


def folder_digest(location: str) -> str:
    """Of the names, sizes and times of the files below a folder, none of which is read."""
    return digest(
        [
            (e.name, folder_digest(e.location) if e.is_folder else _stamp(e.location, e))
            for e in sorted(stores.children(location))
        ]
    )


def _contents(location: str) -> Iterator[object]:
    if (entry := stores.look_up(location)) is None:
        return
    if entry.is_folder:
        for child in sorted(stores.children(location)):
            if _counts(child.name):
                yield child.name, list(_contents(child.location))
    elif (
        stores.is_local(location)
        and entry.size <= _MAX_READ_BYTES
        and os.access(location, os.R_OK)
        and os.path.isfile(location)
    ):
        yield hashlib.sha256(Path(location).read_bytes()).digest()
    else:
        yield _stamp(location, entry)


def _stamp(location: str, known: InputFile | stores.Entry) -> tuple[int, ...]:
    """The change time catches an edit that kept the size and put the modification time back."""
    changed = os.stat(location).st_ctime_ns if stores.is_local(location) else 0
    return known.size, known.modified_ns, changed
