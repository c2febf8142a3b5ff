"""`streaming pipes -input ... -output ... -program ...`"""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from streaming.cli.job_command import submit
from streaming.cli.job_options import GENERIC_OPTIONS, RUN_OPTIONS, read_job
from streaming.cli.options import Options, Takes, last, parse_options, whole_number
from streaming.cli.terminal import open_terminal
from streaming.job import classes
from streaming.job.errors import UsageError
from streaming.job.job import Job
from streaming.job.properties import P

HELP = """\
Usage: streaming pipes -input IN -output OUT -program BINARY [options]

Runs a C++ program that is linked against Hadoop's Pipes library, unchanged.

  -input PATHS         files, folders or globs, with commas between them
  -output DIR          must not exist yet
  -program PATH        holds the mapper and the reducer; PATH#name ships it under that name
  -reduces N           how many reducers, and so part files (default 1; 0 for none)
  -inputformat CLASS   how we read the input (default TextInputFormat)
  -writer CLASS        how we write the output (default TextOutputFormat)
  -partitioner CLASS   for a program that has no partitioner of its own
  -map CLASS, -reduce CLASS    a built-in class in place of the program, on that side
  -lazyOutput true     no part file for a task that wrote nothing
  -D name=value        set a property (also -conf FILE.xml, and -jobconf a=1,b=2)
  -files, -archives    ship files to the tasks' folder

As in streaming -help: -workers, -memory, -scratch, -overwrite, -resume, -report, -cluster,
-cmdenv, -quiet. See docs/pipes.md.
"""

# Options that Streaming has under another name.
_RENAMED = {"map": "mapper", "reduce": "reducer", "writer": "outputformat"}
_WITH_VALUE = (
    *("input", "output", "program", "reduces", "inputformat", "partitioner", "lazyOutput"),
    *("jobconf", "jar", "cmdenv", "report", *_RENAMED),
)
PIPES_OPTIONS = {
    **RUN_OPTIONS,
    **GENERIC_OPTIONS,
    **dict.fromkeys(_WITH_VALUE, Takes.ONE),
    **dict.fromkeys(("overwrite", "resume", "verbose"), Takes.NOTHING),
}
_CLASSES: dict[str, Mapping[str, object]] = {
    "map": classes.BUILTINS,
    "reduce": classes.BUILTINS,
    "partitioner": classes.PARTITIONERS,
}
# To name a format is to say that we, not the program, read or write.
_IMPLIED = {"inputformat": P.PIPES_READS, "writer": P.PIPES_WRITES}


def run_command(arguments: Sequence[str]) -> int:
    if not arguments:
        raise UsageError(f"nothing to do; see streaming pipes -help\n{HELP.splitlines()[0]}")
    if parse_options(arguments, PIPES_OPTIONS).keys() & {"help", "h"}:
        print(HELP, end="")
        return 0
    job, options = read_pipes_job(arguments)
    with open_terminal(quiet="quiet" in options) as terminal:
        submit(job, options, terminal)
    return 0


def read_pipes_job(arguments: Sequence[str]) -> tuple[Job, Options]:
    """The options come back under Streaming's names, as `submit` takes them."""
    given = parse_options(arguments, PIPES_OPTIONS)
    for name, known in _CLASSES.items():
        if name in given:
            classes.require(given[name][-1], known, f"-{name}")
    options = {_RENAMED.get(name, name): values for name, values in given.items()}
    options["jobconf"] = [pair for word in given.get("jobconf", ()) for pair in word.split(",")]
    job = read_job(options)
    if not (last(given, "program") or job.properties.get(P.PIPES_PROGRAM.key)):
        raise UsageError("No application program defined. Name the binary with -program.")
    implied = {flag.key: True for name, flag in _IMPLIED.items() if name in given}
    job = replace(
        job,
        input=given.get("input", ())[:1],
        pipes=last(given, "program") or None,
        reducers=whole_number(given, "reduces"),
        lazy_output=(last(given, "lazyOutput") or "").lower() == "true",
        properties={**job.properties, **implied},
    )
    return job, options
