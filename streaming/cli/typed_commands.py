"""`streaming dumptb` and `streaming loadtb`."""

import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path

from streaming.formats import stores, typed_tools
from streaming.formats.listing import list_inputs
from streaming.formats.readers import read_split
from streaming.job.errors import UsageError
from streaming.job.settings import InputFormat, InputSettings
from streaming.job.splits import Piece, Split

_DUMP = "Usage: streaming dumptb GLOB\nPrints text files and SequenceFiles as typed bytes."
_LOAD = "Usage: streaming loadtb PATH\nStores the typed bytes on stdin as a new SequenceFile."


def dump_command(arguments: Sequence[str]) -> int:
    if pattern := _only_argument(arguments, _DUMP):
        settings = InputSettings((pattern,), InputFormat.AUTO)
        with tempfile.TemporaryDirectory() as scratch:
            for file in list_inputs(settings, Path.cwd(), Path(scratch)):
                batches = read_split(Split((Piece(file, 0, file.size),)), settings, 1 << 20)
                typed_tools.dump(batches, sys.stdout.buffer)
    return 0


def load_command(arguments: Sequence[str]) -> int:
    if path := _only_argument(arguments, _LOAD):
        if not stores.is_local(location := stores.resolve(path, Path.cwd())):
            raise UsageError("loadtb writes local files only")
        with stores.failures(f"write {path}"):
            typed_tools.load(sys.stdin.buffer, Path(location))
    return 0


def _only_argument(arguments: Sequence[str], usage: str) -> str | None:
    if len(arguments) != 1:
        raise UsageError(usage)
    if arguments[0] in ("-help", "--help", "-h"):
        print(usage)
        return None
    return arguments[0]
