"""Tell compressed data by its first bytes, where there is no suffix to go by."""

import re

from streaming.job.errors import DataError

# The longest is pzstd's: a skippable frame of 12 bytes, and then zstd's own 4.
MAGIC_BYTES = 16

_MAGICS = (
    ("gzip", "zcat", rb"\x1f\x8b\x08"),
    # Text can start with "BZh", so the mark of a block, or of the stream's end, has to follow.
    ("bzip2", "bzcat", rb"BZh[1-9](1AY&SY|\x17\x72\x45\x38\x50\x90)"),
    ("zstd", "zstdcat", rb"(\x50\x2a\x4d\x18\x04\0\0\0....)?\x28\xb5\x2f\xfd"),
)


def refuse_compressed(head: bytes, name: str) -> None:
    """Raises DataError if `head`, the start of the input `name`, is unmistakably compressed."""
    for codec, tool, magic in _MAGICS:
        if re.match(magic, head, re.DOTALL):
            raise DataError(
                f"input {name} is {codec} data, and only a file's suffix picks a codec; "
                f"pipe it through {tool}, or give the file's name"
            )
