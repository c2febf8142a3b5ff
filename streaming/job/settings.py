"""A job's options and properties as typed values. The defaults are Hadoop's."""

from dataclasses import dataclass
from enum import Enum, auto
from typing import NamedTuple


class Protocol(Enum):
    TEXT = "text"
    KEY_ONLY_TEXT = "keyonlytext"
    RAW_BYTES = "rawbytes"
    TYPED_BYTES = "typedbytes"


class Wire(NamedTuple):
    """How records are spelt on one pipe. All but `protocol` matter to `TEXT` only."""

    protocol: Protocol = Protocol.TEXT
    separator: bytes = b"\t"
    key_fields: int = 1  # reading: the key ends at this many separators
    value_only: bool = False  # writing: leave out the key and the separator
    verbatim: bool = False  # writing: pass a program's lines on exactly as it printed them


class Codec(Enum):
    """The value is the file name suffix."""

    GZIP = ".gz"
    BZIP2 = ".bz2"
    DEFLATE = ".deflate"
    SNAPPY = ".snappy"
    LZ4 = ".lz4"
    ZSTD = ".zst"


class InputFormat(Enum):
    TEXT = auto()
    KEY_VALUE = auto()
    NLINE = auto()
    COMBINE = auto()
    FIXED_LENGTH = auto()
    XML = auto()
    SEQUENCE = auto()
    SEQUENCE_AS_TEXT = auto()
    AUTO = auto()


class InputSettings(NamedTuple):
    paths: tuple[str, ...] = ()  # each a comma list of globs or URIs; "-" is standard input
    format: InputFormat = InputFormat.TEXT
    recursive: bool = False
    ignore_subdirectories: bool = False
    maps: int | None = None  # mapreduce.job.maps
    min_split: int = 0
    max_split: int | None = None
    block_size: int = 32 << 20
    delimiter: bytes | None = None
    max_line: int | None = None
    key_value_separator: bytes = b"\t"
    lines_per_map: int = 1
    record_length: int = 0
    xml_begin: bytes = b""
    xml_end: bytes = b""
    xml_regex: bool = False  # slowmatch


class OutputFormat(Enum):
    TEXT = auto()
    SEQUENCE = auto()
    NULL = auto()


class OutputSettings(NamedTuple):
    format: OutputFormat = OutputFormat.TEXT
    separator: bytes = b"\t"
    codec: Codec | None = None
    block_compression: bool = False  # SequenceFile with a codec: blocks, else single values
    sequence_block_bytes: int = 1_000_000
    lazy: bool = False  # no part file until there is a record
    verbatim: bool = False  # a program's lines exactly as printed: no separator added or swapped
    mark_success: bool = True


class KeyField(NamedTuple):
    """One `-k` option. Fields and characters count from 1; 0 stands for "to the end"."""

    first_field: int = 1
    first_char: int = 1
    last_field: int = 0
    last_char: int = 0
    numeric: bool = False
    reverse: bool = False


class KeyFields(NamedTuple):
    fields: tuple[KeyField, ...]
    separator: bytes = b"\t"


class ByHash(NamedTuple):
    """HashPartitioner."""


class ByKeyFields(NamedTuple):
    """KeyFieldBasedPartitioner."""

    fields: KeyFields | None  # None: it was given no options, and hashes the key as Java text


class ByCutPoints(NamedTuple):
    """TotalOrderPartitioner. The engine fills in what the file holds."""

    path: str
    writable: str = ""
    keys: tuple[bytes, ...] = ()


class Builtin(Enum):
    """The value is the Java class that it stands for."""

    IDENTITY_MAPPER = "org.apache.hadoop.mapred.lib.IdentityMapper"
    IDENTITY_REDUCER = "org.apache.hadoop.mapred.lib.IdentityReducer"
    INVERSE = "org.apache.hadoop.mapred.lib.InverseMapper"
    TOKEN_COUNT = "org.apache.hadoop.mapred.lib.TokenCountMapper"
    REGEX = "org.apache.hadoop.mapred.lib.RegexMapper"
    LONG_SUM = "org.apache.hadoop.mapred.lib.LongSumReducer"
    FIELD_SELECTION = "org.apache.hadoop.mapred.lib.FieldSelectionMapReduce"
    AGGREGATE = "org.apache.hadoop.mapred.lib.aggregate.ValueAggregatorReducer"


class BuiltinSettings(NamedTuple):
    regex: str = ""
    regex_group: int = 0
    field_separator: bytes = b"\t"
    map_fields: str = "0-:"
    reduce_fields: str = "0-:"


@dataclass(frozen=True)
class Command:
    """An executable that reads records on stdin and prints records on stdout."""

    text: str
    stdin: Wire = Wire()
    stdout: Wire = Wire()


@dataclass(frozen=True)
class PipesProgram:
    """A binary linked against Hadoop's Pipes library."""

    path: str
    interpreter: str | None = None
    parent_reads: bool | None = None  # None: assume so, unless the child says otherwise
    parent_writes: bool | None = None
    keep_commands: bool = False
    key_class: str | None = None  # of its output; None for Text
    value_class: str | None = None
    splits_files: bool = False  # a child's own reader is given parts of files


class Role(Enum):
    MAPPER = "mapper"
    COMBINER = "combiner"
    PARTITIONER = "partitioner"
    REDUCER = "reducer"
