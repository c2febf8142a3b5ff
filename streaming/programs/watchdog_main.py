"""The watchdog process: it cleans up when the job's own process cannot, as after SIGKILL.

It reads orders from a pipe that only the job holds open. End of file means that the job is over,
however that came about. It runs as a bare script, so it imports nothing from the package.
"""

import fcntl
import os
import signal
import sys
import time

PREVIOUS_OUTPUT = "previous"


def kill_group(group: int) -> None:
    try:  # noqa: SIM105 - contextlib would double this script's start-up time
        os.killpg(group, signal.SIGKILL)
    except (ProcessLookupError, PermissionError):  # macOS: only zombies are left
        pass


def kill_marked(marker: bytes) -> None:
    """End the processes with `marker` in their environment, where /proc shows that.

    This finds those that left their group, and any started just before the job died.
    """
    for _ in range(10):  # again, if there were any: they may have had children meanwhile
        found = False
        for name in os.listdir("/proc") if os.path.isdir("/proc") else ():
            try:
                if name.isdigit() and os.stat(f"/proc/{name}").st_uid == os.getuid():
                    with open(f"/proc/{name}/environ", "rb") as environment:
                        if marker in environment.read().split(b"\0"):
                            os.kill(int(name), signal.SIGKILL)
                            found = True
            except OSError:
                continue
        if not found:
            return
        time.sleep(0.01)


def remove_tree(path: str) -> None:
    """Remove a folder of ours, even where a task took away its permissions."""
    import shutil

    shutil.rmtree(path, ignore_errors=True)
    if os.path.isdir(path) and not os.path.islink(path):
        try:
            os.chmod(path, 0o700)
            for parent, folders, _ in os.walk(path):
                for folder in (os.path.join(parent, name) for name in folders):
                    if not os.path.islink(folder):
                        os.chmod(folder, 0o700)
        except OSError:
            pass
        shutil.rmtree(path, ignore_errors=True)


def restore_previous(folder: str) -> None:
    """If `-overwrite` was stopped between its two renames, put the old output back."""
    holder = os.path.join(folder, PREVIOUS_OUTPUT)
    for name in os.listdir(holder) if os.path.isdir(holder) else ():
        output = os.path.join(os.path.dirname(folder), name)
        if not os.path.lexists(output):
            os.rename(os.path.join(holder, name), output)


def remove_if_abandoned(folder: str) -> None:
    """A job's folder is locked for as long as the job lives."""
    try:
        descriptor = os.open(folder, os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW)
    except OSError:
        return
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        held = os.fstat(descriptor)
        if held.st_uid == os.getuid() and os.path.samestat(held, os.stat(folder)):
            restore_previous(folder)
            remove_tree(folder)
    except OSError:
        pass
    finally:
        os.close(descriptor)


def main(marker: str) -> None:
    pending: dict[bytes, None] = {}
    for order in sys.stdin.buffer:
        if order.startswith(b"+"):
            pending[order[1:]] = None
        else:
            pending.pop(order[1:], None)
    duties = [
        (kind, [os.fsdecode(bytes.fromhex(word.decode())) for word in words])
        for kind, *words in map(bytes.split, pending)
    ]
    for kind, words in duties:
        if kind == b"group":
            kill_group(int(words[0]))
    kill_marked(marker.encode())
    for kind, words in duties:
        if kind == b"folder":
            for _ in range(20):  # the dying job may close this pipe before it drops its locks
                remove_if_abandoned(words[0])
                if not os.path.exists(words[0]):
                    break
                time.sleep(0.01)
        elif kind == b"command":
            os.spawnv(os.P_WAIT, words[0], words)


if __name__ == "__main__":
    main(sys.argv[1])
