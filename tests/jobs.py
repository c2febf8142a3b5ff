"""Run the real command in a folder of its own."""

import os
import shlex
import subprocess
import sys
import time
from pathlib import Path

from tests.conformance.runner import parse_counters

ROOT = Path(__file__).parent.parent
STREAMING = [sys.executable, "-m", "streaming"]
WORDS = str(ROOT / "mappers/words.awk")
SUM = str(ROOT / "reducers/sum.awk")


class Folder:
    """The `work` fixture: a launch folder, with a scratch folder beside it."""

    def __init__(self, root):
        self.path, self.scratch = root / "launch", root / "tmp"
        self.path.mkdir()
        self.scratch.mkdir()
        self.env = {**os.environ, "TMPDIR": str(self.scratch)}

    def __truediv__(self, name):
        return self.path / name

    def write(self, name, content):
        """What starts with #! gets the run bit."""
        data = content.encode() if isinstance(content, str) else content
        (self / name).parent.mkdir(parents=True, exist_ok=True)
        (self / name).write_bytes(data)
        (self / name).chmod(0o755 if data.startswith(b"#!") else 0o644)
        return self / name

    def sh(self, name, body):
        return self.write(name, f"#!/bin/sh\n{body}\n")

    def start(self, arguments, prefix=(), **options):
        """`arguments` is split as a shell would split it."""
        pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
        command = [*prefix, *STREAMING, *shlex.split(arguments)]
        return subprocess.Popen(command, cwd=self.path, env=self.env, **pipes | options)

    def run(self, arguments, status=0, stdin=b"", prefix=()):
        """The finished process, with `stderr` as text and its `counters`."""
        with self.start(arguments, prefix) as process:
            try:
                stdout, stderr = process.communicate(stdin, timeout=240)
            finally:
                process.kill()
        done = subprocess.CompletedProcess(arguments, process.returncode, stdout, stderr.decode())
        assert done.returncode == status, done.stderr
        assert "streaming/" not in done.stderr.partition("Traceback")[2], done.stderr
        done.counters = parse_counters(done.stderr)
        return done

    def output(self, name="out"):
        """All the parts, end to end."""
        assert (self / name / "_SUCCESS").exists()
        return b"".join(part.read_bytes() for part in sorted((self / name).glob("part-*")))

    def litter(self):
        # Unlike `rglob`, `walk` bears with a folder that the watchdog removes meanwhile.
        below = [
            Path(top, name) for top, dirs, files in os.walk(self.path) for name in dirs + files
        ]
        return [*self.scratch.iterdir(), *(path for path in below if path.match(".*.streaming-*"))]


def wait_until(condition, seconds=30):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "timed out"
        time.sleep(0.01)


def is_alive(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(") ")[2][0] != "Z"
    except OSError:
        return False
