"""The options of a job, and the `Job` that they describe."""

from collections.abc import Iterator
from pathlib import Path
from typing import TypedDict

from streaming.cli.options import Options, Takes, last, whole_number
from streaming.job.errors import UsageError
from streaming.job.job import Job
from streaming.job.properties import P, with_new_names

# What any command that runs jobs takes.
RUN_OPTIONS = {
    **dict.fromkeys(("workers", "memory", "cluster", "scratch"), Takes.ONE),
    **dict.fromkeys(("quiet", "help", "h"), Takes.NOTHING),
}
# Hadoop's generic options. The last four mean something only to Java or a cluster.
GENERIC_OPTIONS = dict.fromkeys(
    ("D", "conf", "files", "archives", "libjars", "fs", "jt", "tokenCacheFile"), Takes.ONE
)
_SINGLE = (
    *("output", "mapper", "combiner", "reducer", "partitioner", "numReduceTasks", "io"),
    *("inputformat", "inputreader", "outputformat", "mapdebug", "reducedebug"),
    *("groupBy", "sortBy", "skipBadRecords", "report"),
)
JOB_OPTIONS = {
    **RUN_OPTIONS,
    **GENERIC_OPTIONS,
    **dict.fromkeys((*_SINGLE, "cmdenv", "jobconf", "additionalconfspec", "dfs"), Takes.ONE),
    **dict.fromkeys(("input", "file", "cacheFile", "cacheArchive"), Takes.SEVERAL),
    **dict.fromkeys(("lazyOutput", "verbatim", "overwrite", "resume"), Takes.NOTHING),
    **dict.fromkeys(("verbose", "debug", "background", "info", "version"), Takes.NOTHING),
}


class Resources(TypedDict):
    workers: int | None
    memory: str | None
    cluster: str | None


def read_resources(options: Options) -> Resources:
    return Resources(
        workers=whole_number(options, "workers"),
        memory=last(options, "memory"),
        cluster=last(options, "cluster"),
    )


def read_job(options: Options) -> Job:
    def listed(name: str) -> list[str]:
        return [item for value in options.get(name, ()) for item in value.split(",") if item]

    if bad := [word for word in options.get("cmdenv", ()) if "=" not in word]:
        raise UsageError(f"-cmdenv {bad[0]}: write it as NAME=VALUE")
    return Job(
        input=options.get("input", ()),
        output=last(options, "output") or "",
        mapper=last(options, "mapper"),
        reducer=last(options, "reducer"),
        combiner=last(options, "combiner"),
        partitioner=last(options, "partitioner"),
        reducers=whole_number(options, "numReduceTasks"),
        group_by=last(options, "groupBy"),
        sort_by=last(options, "sortBy"),
        input_format=last(options, "inputformat"),
        input_reader=last(options, "inputreader"),
        output_format=last(options, "outputformat"),
        io=last(options, "io"),
        lazy_output="lazyOutput" in options,
        verbatim="verbatim" in options,
        properties=read_properties(options),
        env=dict(word.split("=", 1) for word in options.get("cmdenv", ())),
        files=[*options.get("file", ()), *listed("files"), *listed("cacheFile")],
        archives=[*listed("archives"), *listed("cacheArchive")],
        map_debug=last(options, "mapdebug"),
        reduce_debug=last(options, "reducedebug"),
        skip_bad_records=whole_number(options, "skipBadRecords") or 0,
        overwrite="overwrite" in options,
        resume="resume" in options,
    )


def read_properties(options: Options) -> dict[str, str]:
    """Later wins: -conf files, then -D, then -jobconf."""
    settings: list[tuple[str, str]] = []
    for path in (*options.get("conf", ()), *options.get("additionalconfspec", ())):
        from streaming.job.conf import read_conf

        settings += read_conf(Path(path))
    for word in (*options.get("D", ()), *options.get("jobconf", ())):
        name, equals, value = word.partition("=")
        settings += [(name, value)] if equals else []
    settings += [(P.LOCAL_DIR.key, folder) for folder in options.get("scratch", ())]
    return with_new_names(settings)


def idle_options(job: Job, options: Options) -> Iterator[str]:
    if isinstance(job.input, list):
        for unused in options.get("input", ())[len(job.input) :]:
            yield f"-input {unused} is ignored, as in Hadoop Pipes; write -input A,B"
    for name in _SINGLE:
        if len(set(options.get(name, ()))) > 1:
            yield f"-{name} is given more than once; the last one counts (Hadoop takes the first)"
    for name in ("D", "jobconf"):
        yield from (
            f"-{name} {w} does nothing without =value"
            for w in options.get(name, ())
            if "=" not in w
        )
