"""`streaming shims DIR`

    DIR/hadoop, mapred, hdfs     for PATH
    DIR/bin/, DIR/share/         for scripts that go through $HADOOP_HOME
    DIR/root/                    stands for HDFS

To find its jar, mrjob lists every file below the parent of the real folder that holds `hadoop`.
That could be a whole home folder, so a new DIR is a link to DIR.home/shims, which has no siblings.
"""

import os
import shlex
import sys
from collections.abc import Sequence
from pathlib import Path

from streaming.cli.options import Takes, last, parse_options
from streaming.cli.shims import HADOOP_VERSION
from streaming.formats.stores import failures
from streaming.job.errors import UsageError, printable

HELP = """\
Usage: streaming shims DIR [-root FOLDER]

Writes hadoop, mapred and hdfs commands into DIR. With DIR on PATH, old cluster scripts, mrjob
and Luigi run on this machine. Commands that it did not write are never replaced.

  -root FOLDER    the folder that stands for HDFS (default: DIR/root)

Plain and hdfs:// paths stay inside that folder; file:// is the real disk.
A DIR that does not exist yet is made as a link into DIR.home. See docs/migrating.md.
"""

_OPTIONS = {"root": Takes.ONE, "help": Takes.NOTHING, "h": Takes.NOTHING}
_PROGRAMS = ("hadoop", "mapred", "hdfs")
_HEADER = b"#!/bin/sh\n# Written by `streaming shims`.\n"
_JAR = f"share/hadoop/tools/lib/hadoop-streaming-{HADOOP_VERSION}.jar"


def run_command(arguments: Sequence[str]) -> int:
    options = parse_options(arguments, _OPTIONS, bare=1)
    if options.keys() & {"help", "h"}:
        print(HELP, end="")
        return 0
    if not (name := last(options, "")):
        raise UsageError("name a folder for the commands: streaming shims DIR")
    folder = Path(os.path.abspath(name))
    root = Path(os.path.abspath(last(options, "root") or folder / "root"))
    with failures(f"write the commands into {name}", UsageError):
        install(folder, root)
    quoted = shlex.quote(str(folder))
    print(printable(f"# HDFS is the folder {str(root)!r}. To use the commands:"))
    print(printable(f'export HADOOP_HOME={quoted} PATH={quoted}:"$PATH"'))
    return 0


def install(folder: Path, root: Path) -> None:
    """Both paths are absolute. Every refusal comes before the first write."""
    if os.pathsep in str(folder):
        raise UsageError(f"PATH cannot hold {folder}; choose a name without '{os.pathsep}'")
    is_new = not os.path.lexists(folder)
    real = Path(os.path.realpath(f"{folder}.home/shims" if is_new else folder))
    commands = [real / place / program for place in ("", "bin") for program in _PROGRAMS]
    for place in (base / name for base in (folder, real) for name in ("bin", _JAR)):
        if place.is_relative_to(root) or place.is_relative_to(os.path.realpath(root)):
            raise UsageError(
                f"-root {root} holds the commands, which `hadoop fs -rm` could then remove; "
                "choose a folder that holds only data"
            )
    for command in commands:
        if os.path.lexists(command) and not _is_ours(command):
            raise UsageError(f"{command} exists and is not a shim; choose another folder")

    (real / _JAR).parent.mkdir(parents=True, exist_ok=True)
    (real / _JAR).touch()  # clients look for it, and never open it
    if is_new:
        folder.symlink_to(f"{folder.name}.home/shims")
    root.mkdir(parents=True, exist_ok=True)
    for command in commands:
        command.parent.mkdir(exist_ok=True)
        _write_script(command, real, root.resolve())


def _is_ours(command: Path) -> bool:
    if not command.is_file():
        return False
    with command.open("rb") as file:
        return file.read(len(_HEADER)) == _HEADER


def _write_script(command: Path, folder: Path, root: Path) -> None:
    # -E and -P: the PYTHONPATH and the working folder of a script or a task are not meant for us.
    python = [sys.executable, "-E", "-P", "-m", "streaming.cli.shims"]
    words = shlex.join([*python, str(folder), str(root), command.name])
    draft = command.with_name(f".{command.name}.{os.getpid()}")
    draft.write_bytes(_HEADER + os.fsencode(f'exec {words} "$@"\n'))
    draft.chmod(0o755)
    draft.replace(command)
