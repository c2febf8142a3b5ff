import os
import shlex
import subprocess
import sys

import pytest


class Shell:
    """A shell in the launch folder, with a new set of shims first on PATH."""

    def __init__(self, work, name="shims"):
        self.work, self.folder = work, work.path.parent / name
        self.root = self.folder / "root"
        work.run(f"shims {shlex.quote(str(self.folder))}")
        path = [str(self.folder), os.path.dirname(sys.executable), *os.get_exec_path()]
        self.env = {k: v for k, v in work.env.items() if not k.startswith(("HADOOP_", "MRJOB_"))}
        self.env |= {"PATH": os.pathsep.join(path), "HOME": str(work.path), "LOGNAME": "ann"}

    def start(self, script):
        pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
        command = ["sh", "-ec", script]
        return subprocess.Popen(command, cwd=self.work.path, env=self.env, text=True, **pipes)

    def __call__(self, script, status=0):
        with self.start(script) as process:
            try:
                stdout, stderr = process.communicate(timeout=240)
            finally:
                process.kill()
        assert process.returncode == status, stderr
        return subprocess.CompletedProcess(script, status, stdout, stderr)

    def write(self, name, content):
        """Put a file on HDFS."""
        return self.work.write(self.root / name, content)


@pytest.fixture
def sh(work, request):
    return Shell(work, getattr(request, "param", "shims"))
