"""`dumptb` and `loadtb`: records to a stream of typed bytes, and such a stream to a file."""

import os
import tempfile
from collections.abc import Iterable
from pathlib import Path
from typing import BinaryIO

from streaming.formats.writers import open_part
from streaming.job.errors import JobRefused, printable
from streaming.job.settings import OutputFormat, OutputSettings, Protocol, Wire
from streaming.records import frames, wire
from streaming.records.arrays import as_bytes
from streaming.records.batch import TYPED, Batch, no_pairs

_READ_BYTES = 1 << 20


def dump(batches: Iterable[Batch], out: BinaryIO) -> None:
    for batch in batches:
        out.write(wire.encode(batch, Wire(Protocol.TYPED_BYTES)).data)
    out.flush()


def load(stream: BinaryIO, path: Path) -> None:
    """Store the stream as a new SequenceFile, which appears only once it is complete."""
    _refuse_existing(path)
    path.parent.mkdir(parents=True, exist_ok=True)
    chunks = map(as_bytes, iter(lambda: stream.read(_READ_BYTES), b""))
    with tempfile.TemporaryDirectory(prefix=".loadtb-", dir=path.parent) as scratch:
        draft = Path(scratch, path.name)
        with open_part(draft, OutputSettings(OutputFormat.SEQUENCE)) as write:
            write(no_pairs(TYPED, TYPED))
            for pairs in frames.read_pairs(chunks, Protocol.TYPED_BYTES):
                write(pairs)
        _refuse_existing(path)  # the stream may have taken a long time
        draft.rename(path)


def _refuse_existing(path: Path) -> None:
    if os.path.lexists(path):
        raise JobRefused(f"{printable(str(path))} already exists; remove it or choose another path")
