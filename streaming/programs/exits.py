"""An exit status in words, with the usual suspects."""

import os
import signal
from collections.abc import Sequence

from streaming.job.errors import ProgramError
from streaming.programs.command import Argv

_SHELL_SIGNAL_BASE = 128
_SHELL_WORDS = {"|", ">", ">>", "<", "&&", "||", ";", "2>&1"}


def signal_of(status: int) -> signal.Signals | None:
    """The signal that killed a process, or the last command of a shell."""
    number = -status if status < 0 else status - _SHELL_SIGNAL_BASE
    return next((known for known in signal.Signals if known == number), None)


def describe_exit(status: int) -> str:
    if not (cause := signal_of(status)):
        return f"exited with status {status}"
    killed = f"was killed by signal {cause.value} ({cause.name})"
    return killed if status < 0 else f"exited with status {status}: a command in it {killed}"


def check_exits(stages: Sequence[Argv], statuses: Sequence[int]) -> None:
    """Raise ProgramError if any stage failed."""
    for number, (argv, status) in enumerate(zip(stages, statuses, strict=True), 1):
        # As in `sort | head`: the stage after it had read all that it wanted.
        if status == 0 or (number < len(stages) and signal_of(status) is signal.SIGPIPE):
            continue
        stage = f"failed: its stage {os.path.basename(argv[0])} " if len(stages) > 1 else ""
        raise ProgramError(stage + describe_exit(status), hint=exit_hint(argv, status))


def exit_hint(argv: Argv, status: int) -> str:
    if signal_of(status) is signal.SIGKILL:
        return "The usual cause is the out-of-memory killer: try fewer -workers or less -memory."
    if status == 1 and os.path.basename(argv[0]) in ("grep", "egrep", "fgrep", "zgrep", "rg"):
        return (
            "grep exits 1 when no line matches. "
            "To allow that, add -D stream.non.zero.exit.is.failure=false."
        )
    if status == 127:
        return "A shell exits 127 when it cannot find a command."
    if marks := _SHELL_WORDS.intersection(argv):
        return f"No shell reads the command, so {min(marks)} was an argument. Use sh -c '...'."
    return ""
