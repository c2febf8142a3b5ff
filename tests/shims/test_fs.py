import bz2
import gzip
import re

import pytest

from streaming.cli.shims.fs import run_fs


@pytest.fixture
def fs(work, monkeypatch, capfd):
    """`hadoop fs` in this process, with the root `hdfs` and a file outside it."""
    monkeypatch.chdir(work.path)
    monkeypatch.setenv("HADOOP_USER_NAME", "ann")
    for name, text in {"d/a": "1\n", "d/_b": "22", "d/.a.crc": "!", "d/s/c": "333"}.items():
        work.write(f"hdfs/{name}", text)
    work.write("outside/secret", "secret")

    def run(words, status=0):
        got = run_fs(str((work / "hdfs").resolve()), words.split())
        printed = capfd.readouterr()
        assert got == status, printed.err
        return printed.err if status else printed.out

    return run


def test_ls(fs):
    found, *rows = fs("-ls hdfs://host:8020/d").splitlines()
    assert found == "Found 3 items"
    row = r"-rw-r--r--   1 \S+ \S+ +2 \d{4}-\d\d-\d\d \d\d:\d\d hdfs://host:8020/d/_b"
    assert re.fullmatch(row, rows[0])
    assert re.match(r"d\S{9}   - ", rows[2])
    assert fs("-ls -C -R /d") == "/d/_b\n/d/a\n/d/s\n/d/s/c\n"
    assert "Found" not in fs("-ls -R /d") + fs("-ls /d/{a,_b}")


@pytest.mark.parametrize(
    ("words", "printed"),
    [
        ("-cat /d/{a,_?} hdfs:/d/s/../a", "221\n1\n"),
        ("-D a=b -head /d/a", "1\n"),
        ("-tail /d/s/c", "333"),
        ("-du /d", "2  2  /d/_b\n2  2  /d/a\n3  3  /d/s\n"),
        ("-du -s /d", "7  7  /d\n"),
        ("-count /d", f"{2:12} {3:12} {7:18} /d\n"),
        ("-stat %n:%b:%F /d/a", "a:2:regular file\n"),
        ("-rmr -skipTrash /d/s", "Deleted /d/s\n"),
        ("-rm -f /none", ""),
        ("-mkdir -p /d/s /x/y", ""),
        ("-chown -R a:b /d", ""),
    ],
)
def test_what_a_verb_prints(fs, words, printed):
    assert fs(words) == printed


@pytest.mark.parametrize(
    ("words", "complaint"),
    [
        ("-ls /none*", "`/none*': No such file or directory"),
        ("-stat /none", "`/none': No such file or directory"),
        ("-cat /d", "`/d': Is a directory"),
        ("-rm /d", "`/d': Is a directory"),
        ("-rmdir /d", "`/d': Directory is not empty"),
        ("-mkdir /d", "`/d': File exists"),
        ("-mkdir /x/y", "`/x/y': No such file or directory"),
        ("-put outside/secret /d/a", "`/d/a': File exists"),
        ("-put outside/secret /x/y", "`/x/y': No such file or directory"),
        ("-get /d/a outside/secret", "`outside/secret': File exists"),
        ("-mv /d/a /d/_b", "`/d/_b': File exists"),
        ("-mv /d/a /d/_b /x", "`/x': No such file or directory"),
        ("-cp /d /d/s", "`/d': `/d/s/d' is the same, or lies inside it"),
        ("-touchz /d/a", "`/d/a': Not a zero-length file"),
    ],
)
def test_hadoops_wording(fs, words, complaint):
    assert fs(words, status=1) == f"{words.split()[0][1:]}: {complaint}\n"


@pytest.mark.parametrize("words", ["", "-nope", "ls", "-cat", "-mv /d", "-rm -x /d", "-tail a b"])
def test_bad_usage(fs, words):
    assert fs(words, status=255)


def test_test_is_silent(fs):
    fs("-touchz /empty")
    for words in ("-e /d/?", "-d /d", "-f /d/a", "-s /d/a", "-z /empty"):
        assert fs(f"-test {words}") == ""
    for words in ("-e /none", "-d /d/a", "-f /d", "-s /empty", "-z /d/a"):
        assert fs(f"-test {words}", status=1) == ""


