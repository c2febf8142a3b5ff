import os
import subprocess
import sys
import threading
from pathlib import Path

import pytest

from streaming.formats.listing import list_inputs
from streaming.job.errors import JobRefused
from streaming.job.settings import InputFormat, InputSettings

TREE = ["in/a1", "in/B", "in/_SUCCESS", "in/.x", "d/top", "d/s/low", "d/s/_skip/x", "_h/a:[1]"]


@pytest.fixture
def cwd(tmp_path):
    folder = tmp_path / "[not] a {pattern}"
    for name in TREE:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(name)
    return folder


def listed(cwd, *paths, **settings):
    return list_inputs(InputSettings(paths, **settings), cwd, cwd.parent)


@pytest.mark.parametrize(
    ("paths", "settings", "names"),
    [
        (["in/"], {}, ["in/B", "in/a1"]),
        (["in/*,in/a1", "d/top"], {}, ["d/top", "in/B", "in/a1", "in/a1"]),
        (["{in/a?,in/*1,d/s/low,none}"], {}, ["d/s/low", "in/a1"]),
        (["*/s"], {}, ["d/s/low"]),
        (["_h/*", r"_h/a:\[1]"], {}, ["_h/a:[1]"] * 2),
        (["d"], {"recursive": True}, ["d/s/low", "d/top"]),
        (["d"], {"ignore_subdirectories": True}, ["d/top"]),
        (["."], {"ignore_subdirectories": True}, []),
    ],
)
def test_names_in_input_order(cwd, paths, settings, names):
    files = listed(cwd, *paths, **settings)
    assert [(f.name, f.location, f.size) for f in files] == [
        (n, f"{cwd}/{n}", len(n)) for n in names
    ]


@pytest.mark.parametrize(
    ("path", "complaint"),
    [
        ("in,d/tpo", "d/tpo does not exist; did you mean top"),
        ("in/z*", "matches no files"),
        ("in/_SUCCESS", "is hidden"),
        ("_h/a:[1]", "is read as a pattern"),
        ("d", "holds the folder d/s; add -D .*recursive=true"),
    ],
)
def test_refusals(cwd, path, complaint):
    with pytest.raises(JobRefused, match=complaint):
        listed(cwd, path)


@pytest.mark.parametrize(
    ("target", "complaint"),
    [("..", "links back"), ("link", "leads nowhere"), ("x", "leads nowhere")],
)
def test_bad_links_are_refused(cwd, target, complaint):
    (cwd / "d/s/link").symlink_to(target)
    with pytest.raises(JobRefused, match=complaint):
        listed(cwd, "d", recursive=True)


@pytest.mark.skipif(os.geteuid() == 0, reason="root may read anything")
def test_an_unreadable_file_is_refused(cwd):
    (cwd / "in/B").chmod(0)
    with pytest.raises(JobRefused, match="in/B: Permission denied"):
        listed(cwd, "in")


def test_a_map_file_stands_for_its_data(cwd):
    (cwd / "maps/part-0").mkdir(parents=True)
    for name in ("data", "index"):
        (cwd / "maps/part-0" / name).touch()
    files = listed(cwd, "maps", "maps/*", format=InputFormat.SEQUENCE)
    assert [file.name for file in files] == ["maps/part-0/data"] * 2


def test_a_named_pipe_is_copied_once(cwd):
    os.mkfifo(cwd / "in/pipe.gz")
    with pytest.raises(JobRefused, match="not a regular file"):
        listed(cwd, "in")
    threading.Thread(target=(cwd / "in/pipe.gz").write_bytes, args=[b"once"], daemon=True).start()
    first, second = listed(cwd, "in/pipe.gz", "in/pipe.gz")
    assert first == second
    assert first.location.endswith(".gz")
    assert Path(first.location).read_bytes() == b"once"


@pytest.mark.parametrize("path", ["-", "/dev/stdin"])
def test_standard_input_is_copied(tmp_path, path):
    code = (
        "from streaming.formats.listing import *;"
        f"print(list_inputs(InputSettings(({path!r},)), Path.cwd(), Path.cwd())[0].location)"
    )
    copy = subprocess.check_output([sys.executable, "-c", code], input=b"piped\n", cwd=tmp_path)
    assert Path(copy.decode().strip()).read_bytes() == b"piped\n"
