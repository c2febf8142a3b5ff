"""What a shim runs. Its arguments: the shims' folder, the root, its own name, then the user's."""

import sys
from collections.abc import Sequence

from streaming.cli.main import exit_with
from streaming.cli.shims import HADOOP_VERSION
from streaming.job.errors import UsageError
from streaming.job.version import VERSION

USAGE = """\
Usage: hadoop|mapred|hdfs COMMAND

  fs, dfs            work with files; see hadoop fs -help
  jar STREAMING.jar  run a streaming job; see streaming -help
  streaming          the same
  pipes              run a C++ Pipes job
  job -kill ID       stop a running job (also -list)
  version
"""

_LAUNCHER_OPTIONS = ("--config", "--loglevel")  # each takes a value, which only Java could use


def dispatch(arguments: Sequence[str]) -> int:
    folder, root, program, *words = arguments
    while words and words[0] in _LAUNCHER_OPTIONS:
        del words[:2]
    match words:
        case ["fs" | "dfs", *rest]:
            from streaming.cli.shims.fs import run_fs

            return run_fs(root, rest)
        case ["jar" | "streaming" | "pipes" as kind, *rest]:
            from streaming.cli.shims.jobs import run_job

            return run_job(folder, root, kind, rest)
        case ["job", *rest]:
            from streaming.cli.shims.running import run_job_verb

            return run_job_verb(folder, rest)
        case ["version", *_]:
            # Clients choose their dialect by the number on the first line.
            print(f"Hadoop {HADOOP_VERSION}\nThis is streaming {VERSION}, standing in for Hadoop.")
        case ["-h" | "-help" | "--help" | "help", *_]:
            print(USAGE, end="")
        case _:
            complaint = f"`{program} {words[0]}` is not supported" if words else "name a command"
            raise UsageError(f"{complaint}\n{USAGE.rstrip()}")
    return 0


if __name__ == "__main__":
    exit_with(dispatch, sys.argv[1:])
