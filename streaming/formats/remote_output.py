"""A job's output on a store that cannot rename a folder.

Until it commits, all that a job writes is in `OUTPUT/_temporary/JOB/`:

    _claim        it wants the output
    _owner        it has the output
    ATTEMPT/...   what an attempt wrote
    _commit       the names that it is moving into place, so that `abandon` can take them back

A job puts its `_claim`, then lists the output, and wins only if it sees no other job. Two cannot
both win: whichever listed later sees the other's claim. Of two that see each other, the one with
the greater id withdraws, and the other waits for that.
"""

import json
import posixpath
import shutil
import time
from collections.abc import Callable, Collection, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from typing import Any

from streaming.formats import stores
from streaming.job.errors import JobRefused, StorageError, StreamingError, printable

# S3 copies at most 5 GB in one request. A larger object passes through this machine.
MAX_COPY_BYTES = 5_000_000_000

# A live rival withdraws within a few requests.
RIVAL_SECONDS = 10.0

_PARALLEL_REQUESTS = 16
_TEMPORARY, _SUCCESS = "_temporary", "_SUCCESS"
_CLAIM, _OWNER, _COMMIT = "_claim", "_owner", "_commit"


def claim(output: str, job_id: str, overwrite: bool) -> None:
    """Make `output` this job's alone, or raise JobRefused and leave it as it was."""
    if not stores.split_root(output)[1]:
        raise JobRefused(f"output {output} is a whole bucket; name a folder in it")
    with stores.failures(f"write to output {output}", JobRefused):
        _refuse_files_on_the_way(output)
        _check_free(output, stores.objects_below(output), job_id, overwrite)
        try:
            _put(f"{_staging(output, job_id)}/{_CLAIM}")
            _outlast_rivals(output, job_id, overwrite)
            _put(f"{_staging(output, job_id)}/{_OWNER}")
        except BaseException:
            with suppress(StreamingError):  # the first failure is the one to report
                abandon(output, job_id)
            raise


def _refuse_files_on_the_way(output: str) -> None:
    """Some stores turn an object into a folder when another is put below its name."""
    root, path = stores.split_root(output)
    entry = stores.look_up(output)
    with suppress(OSError):  # the user may have rights to the output alone
        while entry is None and (path := path.rpartition("/")[0]):
            entry = stores.look_up(root + path)
    if entry and not entry.is_folder:
        what = "is a file" if entry.location == output else f"is below the file {entry.location}"
        raise JobRefused(printable(f"output {output} {what}; delete it or choose another"))


def upload(folder: Path, output: str, job_id: str, attempt_id: str) -> None:
    """Stage the files in an attempt's local folder."""
    target = f"{_staging(output, job_id)}/{attempt_id}"
    with stores.failures(f"write to output {output}"):
        for path in folder.rglob("*"):
            if not path.is_dir():
                location = f"{target}/{path.relative_to(folder)}"
                with path.open("rb") as source, _create(location) as sink:
                    shutil.copyfileobj(source, sink, stores.REMOTE_READ_BYTES)


def commit(
    output: str, job_id: str, attempt_ids: Sequence[str], overwrite: bool, mark_success: bool
) -> None:
    """Put these attempts' files in place. If this fails, call `abandon`."""
    staging = _staging(output, job_id)
    with stores.failures(f"commit output {output}"):
        staged = stores.objects_below(staging)
        if _OWNER not in staged:
            raise StorageError(printable(f"{staging} was deleted while the job ran; run it again"))
        moves = _destinations(staged, set(attempt_ids))
        old = [entry for entry in stores.children(output) if entry.name != _TEMPORARY]
        if overwrite:
            _in_parallel(_delete, (entry for entry in old if entry.name == _SUCCESS))
            _in_parallel(_delete, (entry for entry in old if entry.name != _SUCCESS))
        elif old and _finished(stores.objects_below(output)):
            raise StorageError(printable(f"something else wrote to {output} while the job ran"))
        _put(f"{staging}/{_COMMIT}", json.dumps(list(moves)).encode())
        _in_parallel(lambda name: _place(moves[name], f"{output}/{name}"), moves)
        if mark_success:
            _put(f"{output}/{_SUCCESS}")
        _delete_folder(f"{output}/{_TEMPORARY}")


