"""The package works when installed away from this checkout. These tests download its needs."""

import shutil
import subprocess
import sys
from collections import Counter

import pytest

from tests.jobs import ROOT

pytestmark = pytest.mark.slow


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_installed_command_counts_words(tmp_path, source):
    def run(*command):
        subprocess.run(command, cwd=tmp_path, check=True)

    run(sys.executable, "-m", "venv", "env")
    if source == "wheel":
        run("env/bin/pip", "wheel", "-q", "--no-deps", ROOT)
        run("env/bin/pip", "install", "-q", *tmp_path.glob("*.whl"))
    else:
        run("env/bin/pip", "install", "-q", f"git+file://{ROOT}")
    shutil.copy(ROOT / "mappers/words.py", tmp_path / "m.py")
    shutil.copy(ROOT / "reducers/sum.py", tmp_path / "r.py")
    text = ROOT / "examples/demo/text.txt"
    programs = "-mapper", "./m.py", "-reducer", "./r.py"
    run("env/bin/streaming", *programs, "-input", text, "-output", "out", "-report", "job.html")

    counts = sorted(Counter(text.read_bytes().split()).items())
    assert (tmp_path / "out/part-00000").read_bytes() == b"".join(b"%s\t%d\n" % c for c in counts)
    assert "<html" in (tmp_path / "job.html").read_text()
    assert list(tmp_path.glob("env/lib/*/site-packages/streaming/py.typed"))
