"""Read a `Job` into a `Plan`. This is the one place where properties are looked up."""

import math
import os
import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from streaming.job import classes, key_options, program_specs
from streaming.job.errors import UsageError
from streaming.job.job import Job, StrPath
from streaming.job.limits import MAX_RECORD_BYTES, MAX_REDUCERS
from streaming.job.plan import Plan, Policy, Shipment
from streaming.job.properties import P, Properties, login_name, with_new_names
from streaming.job.settings import (
    BuiltinSettings,
    Codec,
    Command,
    InputFormat,
    InputSettings,
    OutputFormat,
    OutputSettings,
    Protocol,
)


def plan_job(job: Job) -> Plan:
    """Raises UsageError. Apart from telling a class from a program, it looks at no file."""
    for role in ("mapper", "combiner", "reducer", "partitioner"):
        if not isinstance(getattr(job, role), str | None):
            raise UsageError(f"{role} must be a string; shlex.join makes one from paths and words")
    directory = Path(job.directory or ".").absolute()
    properties = read_properties(job, directory)
    reducers = properties.integer(P.REDUCES, 1)
    if reducers > MAX_REDUCERS:
        raise UsageError(f"{reducers:,} reducers are more than the limit of {MAX_REDUCERS:,}")
    if not (destination := os.fspath(job.output) or properties.word(P.OUTPUT_DIR)):
        raise UsageError("-output is missing: name a folder that does not exist yet")
    env = {name: str(value) for name, value in job.env.items()}
    if bad := [name for name in env if not name or "=" in name or "\0" in name + env[name]]:
        raise UsageError(f"-cmdenv: '{bad[0]}' cannot be set in an environment")
    inputs = _input_settings(job, properties)
    programs = program_specs.read_programs(job, properties, inputs.format, directory)
    prints_text = (
        isinstance(programs.mapper, Command) and programs.mapper.stdout.protocol is Protocol.TEXT
    )
    if (job.group_by or job.sort_by) and not prints_text:
        raise UsageError(
            "-groupBy and -sortBy count the fields of the lines that a mapper prints; "
            "give a command that prints text, such as -mapper cat"
        )
    truncate_limit = properties.integer(P.TRUNCATE_LIMIT, -1, least=None)
    return Plan(
        directory=directory,
        input=inputs,
        destination=destination,
        output=_output_settings(job, properties),
        mapper=programs.mapper,
        combiner=programs.combiner if reducers else None,
        reducer=programs.reducer,
        reducers=reducers,
        partitioner=programs.partitioner,
        comparator=program_specs.read_comparator(properties),
        builtins=BuiltinSettings(
            properties.text(P.REGEX),
            properties.integer(P.REGEX_GROUP, 0),
            properties.separator(P.FIELD_SEPARATOR),
            properties.word(P.MAP_FIELDS) or "0-:",
            properties.word(P.REDUCE_FIELDS) or "0-:",
        ),
        spill_codec=_codec(properties, P.COMPRESS_SPILLS, P.SPILL_CODEC, "Lz4Codec"),
        shipments=_shipments(job, properties),
        properties=properties.values,
        env=env,
        truncate_limit=truncate_limit if truncate_limit >= 0 else None,
        reporter_prefix=os.fsencode(properties.text(P.REPORTER_PREFIX) or "reporter:"),
        exit_is_failure=properties.flag(P.EXIT_IS_FAILURE) is not False,
        timeout=properties.integer(P.TIMEOUT, 600_000) / 1000 or math.inf,
        map_policy=_policy(properties, P.MAP_ATTEMPTS, P.MAP_SPECULATIVE, P.MAP_DEBUG),
        reduce_policy=_policy(properties, P.REDUCE_ATTEMPTS, P.REDUCE_SPECULATIVE, P.REDUCE_DEBUG),
        skip_bad_records=_skip_allowance(job, properties),
        overwrite=job.overwrite,
        resume=job.resume,
        scratch_root=properties.word(P.LOCAL_DIR).split(",")[0] or None,
        worker_processes=(
            properties.integer(P.WORKER_PROCESSES, 0) if P.WORKER_PROCESSES in properties else None
        ),
    )


def read_properties(job: Job, directory: Path) -> Properties:
    """The job's properties, with those that its options stand for laid over them."""
    values = {P.USER.key: login_name(), P.WORKING_DIR.key: f"file:{directory}"}
    values |= with_new_names(job.properties.items())
    sorting = key_options.secondary_sort(job.group_by, job.sort_by)
    clashes = [known.key for known in (*sorting, P.PARTITION_FIELDS) if known.key in values]
    if sorting and clashes:
        raise UsageError(f"-groupBy and -sortBy stand for {clashes[0]}; give one or the other")
    if sorting and P.MAP_OUTPUT_SEPARATOR.key in values:
        values.setdefault(P.KEY_SEPARATOR.key, values[P.MAP_OUTPUT_SEPARATOR.key])
    options: dict[P, object] = {
        **sorting,
        **dict.fromkeys((P.MAP_INPUT, P.MAP_OUTPUT, P.REDUCE_INPUT, P.REDUCE_OUTPUT), job.io),
        P.REDUCES: 0 if job.reducer == "NONE" else job.reducers,
        P.MAP_DEBUG: job.map_debug,
        P.REDUCE_DEBUG: job.reduce_debug,
        P.PIPES_PROGRAM: job.pipes and os.fspath(job.pipes),
    }
    values |= {known.key: str(value) for known, value in options.items() if value is not None}
    values.setdefault(P.REDUCES.key, "1")
    for setting in (job.input_reader or "").split(",")[1:]:
        name, _, value = setting.partition("=")
        values[f"stream.recordreader.{name}"] = value
    return Properties(values)