def abandon(output: str, job_id: str) -> None:
    """Remove what this job wrote. Safe at any time, and more than once.

    An output that has its `_SUCCESS` is complete, and stays.
    """
    staging = _staging(output, job_id)
    with stores.failures(f"clean up {staging}"):
        staged = stores.objects_below(staging)
        if _COMMIT in staged and not stores.look_up(f"{output}/{_SUCCESS}"):
            with stores.open_input(f"{staging}/{_COMMIT}") as listed:
                names = json.loads(listed.read() or "[]")
            present = stores.objects_below(output)
            _in_parallel(_delete, (present[name] for name in names if name in present))
        if not staged:
            return
        _delete_folder(staging)
        # Deleting leaves a marker for the folder above.
        left = stores.objects_below(output)
        if not left:
            _delete_folder(output)
        elif len(_finished(left)) == len(left):
            _delete_folder(f"{output}/{_TEMPORARY}")


def _staging(output: str, job_id: str) -> str:
    return f"{output}/{_TEMPORARY}/{job_id}"


def _finished(names: Iterable[str]) -> list[str]:
    return [name for name in names if not name.startswith(f"{_TEMPORARY}/")]


def _check_free(output: str, names: Collection[str], job_id: str, overwrite: bool) -> set[str]:
    """Refuse if we cannot have the output. Otherwise, the rivals that should give way to us."""
    staged = [name.split("/")[1:] for name in names if name.startswith(f"{_TEMPORARY}/")]
    for rival, *path in staged:
        if rival != job_id and (rival < job_id or path != [_CLAIM]):
            raise _taken(output, rival)
    old = _finished(names)
    if old and not overwrite:
        raise JobRefused(printable(f"output {output} already exists; delete it or add -overwrite"))
    strangers = [name for name in old if not name.startswith("part-") or "/" in name]
    if strangers and _SUCCESS not in old:
        raise JobRefused(
            printable(
                f"output {output} does not look like a job's output: it holds {min(strangers)} "
                f"and no {_SUCCESS}; delete it yourself or choose another"
            )
        )
    return {rival for rival, *_ in staged} - {job_id}


def _outlast_rivals(output: str, job_id: str, overwrite: bool) -> None:
    deadline = time.monotonic() + RIVAL_SECONDS
    while True:
        names = stores.objects_below(output)
        rivals = _check_free(output, names, job_id, overwrite)
        if f"{_TEMPORARY}/{job_id}/{_CLAIM}" not in names:  # swept up by a job that was ending
            _put(f"{_staging(output, job_id)}/{_CLAIM}")
        elif not rivals:
            return
        if time.monotonic() > deadline:
            raise _taken(output, min(rivals, default=job_id))
        time.sleep(0.1)


def _taken(output: str, rival: str) -> JobRefused:
    return JobRefused(
        printable(
            f"another job is writing to output {output}; choose another, or if that job is no "
            f"longer running, delete {_staging(output, rival)}"
        )
    )


def _destinations(staged: dict[str, stores.Entry], kept: set[str]) -> dict[str, stores.Entry]:
    """The kept attempts' files, by their names in the output."""
    moves: dict[str, stores.Entry] = {}
    for path, entry in staged.items():
        attempt, _, name = path.partition("/")
        if attempt not in kept:
            continue
        if name.partition("/")[0] in (_SUCCESS, _TEMPORARY):
            raise StorageError(printable(f"a task wrote {name}, a reserved name; choose another"))
        if name in moves:
            remedy = "put $mapreduce_task_id in the name"
            raise StorageError(printable(f"two tasks wrote the output file {name}; {remedy}"))
        moves[name] = entry
    return moves


def _place(entry: stores.Entry, destination: str) -> None:
    file_system, source = stores.remote(entry.location)
    _, target = stores.remote(destination)
    if file_system.type_name == "hdfs":
        file_system.create_dir(posixpath.dirname(target))
        file_system.move(source, target)
    elif entry.size <= MAX_COPY_BYTES:
        file_system.copy_file(source, target)
    else:
        with stores.open_input(entry.location) as stream, _create(destination) as sink:
            shutil.copyfileobj(stream, sink, stores.REMOTE_READ_BYTES)


def _create(location: str) -> Any:
    file_system, path = stores.remote(location)
    return file_system.open_output_stream(path, compression=None)  # or `.gz` is packed again


def _put(location: str, data: bytes = b"") -> None:
    with _create(location) as sink:
        sink.write(data)


def _delete(entry: stores.Entry) -> None:
    file_system, path = stores.remote(entry.location)
    with suppress(FileNotFoundError):
        (file_system.delete_dir if entry.is_folder else file_system.delete_file)(path)


def _delete_folder(location: str) -> None:
    if entry := stores.look_up(location):
        _delete(entry)


def _in_parallel(action: Callable[[Any], None], items: Iterable[Any]) -> None:
    """After a failure nothing more starts, and nothing is still running when this raises."""
    with ThreadPoolExecutor(_PARALLEL_REQUESTS) as pool:
        list(pool.map(action, items))
