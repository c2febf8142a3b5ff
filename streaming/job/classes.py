"""The Java classes that we stand in for, by name."""

import re
from collections.abc import Mapping
from typing import TypeVar

from streaming.job.errors import UsageError, suggestion
from streaming.job.settings import Builtin, Codec, InputFormat, OutputFormat

T = TypeVar("T")

_MAPRED = "org.apache.hadoop.mapred."
_LIB = _MAPRED + "lib."
_STREAMING = "org.apache.hadoop.streaming."
_COMPRESS = "org.apache.hadoop.io.compress."

INPUT_FORMATS = {
    _MAPRED + "TextInputFormat": InputFormat.TEXT,
    _MAPRED + "KeyValueTextInputFormat": InputFormat.KEY_VALUE,
    _LIB + "NLineInputFormat": InputFormat.NLINE,
    _LIB + "CombineTextInputFormat": InputFormat.COMBINE,
    _MAPRED + "FixedLengthInputFormat": InputFormat.FIXED_LENGTH,
    _MAPRED + "SequenceFileInputFormat": InputFormat.SEQUENCE,
    _MAPRED + "SequenceFileAsTextInputFormat": InputFormat.SEQUENCE_AS_TEXT,
    _STREAMING + "AutoInputFormat": InputFormat.AUTO,
}
RECORD_READERS = {_STREAMING + "StreamXmlRecordReader": InputFormat.XML}
OUTPUT_FORMATS = {
    _MAPRED + "TextOutputFormat": OutputFormat.TEXT,
    _MAPRED + "SequenceFileOutputFormat": OutputFormat.SEQUENCE,
    _LIB + "NullOutputFormat": OutputFormat.NULL,
}
CODECS = {
    _COMPRESS + "DefaultCodec": Codec.DEFLATE,
    _COMPRESS + "DeflateCodec": Codec.DEFLATE,
    _COMPRESS + "GzipCodec": Codec.GZIP,
    _COMPRESS + "BZip2Codec": Codec.BZIP2,
    _COMPRESS + "SnappyCodec": Codec.SNAPPY,
    _COMPRESS + "Lz4Codec": Codec.LZ4,
    _COMPRESS + "ZStandardCodec": Codec.ZSTD,
}
BUILTINS = {builtin.value: builtin for builtin in Builtin} | {
    _LIB + "aggregate.ValueAggregatorCombiner": Builtin.AGGREGATE
}

HASH_PARTITIONER = _LIB + "HashPartitioner"
KEY_FIELD_PARTITIONER = _LIB + "KeyFieldBasedPartitioner"
TOTAL_ORDER_PARTITIONER = _LIB + "TotalOrderPartitioner"
PARTITIONERS = {
    name: name for name in (HASH_PARTITIONER, KEY_FIELD_PARTITIONER, TOTAL_ORDER_PARTITIONER)
}

KEY_FIELD_COMPARATOR = _LIB + "KeyFieldBasedComparator"
COMPARES_FIELDS = {
    KEY_FIELD_COMPARATOR: True,
    "org.apache.hadoop.mapreduce.lib.partition.KeyFieldBasedComparator": True,
    "org.apache.hadoop.io.Text$Comparator": False,
}


def short_name(name: str) -> str:
    return name.rpartition(".")[2]


def find(name: str, table: Mapping[str, T]) -> T | None:
    """By full name, or by the last part alone."""
    return next((item for full, item in table.items() if name in (full, short_name(full))), None)


def require(name: str, table: Mapping[str, T], what: str) -> T:
    if (found := find(name, table)) is None:
        raise unknown_class(name, table, what)
    return found


def unknown_class(name: str, table: Mapping[str, object], what: str) -> UsageError:
    known = dict.fromkeys(map(short_name, table))
    hint = suggestion(short_name(name), known, cutoff=0.8)
    return UsageError(
        f"{what} {name} is not built in, and Java classes cannot be loaded{hint}\n"
        f"Built in: {', '.join(known)}"
    )


def looks_like_class(word: str) -> bool:
    """As `com.example.Mapper` does, and `mapper.py` and `wordcount.R` do not."""
    return bool(re.fullmatch(r"([a-z_][a-z0-9_]*\.)+[A-Z][\w$]*[a-z][\w$]*", word))
