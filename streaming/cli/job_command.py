"""`streaming -input ... -output ...`"""

import sys
from collections.abc import Sequence

import streaming
from streaming.cli.job_options import JOB_OPTIONS, idle_options, read_job, read_resources
from streaming.cli.options import Options, last, parse_options
from streaming.cli.session import run_interruptibly
from streaming.cli.terminal import open_terminal
from streaming.job.errors import UsageError, printable
from streaming.job.events import Listener, Notice
from streaming.job.job import Job
from streaming.job.planning import plan_job


def run_command(arguments: Sequence[str]) -> int:
    if not arguments:
        raise UsageError(
            "nothing to do; see streaming -help\n"
            "Usage: streaming -input IN -output OUT -mapper COMMAND -reducer COMMAND"
        )
    options = parse_options(arguments, JOB_OPTIONS)
    if options.keys() & {"help", "h", "info"}:
        from streaming.cli.help import HELP

        print(HELP, end="")
    elif "version" in options:
        print(f"streaming {streaming.__version__}")
    else:
        with open_terminal(quiet="quiet" in options) as terminal:
            submit(read_job(options), options, terminal)
    return 0


def submit(job: Job, options: Options, listener: Listener) -> None:
    """Run a job that `options` describe, as the whole of this process."""
    resources, report = read_resources(options), last(options, "report")
    if not report or "verbose" in options:
        plan = plan_job(job)  # a mistake is told before the slow imports
        for name in sorted(plan.properties) if "verbose" in options else ():
            print(printable(f"{name}={plan.properties[name]}"), file=sys.stderr)
    for warning in idle_options(job, options):
        listener(Notice(warning))
    run_interruptibly(
        lambda: streaming.run_async(job, report=report, listener=listener, **resources),
        resources["memory"],
    )
