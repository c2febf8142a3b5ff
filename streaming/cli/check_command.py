"""`streaming check -input ... -mapper ... -reducer ...`"""

import textwrap
from collections.abc import Iterator, Sequence
from os.path import commonprefix
from typing import TYPE_CHECKING

from streaming.cli.job_options import JOB_OPTIONS, idle_options, read_job, read_resources
from streaming.cli.options import last, parse_options
from streaming.cli.session import run_interruptibly
from streaming.cli.terminal import open_terminal
from streaming.job.errors import excerpt, printable
from streaming.job.events import Event, Notice
from streaming.job.sizes import parse_size

if TYPE_CHECKING:
    from streaming.check.run import Checked, Finding

HELP = """\
Usage: streaming check -input IN -mapper COMMAND -reducer COMMAND [any option of a job]

Runs the job on a sample of its input in several ways that must all give the same lines:

  repeatability   twice the same
  combiner        without it, once, twice, and on portions of each key's values
  splits          with the files cut into more pieces
  value order     with each key's values reversed, and shuffled
  reducer count   with other numbers of reducers, unless you give -numReduceTasks 1

Float rounding is allowed for. It runs on this machine and writes nothing: -output, -overwrite,
-resume, -report and -cluster are ignored. With -quiet it prints only what it finds.
The exit status is 0 if all agree, and 1 if not.
"""
_EXAMPLE_LINES = 2
_EXAMPLE_CHARACTERS = 60


def run_command(arguments: Sequence[str]) -> int:
    options = parse_options(arguments, JOB_OPTIONS)
    if options.keys() & {"help", "h", "info"}:
        print(HELP, end="")
        return 0
    job, resources, quiet = read_job(options), read_resources(options), "quiet" in options
    with open_terminal(quiet=True) as terminal:

        def notices(event: Event) -> None:
            if isinstance(event, Notice):
                terminal(event)

        async def check() -> "Checked":
            from streaming.check.run import check_job
            from streaming.engine.pool import open_pool

            async with open_pool(resources["workers"], parse_size(resources["memory"])) as pool:
                return await check_job(job, pool, notices)

        for warning in idle_options(job, options):
            terminal(Notice(warning))
        checked = run_interruptibly(check, last(options, "memory"))
    is_sound = not any(verdict.finding for verdict in checked.verdicts)
    for line in _findings(checked) if quiet else _summary(checked, is_sound):
        print(printable(line))
    return 0 if is_sound else 1


def _summary(checked: "Checked", is_sound: bool) -> Iterator[str]:
    yield f"Checked on {checked.sample}."
    for assumption, finding in checked.verdicts:
        if assumption.exemption:
            yield f"  skipped  {assumption.name}: {assumption.exemption}"
        else:
            yield f"  {'FAILED' if finding else 'ok':7}  {assumption.name}"
    if not is_sound:
        yield from _findings(checked)
        if checked.is_cut_short:
            yield "\nThe other checks have nothing to compare with until this is mended."
    elif checked.output_lines:
        yield "All runs agree."
    else:
        yield "All runs agree, but none printed anything. Try an input that gives some output."


def _findings(checked: "Checked") -> Iterator[str]:
    for assumption, finding in checked.verdicts:
        if finding:
            yield f"\n{assumption.name}: {assumption.fault}."
            yield textwrap.indent("\n".join(_example(finding)), "    ")
            yield textwrap.fill(assumption.remedy, 96, initial_indent="  ", subsequent_indent="  ")


def _example(finding: "Finding") -> Iterator[str]:
    contrast, evidence = finding
    if isinstance(evidence, str):
        yield evidence
        return
    # Long lines that start alike are shown from shortly before they part.
    firsts = [side[0] if side else "" for side in evidence]
    alike = len(commonprefix(firsts))  # noqa: RUF071 - these are not paths
    start = alike - _EXAMPLE_CHARACTERS // 2 if alike > _EXAMPLE_CHARACTERS else 0
    labels = contrast.before_label, contrast.after_label
    for label, lines in zip(labels, evidence, strict=True):
        shown = [_shown(line, start) for line in lines[: 1 if start else _EXAMPLE_LINES]]
        more = f" and {len(lines) - len(shown):,} more" if len(lines) > len(shown) else ""
        example = ", ".join(shown) + more or "(nothing in its place)"
        yield f"{label + ':':{max(map(len, labels)) + 1}} {example}"


def _shown(line: str, start: int) -> str:
    data = line[start:].encode(errors="surrogateescape")
    return ("..." if start else "") + excerpt(data, _EXAMPLE_CHARACTERS + 10)
