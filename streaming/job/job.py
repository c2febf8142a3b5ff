"""A job, as its author describes it."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import TypeAlias

StrPath: TypeAlias = str | os.PathLike[str]


@dataclass(frozen=True, kw_only=True)
class Job:
    """Each field is the command-line option of the same name, unless a comment says otherwise.

    An input given as a string is a comma list of globs, as on the command line. One given as a
    `Path` stands for exactly that file or folder.
    """

    input: StrPath | Sequence[StrPath] = ()
    output: StrPath = ""
    mapper: str | None = None
    reducer: str | None = None
    combiner: str | None = None
    partitioner: str | None = None
    reducers: int | None = None  # -numReduceTasks
    group_by: str | None = None
    sort_by: str | None = None
    input_format: str | None = None
    input_reader: str | None = None
    output_format: str | None = None
    io: str | None = None
    lazy_output: bool = False
    verbatim: bool = False
    properties: Mapping[str, str | int | bool] = field(default_factory=dict)  # -D
    env: Mapping[str, str] = field(default_factory=dict, repr=False)  # -cmdenv
    files: Sequence[StrPath] = ()  # each `path` or `path#name`
    archives: Sequence[StrPath] = ()
    map_debug: str | None = None
    reduce_debug: str | None = None
    skip_bad_records: int = 0
    overwrite: bool = False
    resume: bool = False
    pipes: StrPath | None = None  # -program of `streaming pipes`
    directory: StrPath | None = None  # the launch folder, if not the current one
