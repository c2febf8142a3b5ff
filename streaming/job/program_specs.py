"""Which program plays each role, and how records are spelt on its pipes."""

import shutil
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

from streaming.job import classes
from streaming.job.errors import UsageError
from streaming.job.job import Job
from streaming.job.key_options import parse_key_options
from streaming.job.plan import ProgramSpec
from streaming.job.properties import P, Properties
from streaming.job.settings import (
    Builtin,
    ByCutPoints,
    ByHash,
    ByKeyFields,
    Command,
    InputFormat,
    KeyField,
    KeyFields,
    PipesProgram,
    Protocol,
    Wire,
)

PROTOCOLS = {protocol.value: protocol for protocol in Protocol}


class ProgramSpecs(NamedTuple):
    mapper: ProgramSpec
    combiner: Command | Builtin | None
    reducer: ProgramSpec
    partitioner: ByHash | ByKeyFields | ByCutPoints | Command


def read_programs(
    job: Job, properties: Properties, input_format: InputFormat, directory: Path
) -> ProgramSpecs:
    def wire(protocol: P, separator: P, key_fields: int = 1) -> Wire:
        known = PROTOCOLS.get(properties.word(protocol).lower(), Protocol.TEXT)
        return Wire(known, properties.separator(separator), max(1, key_fields))

    def program(option: str, text: str, stdin: Wire, stdout: Wire) -> Command | Builtin:
        if builtin := classes.find(text, classes.BUILTINS):
            return builtin
        _refuse_class(text, classes.BUILTINS, option, directory)
        return Command(text, stdin, stdout)

    ignore_key = properties.flag(P.IGNORE_KEY)
    value_only = input_format is InputFormat.TEXT if ignore_key is None else ignore_key
    map_fields = properties.integer(P.MAP_KEY_FIELDS, 1, least=None)
    reduce_fields = properties.integer(P.REDUCE_KEY_FIELDS, 1, least=None)
    map_in = wire(P.MAP_INPUT, P.MAP_INPUT_SEPARATOR)._replace(value_only=value_only)
    map_out = wire(P.MAP_OUTPUT, P.MAP_OUTPUT_SEPARATOR, map_fields)
    reduce_in = wire(P.REDUCE_INPUT, P.REDUCE_INPUT_SEPARATOR)._replace(verbatim=job.verbatim)
    reduce_out = wire(P.REDUCE_OUTPUT, P.REDUCE_OUTPUT_SEPARATOR, reduce_fields)
    combine_fields = reduce_fields if P.REDUCE_KEY_FIELDS in properties else map_fields
    combine_out = wire(P.REDUCE_OUTPUT, P.REDUCE_OUTPUT_SEPARATOR, combine_fields)
    if job.verbatim and reduce_in.separator != map_out.separator:
        reduce_in = reduce_in._replace(verbatim=False)  # the reducer is owed its own separator

    mapper: ProgramSpec = _pipes(properties, P.PIPES_JAVA_MAPPER) or Builtin.IDENTITY_MAPPER
    reducer: ProgramSpec = _pipes(properties, P.PIPES_JAVA_REDUCER) or Builtin.IDENTITY_REDUCER
    combiner = None
    if job.mapper is not None:
        mapper = program("-mapper", job.mapper, map_in, map_out)
    if job.combiner is not None:
        combiner = program("-combiner", job.combiner, reduce_in, combine_out)
    if job.reducer is not None and job.reducer.lower() == "aggregate":
        combiner = reducer = Builtin.AGGREGATE
    elif job.reducer is not None and job.reducer != "NONE":
        reducer = program("-reducer", job.reducer, reduce_in, reduce_out)
    return ProgramSpecs(mapper, combiner, reducer, _partitioner(job, properties, directory))


def read_comparator(properties: Properties) -> KeyFields | None:
    name = properties.word(P.COMPARATOR)
    if name and classes.require(name, classes.COMPARES_FIELDS, "comparator"):
        return _key_fields(properties, P.COMPARATOR_OPTIONS)
    return None


def _partitioner(
    job: Job, properties: Properties, directory: Path
) -> ByHash | ByKeyFields | ByCutPoints | Command:
    name = job.partitioner or properties.word(P.PARTITIONER) or classes.HASH_PARTITIONER
    match classes.find(name, classes.PARTITIONERS):
        case classes.HASH_PARTITIONER:
            return ByHash()
        case classes.TOTAL_ORDER_PARTITIONER:
            return ByCutPoints(properties.word(P.CUT_POINTS) or "_partition.lst")
        case classes.KEY_FIELD_PARTITIONER if count := properties.integer(P.PARTITION_FIELDS, 0):
            separator = properties.separator(P.KEY_SEPARATOR)
            return ByKeyFields(KeyFields((KeyField(last_field=count),), separator))
        case classes.KEY_FIELD_PARTITIONER:
            return ByKeyFields(_key_fields(properties, P.PARTITIONER_OPTIONS))
    _refuse_class(name, classes.PARTITIONERS, "-partitioner", directory)
    as_printed = Wire(separator=properties.separator(P.MAP_OUTPUT_SEPARATOR), verbatim=True)
    return Command(name, as_printed, Wire(Protocol.KEY_ONLY_TEXT))


def _key_fields(properties: Properties, options: P) -> KeyFields | None:
    if options not in properties:
        return None
    fields = parse_key_options(properties.word(options), options)
    return KeyFields(fields, properties.separator(P.KEY_SEPARATOR))


def _pipes(properties: Properties, java_instead: P) -> PipesProgram | None:
    if P.PIPES_PROGRAM not in properties or properties.flag(java_instead):
        return None
    source, _, alias = properties.word(P.PIPES_PROGRAM).partition("#")
    return PipesProgram(
        alias or Path(source).name,
        properties.word(P.PIPES_INTERPRETER) or None,
        properties.flag(P.PIPES_READS),
        properties.flag(P.PIPES_WRITES),
        bool(properties.flag(P.PIPES_KEEP)),
        properties.word(P.KEY_CLASS) or None,
        properties.word(P.VALUE_CLASS) or None,
        splits_files=P.MAX_SPLIT in properties,
    )


def _refuse_class(text: str, known: Mapping[str, object], option: str, directory: Path) -> None:
    if not text.strip():
        raise UsageError(f"{option} is empty: name a program")
    if (
        classes.looks_like_class(text)
        and not (directory / text).exists()
        and not shutil.which(text)
    ):
        raise classes.unknown_class(text, known, option)