def test_a_failure_does_not_stop_the_other_operands(fs, work):
    fs("-rm /none /d/a", status=1)
    assert not (work / "hdfs/d/a").exists()


def test_copies_and_moves(fs, work):
    fs("-put outside")
    fs("-put -f outside/secret /d/a")
    fs("-appendToFile outside/secret /d/a")
    fs("-cp /d/s /t")
    fs("-mv /t outside")
    fs("-chmod -R go=,u+x outside")
    fs("-get -p outside back")
    fs("-getmerge -nl /d outside/secret")
    fs(f"-cp /d/_b file://{work.path}/real")
    fs("-moveFromLocal real /moved")
    assert (work / "hdfs/user/ann/outside/t/c").read_text() == "333"
    assert (work / "back/t/c").stat().st_mode & 0o777 == 0o700
    assert (work / "outside/secret").read_text() == "22\nsecretsecret\n"
    assert fs("-cat /moved") == "22"
    assert not (work / "real").exists()


def test_text_unpacks(fs, work):
    work.write("hdfs/z/a.gz", gzip.compress(b"a\n"))
    work.write("hdfs/z/b.bz2", bz2.compress(b"b\n"))
    work.write("in", "c\td\n")
    work.run("-input in -output hdfs/seq -mapper cat -outputformat SequenceFileOutputFormat")
    assert fs("-text /z/* /seq/part* /d/a") == "a\nb\nc\td\n1\n"
    work.write("hdfs/cut.gz", gzip.compress(b"a\n")[:-5])
    assert "not valid gzip" in fs("-text /cut.gz", status=1)


@pytest.mark.parametrize(
    "way",
    [
        "/../outside",
        "hdfs://host/d/../../outside",
        "../../../outside",
        "/{..,x}/outside",
        r"/\.\./outside",
        "/*/../../outside",
        "/link",
        "/l*",
        "{file://REAL,x}",
        "REAL",
    ],
)
def test_no_path_leads_out(fs, work, way):
    (work / "hdfs/link").symlink_to(work / "outside")
    way = way.replace("REAL", str(work / "outside"))
    secret = f"{way}/secret"
    for words in (
        *(f"{verb} {secret}" for verb in ("-cat", "-ls", "-rm -r", "-chmod 777", "-get")),
        *(
            f"{verb} {secret}"
            for verb in ("-touchz", "-put -f hdfs/d/a", "-mv /d/a", "-cp -f /d/a")
        ),
        f"-mkdir {way}/new",
        f"-getmerge {way} merged",
    ):
        fs(words, status=1)
    assert [path.read_text() for path in (work / "outside").iterdir()] == ["secret"]


def test_a_link_out_of_a_folder_is_removed_and_never_followed(fs, work):
    (work / "hdfs/d/s/link").symlink_to(work / "outside/secret")
    for words in ("-cp /d /e", "-get /d e", "-getmerge /d/s e", "-chmod -R 777 /d", "-du /d"):
        assert "leads out of HDFS" in fs(words, status=1)
    assert not (work / "e").exists()
    fs("-rm -r /d/s/link /d")
    assert (work / "outside/secret").stat().st_mode & 0o777 == 0o644


@pytest.mark.parametrize("path", ["/", "hdfs://host", "/d/..", "../..", "/."])
def test_the_root_stays(fs, work, path):
    assert "root folder cannot be removed" in fs(f"-rm -r -f {path}", status=1)
    assert (work / "hdfs/d/a").exists()


def test_file_with_one_slash_is_the_real_disk_as_tasks_are_given_it(fs, work):
    assert fs(f"-cat file:{work.path}/outside/secret") == "secret"


def test_a_local_path_through_a_link_means_what_it_does_to_the_shell(fs, work):
    work.write("outside/inner/x", "")
    work.write("secret", "another")
    (work / "link").symlink_to("outside/inner")
    fs("-moveFromLocal link/../secret /moved")
    assert (fs("-cat /moved"), (work / "secret").read_text()) == ("secret", "another")
