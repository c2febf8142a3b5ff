import re
import subprocess
import sys

import pytest

from tests.jobs import ROOT


@pytest.mark.parametrize("sh", ["""a b'c"$(touch oops)`touch oops`[x]{y,z}*"""], indirect=True)
def test_an_odd_folder_name_stays_text(sh, work):
    sh("echo a | hdfs dfs -put - /in; mapred streaming -input '/i*' -output /out -cacheFile /in")
    assert (sh.root / "out/_SUCCESS").exists()
    assert not (work / "oops").exists()


def test_a_real_hadoop_is_never_replaced(work):
    real = work.sh("bin/mapred", "echo real")
    assert "is not a shim" in work.run("shims bin", status=1).stderr
    assert "is not a shim" in work.run("shims .", status=1).stderr
    assert list(work.path.rglob("*")) == [real.parent, real]
    assert "echo real" in real.read_text()


def test_an_existing_folder_keeps_its_files_and_its_data(work):
    work.write("bin/mine", "x")
    work.run("shims bin -root data")
    subprocess.run([work / "bin/hadoop", "fs", "-touchz", "/a"], check=True)
    work.run("shims bin -root data")
    assert (work / "data/a").exists()
    assert (work / "bin/mine").exists()
    assert not (work / "bin").is_symlink()


@pytest.mark.parametrize("root", [".", "new", "new.home", "new/bin", "new/share"])
def test_the_root_may_not_hold_the_commands(work, root):
    assert "holds the commands" in work.run(f"shims new -root {root}", status=1).stderr
    assert not list(work.path.iterdir())


def test_help_and_mistakes(sh, work):
    assert b"-root FOLDER" in work.run("shims -help").stdout
    assert "name a folder" in work.run("shims", status=1).stderr
    assert sh("hadoop version").stdout.startswith("Hadoop 3.4.1\n")
    assert "`hdfs namenode` is not supported" in sh("hdfs namenode", status=1).stderr


@pytest.mark.parametrize("words", ["version", "fs -ls /", "fs -text /a", "fs -cp /a /b"])
def test_quick_commands_import_nothing_heavy(sh, words):
    sh.write("a", "x")
    shim = [sys.executable, "-X", "importtime", "-m", "streaming.cli.shims", sh.folder]
    command = [*shim, sh.root.resolve(), "hadoop", *words.split()]
    imports = subprocess.run(command, capture_output=True, text=True, check=True).stderr
    loaded = set(re.findall(r"\| +(\w+)", imports))
    assert "streaming" in loaded
    assert not loaded & {"trio", "numpy", "pyarrow", "rich"}


def test_the_commands_in_the_manual(sh):
    page = (ROOT / "docs/migrating.md").read_text()
    sh.env["PATH"] = sh.env["PATH"].partition(":")[2]
    done = sh("".join(re.findall(r"```sh\n(.*?)```", page, re.DOTALL)))
    assert done.stdout.endswith(re.search(r"```text\n(.*?)```", page, re.DOTALL)[1])
