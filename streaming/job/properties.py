"""The one table of properties, and Hadoop's rules for reading their values."""

import getpass
import os
import re
from collections.abc import Iterable, Mapping
from enum import Enum

from streaming.job.errors import UsageError

_INPUT = "mapreduce.input.fileinputformat."
_OUTPUT = "mapreduce.output.fileoutputformat."


class P(Enum):
    """A property that we act on: its name, then its old name if it has one."""

    REDUCES = "mapreduce.job.reduces", "mapred.reduce.tasks"
    MAPS = "mapreduce.job.maps", "mapred.map.tasks"
    JOB_NAME = "mapreduce.job.name", "mapred.job.name"
    USER = "mapreduce.job.user.name", "user.name"
    LOCAL_DIR = "mapreduce.cluster.local.dir", "mapred.local.dir"
    INPUT_DIR = _INPUT + "inputdir", "mapred.input.dir"
    OUTPUT_DIR = _OUTPUT + "outputdir", "mapred.output.dir"
    CACHE_FILES = "mapreduce.job.cache.files", "mapred.cache.files"
    CACHE_ARCHIVES = "mapreduce.job.cache.archives", "mapred.cache.archives"

    RECURSIVE = _INPUT + "input.dir.recursive", "mapred.input.dir.recursive"
    IGNORE_SUBDIRS = _INPUT + "input.dir.nonrecursive.ignore.subdirs"
    MIN_SPLIT = _INPUT + "split.minsize", "mapred.min.split.size"
    MAX_SPLIT = _INPUT + "split.maxsize", "mapred.max.split.size"
    BLOCK_SIZE = "fs.local.block.size"
    DELIMITER = "textinputformat.record.delimiter"
    MAX_LINE = (
        "mapreduce.input.linerecordreader.line.maxlength",
        "mapred.linerecordreader.maxlength",
    )
    KEY_VALUE_SEPARATOR = (
        "mapreduce.input.keyvaluelinerecordreader.key.value.separator",
        "key.value.separator.in.input.line",
    )
    LINES_PER_MAP = (
        "mapreduce.input.lineinputformat.linespermap",
        "mapred.line.input.format.linespermap",
    )
    RECORD_LENGTH = "fixedlengthinputformat.record.length"
    XML_BEGIN = "stream.recordreader.begin"
    XML_END = "stream.recordreader.end"
    XML_REGEX = "stream.recordreader.slowmatch"

    IGNORE_KEY = "stream.map.input.ignoreKey"
    MAP_INPUT = "stream.map.input"
    MAP_OUTPUT = "stream.map.output"
    REDUCE_INPUT = "stream.reduce.input"
    REDUCE_OUTPUT = "stream.reduce.output"
    MAP_INPUT_SEPARATOR = "stream.map.input.field.separator"
    MAP_OUTPUT_SEPARATOR = "stream.map.output.field.separator"
    REDUCE_INPUT_SEPARATOR = "stream.reduce.input.field.separator"
    REDUCE_OUTPUT_SEPARATOR = "stream.reduce.output.field.separator"
    MAP_KEY_FIELDS = "stream.num.map.output.key.fields"
    REDUCE_KEY_FIELDS = "stream.num.reduce.output.key.fields"
    EXIT_IS_FAILURE = "stream.non.zero.exit.is.failure"
    REPORTER_PREFIX = "stream.stderr.reporter.prefix"
    TRUNCATE_LIMIT = "stream.jobconf.truncate.limit"

    KEY_SEPARATOR = "mapreduce.map.output.key.field.separator", "map.output.key.field.separator"
    PARTITIONER = "mapred.partitioner.class"
    PARTITIONER_OPTIONS = (
        "mapreduce.partition.keypartitioner.options",
        "mapred.text.key.partitioner.options",
    )
    PARTITION_FIELDS = "num.key.fields.for.partition"
    CUT_POINTS = "mapreduce.totalorderpartitioner.path", "total.order.partitioner.path"
    COMPARATOR = "mapreduce.job.output.key.comparator.class", "mapred.output.key.comparator.class"
    COMPARATOR_OPTIONS = (
        "mapreduce.partition.keycomparator.options",
        "mapred.text.key.comparator.options",
    )
    GROUPING = "mapreduce.job.output.group.comparator.class", "mapred.output.value.groupfn.class"

    OUTPUT_SEPARATOR = (
        "mapreduce.output.textoutputformat.separator",
        "mapred.textoutputformat.separator",
    )
    COMPRESS = _OUTPUT + "compress", "mapred.output.compress"
    CODEC = _OUTPUT + "compress.codec", "mapred.output.compression.codec"
    COMPRESSION_TYPE = _OUTPUT + "compress.type", "mapred.output.compression.type"
    SEQUENCE_BLOCK = "io.seqfile.compress.blocksize"
    MARK_SUCCESS = "mapreduce.fileoutputcommitter.marksuccessfuljobs"
    COMPRESS_SPILLS = "mapreduce.map.output.compress", "mapred.compress.map.output"
    SPILL_CODEC = "mapreduce.map.output.compress.codec", "mapred.map.output.compression.codec"

    FIELD_SEPARATOR = "mapreduce.fieldsel.data.field.separator", "mapred.data.field.separator"
    MAP_FIELDS = (
        "mapreduce.fieldsel.map.output.key.value.fields.spec",
        "map.output.key.value.fields.spec",
    )
    REDUCE_FIELDS = (
        "mapreduce.fieldsel.reduce.output.key.value.fields.spec",
        "reduce.output.key.value.fields.spec",
    )
    REGEX = "mapreduce.mapper.regex", "mapred.mapper.regex"
    REGEX_GROUP = "mapreduce.mapper.regexmapper..group", "mapred.mapper.regex.group"

    MAP_ATTEMPTS = "mapreduce.map.maxattempts", "mapred.map.max.attempts"
    REDUCE_ATTEMPTS = "mapreduce.reduce.maxattempts", "mapred.reduce.max.attempts"
    TIMEOUT = "mapreduce.task.timeout", "mapred.task.timeout"
    MAP_SPECULATIVE = "mapreduce.map.speculative", "mapred.map.tasks.speculative.execution"
    REDUCE_SPECULATIVE = "mapreduce.reduce.speculative", "mapred.reduce.tasks.speculative.execution"
    MAP_DEBUG = "mapreduce.map.debug.script", "mapred.map.task.debug.script"
    REDUCE_DEBUG = "mapreduce.reduce.debug.script", "mapred.reduce.task.debug.script"
    WORKER_PROCESSES = "streaming.worker.processes"

    PIPES_PROGRAM = "mapreduce.pipes.executable", "hadoop.pipes.executable"
    PIPES_INTERPRETER = (
        "mapreduce.pipes.executable.interpretor",
        "hadoop.pipes.executable.interpretor",
    )
    PIPES_READS = "mapreduce.pipes.isjavarecordreader", "hadoop.pipes.java.recordreader"
    PIPES_WRITES = "mapreduce.pipes.isjavarecordwriter", "hadoop.pipes.java.recordwriter"
    PIPES_JAVA_MAPPER = "mapreduce.pipes.isjavamapper", "hadoop.pipes.java.mapper"
    PIPES_JAVA_REDUCER = "mapreduce.pipes.isjavareducer", "hadoop.pipes.java.reducer"
    PIPES_KEEP = "mapreduce.pipes.commandfile.preserve", "hadoop.pipes.command-file.keep"

    # Set for each task.
    JOB_ID = "mapreduce.job.id", "mapred.job.id"
    WORKING_DIR = "mapreduce.job.working.dir", "mapred.working.dir"
    JOB_LOCAL_DIR = "mapreduce.job.local.dir", "job.local.dir"
    TASK_ID = "mapreduce.task.id", "mapred.tip.id"
    ATTEMPT_ID = "mapreduce.task.attempt.id", "mapred.task.id"
    TASK_PARTITION = "mapreduce.task.partition", "mapred.task.partition"
    IS_MAP = "mapreduce.task.ismap", "mapred.task.is.map"
    TASK_OUTPUT_DIR = "mapreduce.task.output.dir", "mapred.work.output.dir"
    INPUT_FILE = "mapreduce.map.input.file", "map.input.file"
    INPUT_START = "mapreduce.map.input.start", "map.input.start"
    INPUT_LENGTH = "mapreduce.map.input.length", "map.input.length"

    # Only exported: types are inferred, and `-memory` and `-workers` size the shuffle.
    KEY_CLASS = "mapreduce.job.output.key.class", "mapred.output.key.class"
    VALUE_CLASS = "mapreduce.job.output.value.class", "mapred.output.value.class"
    MAP_KEY_CLASS = "mapreduce.map.output.key.class", "mapred.mapoutput.key.class"
    MAP_VALUE_CLASS = "mapreduce.map.output.value.class", "mapred.mapoutput.value.class"
    SORT_MB = "mapreduce.task.io.sort.mb", "io.sort.mb"
    SORT_FACTOR = "mapreduce.task.io.sort.factor", "io.sort.factor"
    SPILL_PERCENT = "mapreduce.map.sort.spill.percent", "io.sort.spill.percent"
    MIN_SPILLS = "mapreduce.map.combine.minspills", "min.num.spills.for.combine"

    def __init__(self, key: str, old_key: str | None = None) -> None:
        self.key, self.old_key = key, old_key


