"""The `streaming` command. It imports only what the chosen subcommand needs."""

import os
import signal
import sys
from collections.abc import Callable, Sequence
from contextlib import suppress
from importlib import import_module

from streaming.job.errors import StreamingError, printable

# Each names a module of this package and a function from arguments to an exit status.
SUBCOMMANDS = {
    "streamjob": ("job_command", "run_command"),
    "pipes": ("pipes_command", "run_command"),
    "check": ("check_command", "run_command"),
    "flow": ("flow_command", "run_command"),
    "shims": ("shims.install", "run_command"),
    "dumptb": ("typed_commands", "dump_command"),
    "loadtb": ("typed_commands", "load_command"),
}


class Signalled(BaseException):
    """The work was stopped by a signal, and has been cleaned up."""

    def __init__(self, cause: signal.Signals) -> None:
        self.cause = cause


def main() -> None:
    arguments = sys.argv[1:]
    name = arguments.pop(0) if arguments and arguments[0] in SUBCOMMANDS else "streamjob"
    module, function = SUBCOMMANDS[name]
    exit_with(
        lambda words: getattr(import_module(f"streaming.cli.{module}"), function)(words), arguments
    )


def exit_with(command: Callable[[Sequence[str]], int], arguments: Sequence[str]) -> None:
    """Run a command as the whole of this process."""
    _fill_closed_streams()
    try:
        status = command(arguments)
        sys.stdout.flush()
    except StreamingError as error:
        print(f"streaming: {printable(str(error))}", file=sys.stderr)
        status = error.exit_status
    except Signalled as stop:
        die_of(stop.cause)
    except KeyboardInterrupt:
        die_of(signal.SIGINT)
    except BrokenPipeError:  # as in `streaming -output - | head`
        die_of(signal.SIGPIPE)
    except OSError as error:
        print(f"streaming: {printable(str(error))}", file=sys.stderr)
        status = 1
    with suppress(OSError):
        sys.stderr.flush()
    # Nothing is left to tidy, and taking the interpreter apart would add a fifth to a small job.
    os._exit(status)


def _fill_closed_streams() -> None:
    """Keep our own files off descriptors 0 to 2. Using a closed stdin or stdout still fails."""
    for name, flags in (("stdin", os.O_WRONLY), ("stdout", os.O_RDONLY), ("stderr", os.O_WRONLY)):
        if getattr(sys, name) is None:
            descriptor = os.open(os.devnull, flags)
            setattr(sys, name, os.fdopen(descriptor, "r" if name == "stdin" else "w"))


def die_of(cause: signal.Signals) -> None:
    """End by the signal itself, so that a calling shell stops too."""
    signal.signal(cause, signal.SIG_DFL)
    os.kill(os.getpid(), cause)
    os._exit(128 + cause)
