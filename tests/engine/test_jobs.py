"""Whole jobs through real processes."""

import gzip
import io
import itertools
import os
import sys
import tarfile
import tempfile
import zipfile
from collections import Counter
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import streaming
from streaming.job.classes import CODECS
from streaming.shuffle.blocks import Shape
from tests.jobs import SUM, WORDS
from tests.shuffle import model, strategies

JOB = "-input in -output out "
COUNT = f"-mapper {WORDS} -reducer {SUM} "
few = settings(max_examples=settings().max_examples // 5)


def parts_of(files, **options):
    resources = {name: options.pop(name) for name in ("workers", "memory")}
    with tempfile.TemporaryDirectory() as folder:
        for number, data in enumerate(files):
            Path(folder, f"in{number}").write_bytes(data)
        job = streaming.Job(input="in*", output="out", directory=folder, **options)
        return [part.read_bytes() for part in streaming.run(job, **resources).parts]


@few
@given(st.lists(strategies.lines(), min_size=1, max_size=3), st.integers(1, 4), st.data())
def test_cat_to_cat_is_hadoops_shuffle_whatever_the_resources(files, reducers, data):
    files = [[b"first", *lines] for lines in files]  # so that none starts like a byte order mark
    got = parts_of(
        [b"".join(line + b"\n" for line in lines) for lines in files],
        mapper="cat",
        reducer=data.draw(st.sampled_from(["cat", None])),
        combiner=data.draw(st.sampled_from(["cat", None])),
        reducers=reducers,
        properties={"mapreduce.job.maps": data.draw(st.integers(1, 4))},
        workers=data.draw(st.integers(1, 4)),
        memory=data.draw(st.sampled_from(["16K", "1G"])),
    )
    pairs = [model.cut(line, b"\t", 1) for line in itertools.chain(*files)]
    wanted = model.shuffle(pairs, Shape(reducers))
    assert got == [b"".join(b"%s\t%s\n" % pair for pair in part) for part in wanted]


@few
@given(strategies.with_repeats(st.text("ab1é", min_size=1, max_size=3)), st.integers(1, 3))
def test_a_lawful_combiner_changes_nothing(words, reducers):
    text = "\n".join(words).encode()
    job = {"mapper": WORDS, "reducer": SUM, "reducers": reducers, "workers": 2, "memory": "16K"}
    plain = parts_of([text, text], **job)
    assert parts_of([text, text], combiner=SUM, **job) == plain
    wanted = [f"{word}\t{2 * count}" for word, count in Counter(words).items()]
    assert sorted(b"".join(plain).decode().splitlines()) == sorted(wanted)


def test_a_combiner_that_reorders_and_renames_its_keys(work):
    work.write("in", "a B c b A a C\n")
    work.run(JOB + COUNT + "-combiner 'tac | tr A-Z a-z' -numReduceTasks 3")
    assert sorted(work.output().splitlines()) == [b"a\t3", b"b\t2", b"c\t2"]


@pytest.mark.parametrize(
    "saved", [b"a b\r\nb\r\n", b"\xef\xbb\xbfa b\nb\n", b"a b\nb", b"\na b\n\n\nb\n\n", b"a b\rb\r"]
)
def test_text_as_people_save_it(work, saved):
    work.write("in", saved)
    work.run(JOB + COUNT)
    assert work.output() == b"a\t1\nb\t2\n"


def test_latin_1_passes_through_and_utf_16_is_named(work):
    work.write("in", "café café\n".encode("utf-16"))
    assert "UTF-16" in work.run(JOB + COUNT, status=1).stderr
    work.write("in", "café café\n".encode("latin-1"))
    work.run(JOB + COUNT)
    assert work.output() == b"caf\xe9\t2\n"


def test_group_by_and_sort_by(work):
    work.write("in", "".join(f"{k}\t{n}\tv\n" for n in (9, 10, -1, 2.5) for k in "bac"))
    work.run(JOB + "-mapper cat -reducer cat -groupBy 1 -sortBy 2nr -numReduceTasks 2")
    wanted = "".join(f"{k}\t{n}\tv\n" for k in "bac" for n in (10, 9, 2.5, -1))
    assert work.output().decode() == wanted


@pytest.mark.parametrize("reducer", ["-reducer cat", "-reducer NONE", "", "-combiner cat"])
def test_verbatim_adds_no_tab_and_drops_none(work, reducer):
    work.write("in", "a\nb\t\nc\td\n")
    work.run(JOB + f"-mapper cat -verbatim {reducer}")
    assert work.output() == b"a\nb\t\nc\td\n"


def test_in_a_shell_pipeline(work):
    done = work.run("-input - -output - -numReduceTasks 2 -quiet " + COUNT, stdin=b"b a\nb\n")
    assert (done.stdout, done.stderr) == (b"a\t1\nb\t2\n", "")
    assert work.litter() == []


def test_a_reader_that_stops_early_is_no_error_message(work):
    work.write("in", "line\n" * 100_000)
    with work.start("-input in -output - -mapper cat -quiet") as process:
        process.stdout.close()
        assert process.stderr.read() == b""
    assert work.litter() == []


def test_one_compressed_file_feeds_many_mappers(work):
    work.write("in/a.gz", gzip.compress(b"".join(b"%d\n" % n for n in range(50_000))))
    work.run(JOB + "-mapper 'wc -l' -D mapreduce.job.maps=4")
    counts = [int(line) for line in work.output().split()]
    assert (len(counts), sum(counts)) == (4, 50_000)


@pytest.mark.parametrize("codec", CODECS)
def test_compressed_spills(work, codec):
    lines = [b"%05d\tvalue\n" % (n * 7919 % 5000) for n in range(5000)]
    work.write("in", b"".join(lines))
    spills = f"-D mapreduce.map.output.compress=true -D mapreduce.map.output.compress.codec={codec}"
    done = work.run(JOB + f"-mapper cat -reducer cat -memory 16K {spills}")
    assert work.output() == b"".join(sorted(lines))
    assert done.counters["Map-Reduce Framework"]["Spilled bytes"] > 0


@pytest.mark.parametrize("delay", ["", "tac | tac | "])
def test_an_executable_partitioner(work, delay):
    work.write("in", "".join(f"k{n % 7}\t{n}\n" for n in range(30_000)))
    work.sh("p.sh", delay + "awk -v n=$1 '{ print $2 % n }'")
    work.run(JOB + "-mapper cat -reducer cat -partitioner ./p.sh -numReduceTasks 3 -memory 1M")
    for part in range(3):
        rows = sorted((f"k{n % 7}", n) for n in range(part, 30_000, 3))
        assert (work / f"out/part-0000{part}").read_text() == "".join(
            f"{k}\t{n}\n" for k, n in rows
        )


@pytest.mark.parametrize(
    ("answers", "words"),
    [
        ("0 2", r"answered '2' for the line 'b\t2'"),
        ("x 0", r"answered 'x' for the line 'a\t1'"),
        ("1", r"printed 1 answers, and none for the line 'b\t2'"),
        ("0 1 0", "more answers than the 2 lines"),
    ],
)
def test_a_wrong_partitioner_is_shown_its_line(work, answers, words):
    work.write("in", "a\t1\nb\t2\n")
    work.sh("p.sh", f"printf '%s\\n' {answers}")
    stderr = work.run(JOB + "-mapper cat -partitioner ./p.sh -numReduceTasks 2", status=1).stderr
    assert "partitioner `./p.sh`" in stderr
    assert words in stderr


def test_with_shipped_files_tasks_work_apart_and_the_users_files_stay_as_they_were(work):
    work.write("in", "x\n")
    work.write("data/table", "shipped\n")
    work.write("local.txt", "named\n")
    work.write("../above.txt", "above\n")
    work.write("bin/m.sh", 'cat table "$@"; touch litter')
    work.run(JOB + "-mapper 'bin/m.sh local.txt ../above.txt' -file data/table -reducer NONE")
    assert work.output() == b"shipped\t\nnamed\t\nabove\t\n"
    assert sorted(os.listdir(work.path)) == ["bin", "data", "in", "local.txt", "out"]
    assert not os.access(work / "bin/m.sh", os.X_OK)


def test_an_archive_cannot_unpack_outside_its_folder(work):
    work.write("in", "x\n")
    with zipfile.ZipFile(work / "a.zip", "w") as archive:
        archive.writestr("../../escaped", "x")
    with tarfile.open(work / "a.tar", "w") as archive:
        archive.addfile(tarfile.TarInfo("../../escaped"), io.BytesIO())
    with tarfile.open(work / "link.tar", "w") as archive:
        (link := tarfile.TarInfo("link")).type, link.linkname = tarfile.SYMTYPE, str(work.path)
        archive.addfile(link)
    for name in ("a.zip", "a.tar", "link.tar"):
        assert "outside its folder" in work.run(JOB + f"-archives {name}", status=1).stderr
    work.write("bad.tgz", "not an archive")
    assert "bad.tgz cannot be unpacked" in work.run(JOB + "-archives bad.tgz", status=1).stderr
    assert work.litter() == []


def test_our_own_settings_do_not_reach_programs(work):
    work.write("in", "x\n")
    work.env = {
        k: v for k, v in work.env.items() if not k.startswith(("OPENBLAS", "NPY_", "NUMPY_"))
    }
    work.env["PYTHONUNBUFFERED"] = "1"
    work.run(JOB + "-mapper env -cmdenv 'A=one two B=3' -cmdenv TMPDIR=/mine -verbatim")
    seen = work.output().decode().splitlines()
    assert {"A=one two B=3", "TMPDIR=/mine", "mapreduce_job_maps=1"} <= set(seen)
    ours = ("PYTHONUNBUFFERED", "OPENBLAS", "NPY_", "NUMPY_", "MIMALLOC", "ARROW_", "B=")
    assert [line for line in seen if line.startswith(ours)] == []


def test_dumptb_and_loadtb(work):
    work.write("in", "one\ntwo\n")
    typed = work.run("dumptb in").stdout
    assert typed == b"".join(
        b"\4%s\7\0\0\0\3%s" % (n.to_bytes(8), w) for n, w in [(0, b"one"), (4, b"two")]
    )
    work.run("loadtb stored", stdin=typed)
    assert work.run("dumptb stored").stdout == typed


def test_a_script_that_was_not_shipped_finds_a_module_that_was(work):
    work.write("in", "x\n")
    work.write("lib/shipped_module.py", "WORD = 'found'\n")
    work.write("../above.txt", "above\n")
    work.write("m.py", f"#!{sys.executable}\nimport shipped_module\nprint(shipped_module.WORD)\n")
    work.run(
        JOB + "-mapper ./m.py -files lib/shipped_module.py -reducer \"sh -c 'cat - ../above.txt'\""
    )
    assert work.output() == b"found\t\nabove\t\n"


def test_a_tar_keeps_its_links_and_run_bits(work):
    work.write("in", "x\n")
    work.sh("kit/bin/real", "echo ran")
    (work / "kit/soft").symlink_to("bin/real")
    os.link(work / "kit/bin/real", work / "kit/hard")
    with tarfile.open(work / "kit.tgz", "w:gz") as archive:
        archive.add(work / "kit", ".")
    work.run(JOB + "-archives kit.tgz#k -mapper \"sh -c 'k/soft; k/hard'\"")
    assert work.output() == b"ran\t\nran\t\n"
