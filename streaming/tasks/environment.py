"""The properties of a task, and the environment in which its programs see them."""

import os
import re
from collections.abc import Mapping
from functools import cache
from pathlib import Path

from streaming.job.plan import Plan
from streaming.job.properties import OLD_NAMES, P
from streaming.programs.watchdog import MARKER_VARIABLE
from streaming.tasks.task import Attempt, MapTask

# Linux refuses to start a program if one NAME=value takes 128 KiB.
MAX_VARIABLE_BYTES = 128 * 1024 - 1


def inherited_environment() -> dict[str, str]:
    """Ours, less what would slow tasks down sixfold or hand them a cluster's token."""
    return {
        name: value
        for name, value in os.environ.items()
        if name != "PYTHONUNBUFFERED" and not name.startswith("RAY_")
    }


def task_properties(attempt: Attempt, output: Path, scratch: Path) -> dict[str, str]:
    task = attempt.task
    values: dict[P, object] = {
        P.JOB_ID: attempt.job_id,
        P.TASK_ID: attempt.task_id,
        P.ATTEMPT_ID: attempt.id,
        P.TASK_PARTITION: task.number,
        P.IS_MAP: "true" if isinstance(task, MapTask) else "false",
        P.TASK_OUTPUT_DIR: f"file:{output}",
        P.LOCAL_DIR: scratch,
    }
    if isinstance(task, MapTask):
        piece = task.split.pieces[0]
        values |= {P.INPUT_START: piece.start, P.INPUT_LENGTH: piece.length}
        # One name for the records of several files would be wrong for most of them.
        if all(other.file == piece.file for other in task.split.pieces):
            values[P.INPUT_FILE] = piece.file.uri
    return {known.key: str(value) for known, value in values.items()}


def exported(properties: Mapping[str, str], truncate_limit: int | None) -> dict[str, str]:
    """Each property under both of its names. One that cannot be in an environment is left out."""
    variables = {
        _variable_name(name): value[:truncate_limit]
        for key, value in properties.items()
        for name in (OLD_NAMES.get(key), key)
        if name
    }
    return {name: value for name, value in variables.items() if fits_environment(name, value)}


def fits_environment(name: str, value: str) -> bool:
    return "\0" not in value and len(os.fsencode(f"{name}={value}")) <= MAX_VARIABLE_BYTES


def program_environment(
    base: Mapping[str, str], task: Mapping[str, str], plan: Plan, cwd: Path, tmp: Path, marker: str
) -> dict[str, str]:
    return {
        **base,
        **exported(task, plan.truncate_limit),
        "HADOOP_ROOT_LOGGER": "",
        "PWD": str(cwd),
        "TMPDIR": str(tmp),
        **plan.env,
        MARKER_VARIABLE: marker,
    }


@cache
def _variable_name(name: str) -> str:
    return re.sub(r"[^0-9A-Za-z]", "_", name)
