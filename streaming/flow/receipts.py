"""What `-resume` knows of a finished step: a small file beside its output.

A receipt says which flow wrote the output, what the output's files were, and digests of all that
they were made from. It is trusted only if it is whole, is of this version, and still describes
the folder. Only a trusted receipt lets a step be skipped, or its output be replaced unasked.
"""

import json
import posixpath
from pathlib import Path
from typing import NamedTuple

from streaming.engine.fingerprint import digest, folder_digest
from streaming.formats import stores
from streaming.job.version import VERSION


class Receipt(NamedTuple):
    flow: str
    run: str  # new each time the step runs, so that its dependants can tell
    sources: dict[str, str]  # a digest of each, by its name in a message
    files: str
    counters: dict[str, dict[str, int]]
    version: str = VERSION


class Untrusted(Exception):
    """The message says why an output cannot be taken for this flow's own."""


def save_receipt(output: str, receipt: Receipt) -> None:
    """Raises OSError. A write that is cut short fails the checksum."""
    body = json.dumps(receipt._asdict())
    data = f"{digest(body)}\n{body}\n".encode()
    if stores.is_local(location := _beside(output)):
        Path(location).unlink(missing_ok=True)  # so that a link there is not written through
        Path(location).write_bytes(data)
    else:
        file_system, path = stores.remote(location)
        with file_system.open_output_stream(path, compression=None) as sink:
            sink.write(data)


def load_receipt(output: str, flow: str) -> Receipt:
    """Raises Untrusted, OSError or StorageError."""
    entry = stores.look_up(_beside(output))
    if entry is None or entry.is_folder:
        raise Untrusted("nothing says that this flow wrote it")
    with stores.open_input(entry.location) as file:
        checksum, _, body = file.read().decode(errors="replace").rstrip("\n").partition("\n")
    if checksum != digest(body):
        raise Untrusted(f"its receipt {entry.name} is damaged")
    if (fields := json.loads(body)).get("version") != VERSION:
        raise Untrusted("another version of streaming wrote it")
    receipt = Receipt(**fields)
    if receipt.flow != flow:
        raise Untrusted("another flow wrote it")
    if receipt.files != folder_digest(output):
        raise Untrusted("it has changed since this flow wrote it")
    return receipt


def what_changed(before: dict[str, str], now: dict[str, str]) -> list[str]:
    return [name for name in {**now, **before} if before.get(name) != now.get(name)]


def _beside(output: str) -> str:
    """Not inside, where `cat out/*` on a store would take it for data."""
    folder, name = posixpath.split(output)
    return stores.child(folder, f".{name}.receipt")
