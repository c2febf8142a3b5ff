"""A job after its options and properties have been read: all that tasks need to know."""

from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple, TypeAlias

from streaming.job.settings import (
    Builtin,
    BuiltinSettings,
    ByCutPoints,
    ByHash,
    ByKeyFields,
    Codec,
    Command,
    InputSettings,
    KeyFields,
    OutputSettings,
    PipesProgram,
)

ProgramSpec: TypeAlias = Command | Builtin | PipesProgram


class Shipment(NamedTuple):
    source: str  # a path or a URI
    name: str  # in the tasks' working folder
    unpack: bool


class Policy(NamedTuple):
    """How the tasks of one phase are attempted."""

    attempts: int
    speculative: bool
    debug_script: Command | None


class Plan(NamedTuple):
    directory: Path  # the launch folder
    input: InputSettings
    destination: str  # the output folder as given; "-" is standard output
    output: OutputSettings
    mapper: ProgramSpec
    combiner: Command | Builtin | None
    reducer: ProgramSpec
    reducers: int
    partitioner: ByHash | ByKeyFields | ByCutPoints | Command
    comparator: KeyFields | None
    builtins: BuiltinSettings
    spill_codec: Codec | None
    shipments: tuple[Shipment, ...]
    properties: Mapping[str, str]  # expanded, under their new names
    env: Mapping[str, str]
    truncate_limit: int | None  # for properties in the environment
    reporter_prefix: bytes
    exit_is_failure: bool
    timeout: float  # seconds of silence; infinite if there is no limit
    map_policy: Policy
    reduce_policy: Policy
    skip_bad_records: int
    overwrite: bool
    resume: bool
    scratch_root: str | None
    worker_processes: int | None  # None leaves it to the pool
