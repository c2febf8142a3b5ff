"""`streaming flow FILE.toml`"""

import os
from collections.abc import Sequence
from dataclasses import replace

import streaming
from streaming.cli.job_options import RUN_OPTIONS, read_resources
from streaming.cli.options import Takes, last, parse_options
from streaming.cli.session import run_interruptibly
from streaming.cli.terminal import open_terminal
from streaming.flow.model import Flow, Step
from streaming.flow.toml_file import load_flow
from streaming.job.errors import UsageError
from streaming.job.properties import P

HELP = """\
Usage: streaming flow FILE.toml [options]

Runs several jobs, each as soon as the steps that it needs have succeeded. Paths are relative to
the file. A step's keys are the fields of streaming.Job, and `reads` and `after`, which name steps.

  [steps.count]
  input = "book.txt"
  output = "out/count"
  mapper = "mappers/words.py"
  reducer = "reducers/sum.py"

  [steps.top]
  reads = "count"
  output = "out/top"
  mapper = "cat"
  reducer = "reducers/top.py 10"

  -resume              skip the steps that are unchanged, and redo the others
  -overwrite           replace earlier outputs, each once its step has succeeded
  -workers N           tasks at once, over all steps (default: the cores)
  -memory SIZE         for sorting, over all steps
  -scratch DIR         where to sort past that (default: TMPDIR)
  -cluster ADDRESS     run on a Ray cluster
  -quiet, -help

See docs/flows.md.
"""
_OPTIONS = {**RUN_OPTIONS, "resume": Takes.NOTHING, "overwrite": Takes.NOTHING}


def run_command(arguments: Sequence[str]) -> int:
    options = parse_options(arguments, _OPTIONS, bare=1)
    if options.keys() & {"help", "h"}:
        print(HELP, end="")
        return 0
    if not (path := last(options, "")):
        raise UsageError("name the flow's TOML file; see streaming flow -help")
    flow, resources = load_flow(path), read_resources(options)
    if scratch := last(options, "scratch"):
        flow = _with_scratch(flow, os.path.abspath(scratch))
    resume, overwrite = "resume" in options, "overwrite" in options
    with open_terminal(quiet="quiet" in options) as terminal:
        run_interruptibly(
            lambda: streaming.run_flow_async(
                flow, resume=resume, overwrite=overwrite, listener=terminal, **resources
            ),
            resources["memory"],
        )
    return 0


def _with_scratch(flow: Flow, folder: str) -> Flow:
    def changed(step: Step) -> Step:
        properties = {**step.job.properties, P.LOCAL_DIR.key: folder}
        return replace(step, job=replace(step.job, properties=properties))

    return replace(flow, steps={name: changed(step) for name, step in flow.steps.items()})