def escape_glob(path: str) -> str:
    return re.sub(r"[][*?{},\\]", r"\\\g<0>", path)


def _listed(paths: StrPath | Sequence[StrPath]) -> Sequence[StrPath]:
    return [paths] if isinstance(paths, str | os.PathLike) else paths


def _input_settings(job: Job, properties: Properties) -> InputSettings:
    paths = tuple(
        path if isinstance(path, str) else escape_glob(os.fspath(path))
        for path in _listed(job.input or properties.word(P.INPUT_DIR))
    )
    if not all(paths):
        raise UsageError("-input is missing: name a file, a folder or a glob")
    if job.input_reader:
        reader = job.input_reader.split(",")[0]
        input_format = classes.require(reader, classes.RECORD_READERS, "-inputreader")
    else:
        name = job.input_format or "TextInputFormat"
        input_format = classes.require(name, classes.INPUT_FORMATS, "-inputformat")
    settings = InputSettings(
        paths=paths,
        format=input_format,
        recursive=bool(properties.flag(P.RECURSIVE)),
        ignore_subdirectories=bool(properties.flag(P.IGNORE_SUBDIRS)),
        maps=properties.integer(P.MAPS, 0) or None,
        min_split=properties.integer(P.MIN_SPLIT, 0),
        max_split=properties.integer(P.MAX_SPLIT, 0) or None,
        block_size=properties.integer(P.BLOCK_SIZE, InputSettings().block_size, least=1),
        delimiter=os.fsencode(properties.text(P.DELIMITER)) or None,
        max_line=properties.integer(P.MAX_LINE, 0) or None,
        key_value_separator=properties.separator(P.KEY_VALUE_SEPARATOR)[:1] or b"\t",
        lines_per_map=properties.integer(P.LINES_PER_MAP, 1, least=1),
        record_length=properties.integer(P.RECORD_LENGTH, 0),
        xml_begin=os.fsencode(properties.text(P.XML_BEGIN)),
        xml_end=os.fsencode(properties.text(P.XML_END)),
        xml_regex=bool(properties.flag(P.XML_REGEX)),
    )
    if input_format is InputFormat.XML and not (settings.xml_begin and settings.xml_end):
        raise UsageError("-inputreader needs marks: 'StreamXmlRecordReader,begin=<a>,end=</a>'")
    if (
        input_format is InputFormat.FIXED_LENGTH
        and not 0 < settings.record_length <= MAX_RECORD_BYTES
    ):
        raise UsageError(f"set -D {P.RECORD_LENGTH.key} to between 1 and {MAX_RECORD_BYTES:,}")
    return settings


def _output_settings(job: Job, properties: Properties) -> OutputSettings:
    name = job.output_format or "TextOutputFormat"
    output_format = classes.require(name, classes.OUTPUT_FORMATS, "-outputformat")
    grain = properties.word(P.COMPRESSION_TYPE).upper() or "RECORD"
    if grain not in ("NONE", "RECORD", "BLOCK"):
        raise UsageError(f"{P.COMPRESSION_TYPE.key} must be NONE, RECORD or BLOCK, not {grain}")
    codec = _codec(properties, P.COMPRESS, P.CODEC, "DefaultCodec")
    return OutputSettings(
        format=output_format,
        separator=properties.separator(P.OUTPUT_SEPARATOR),
        codec=None if output_format is OutputFormat.SEQUENCE and grain == "NONE" else codec,
        block_compression=grain == "BLOCK",
        sequence_block_bytes=properties.integer(P.SEQUENCE_BLOCK, 1_000_000, least=1),
        lazy=job.lazy_output,
        verbatim=job.verbatim,
        mark_success=properties.flag(P.MARK_SUCCESS) is not False,
    )


def _codec(properties: Properties, switch: P, name: P, default: str) -> Codec | None:
    if not properties.flag(switch):
        return None
    return classes.require(properties.word(name) or default, classes.CODECS, "codec")


def _policy(properties: Properties, attempts: P, speculative: P, debug: P) -> Policy:
    return Policy(
        properties.integer(attempts, 4, least=1),
        bool(properties.flag(speculative)),
        Command(properties.word(debug)) if debug in properties else None,
    )


def _skip_allowance(job: Job, properties: Properties) -> int:
    if job.skip_bad_records < 0:
        raise UsageError("-skipBadRecords must be 0 or more")
    if job.skip_bad_records and properties.integer(P.MAP_ATTEMPTS, 4) == 1:
        raise UsageError(
            f"-skipBadRecords finds records by rerunning the mapper, which "
            f"{P.MAP_ATTEMPTS.key}=1 forbids; drop one of the two"
        )
    return job.skip_bad_records


def _shipments(job: Job, properties: Properties) -> tuple[Shipment, ...]:
    def read(given: Sequence[StrPath], listed: str, unpack: bool) -> Iterator[Shipment]:
        for item in (*_listed(given), *filter(None, listed.split(","))):
            source, _, alias = item.partition("#") if isinstance(item, str) else (item, "", "")
            yield Shipment(os.fspath(source), alias or Path(os.path.abspath(source)).name, unpack)

    by_name: dict[str, Shipment] = {}
    for shipment in (
        *read(job.files, properties.word(P.CACHE_FILES), False),
        *read(job.archives, properties.word(P.CACHE_ARCHIVES), True),
        *read(properties.word(P.PIPES_PROGRAM) or (), "", False),
    ):
        source, name, _ = shipment
        if "/" in name or name in ("", ".", ".."):
            raise UsageError(f"cannot ship {source} as '{name}': give a plain name after #")
        other = by_name.setdefault(name, shipment).source
        if os.path.normpath(other) != os.path.normpath(source):
            raise UsageError(f"{other} and {source} are both shipped as {name}; add #another-name")
    return tuple(by_name.values())
