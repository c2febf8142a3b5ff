"""Files on disk, planned and read back as plain Python values."""

import tempfile
from contextlib import contextmanager
from pathlib import Path

from streaming.formats.readers import read_split
from streaming.formats.splitting import plan_splits
from streaming.job.splits import InputFile


def saved(folder, data, name="data.txt"):
    (folder / name).write_bytes(data)
    return InputFile(str(folder / name), name, len(data))


@contextmanager
def temporary(data, name="data.txt"):
    with tempfile.TemporaryDirectory() as folder:
        yield saved(Path(folder), data, name)


def records(split, settings, block_bytes=1 << 16):
    """Keys and values, with offsets as numbers."""
    found = []
    for batch in list(read_split(split, settings, block_bytes)):  # no batch may reuse memory
        pairs = batch.pairs()
        assert len(batch) == len(pairs)
        keys = pairs.keys.strings.to_pylist()
        if pairs.keys.writable.endswith(".LongWritable"):
            keys = map(int.from_bytes, keys)
        found += zip(keys, pairs.values.strings.to_pylist(), strict=True)
    return found


def by_split(files, settings, scratch=None, block_bytes=1 << 16):
    splits = plan_splits(files, settings, scratch)
    return [records(split, settings, block_bytes) for split in splits]


def everything(files, settings, scratch=None, block_bytes=1 << 16):
    return [record for part in by_split(files, settings, scratch, block_bytes) for record in part]