NEW_NAMES = {known.old_key: known.key for known in P if known.old_key}
OLD_NAMES = {new: old for old, new in NEW_NAMES.items()}

_REFERENCE = re.compile(r"\$\{([^}$ ]+)\}")
_ENVIRONMENT_REFERENCE = re.compile(r"env\.(.+?)(?:(:?-)(.*))?")
_MAX_EXPANSIONS = 20  # Hadoop's own limit


def with_new_names(settings: Iterable[tuple[str, object]]) -> dict[str, str]:
    """Under either of its names, the last value of a property wins."""
    return {
        NEW_NAMES.get(name.strip(), name.strip()): str(value).lower()
        if isinstance(value, bool)
        else str(value)
        for name, value in settings
    }


def login_name() -> str:
    try:
        return getpass.getuser()
    except (KeyError, OSError):  # a container's user may have no name
        return str(os.getuid())


def expand(name: str, values: Mapping[str, str]) -> str:
    """The value of `name` with each `${...}` that can be resolved filled in."""

    def resolve(reference: re.Match[str]) -> str:
        if variable := _ENVIRONMENT_REFERENCE.fullmatch(reference[1]):
            found = os.environ.get(variable[1])
            if variable[2] and (found is None or (not found and variable[2] == ":-")):
                found = variable[3]
        else:
            found = {"user.home": os.path.expanduser("~")}.get(reference[1])
            found = found or values.get(NEW_NAMES.get(reference[1], reference[1]))
        return reference[0] if found is None else found

    value = values[name]
    for _ in range(_MAX_EXPANSIONS):
        if (expanded := _REFERENCE.sub(resolve, value)) == value:
            return value
        if len(value := expanded) > 1 << 24:
            break
    raise UsageError(f"property {name} refers to itself through ${{...}}")


class Properties:
    """Expanded values, read by type. An empty number, flag or name counts as unset."""

    def __init__(self, values: Mapping[str, str]) -> None:
        self.values = {name: expand(name, values) for name in values}

    def __contains__(self, known: P) -> bool:
        return bool(self.word(known))

    def text(self, known: P, default: str = "") -> str:
        return self.values.get(known.key, default)

    def word(self, known: P) -> str:
        return self.text(known).strip()

    def separator(self, known: P) -> bytes:
        return os.fsencode(self.text(known, "\t"))

    def flag(self, known: P) -> bool | None:
        return {"true": True, "false": False}.get(self.word(known).lower())

    def integer(self, known: P, default: int, least: int | None = 0) -> int:
        word = self.word(known)
        if not word:
            return default
        if not re.fullmatch(r"[-+]?([0-9]{1,19}|0[xX][0-9a-fA-F]{1,16})", word):
            raise UsageError(f"{known.key} must be a whole number, not '{word}'")
        number = int(word, 16 if "x" in word.lower() else 10)
        if least is not None and number < least:
            raise UsageError(f"{known.key} must be at least {least}, not {number}")
        return number
