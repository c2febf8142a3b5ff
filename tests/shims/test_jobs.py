import re
import zipfile

import pytest

from tests.jobs import is_alive, wait_until
from tests.pipes.test_pipes_jobs import binary  # noqa: F401

STREAM = "mapred streaming -mapper cat"


def test_an_old_script(sh, work):
    work.write("data.txt", "b.2\na.1\nb.1\n")
    work.write("names", "shipped\n")
    with zipfile.ZipFile(work / "lib.zip", "w") as archive:
        archive.writestr("inner", "unpacked\n")
    (work / "map.sh").write_text("#!/bin/sh\ncat - n lib/inner; hadoop fs -cat side/names\n")
    done = sh(f"""
        PATH=${{PATH#*:}} HADOOP='{sh.folder}/bin/hadoop'
        $HADOOP fs -rm -r /output || true
        $HADOOP fs -mkdir -p input side
        $HADOOP fs -put data.txt input/
        $HADOOP fs -copyFromLocal names lib.zip side
        $HADOOP jar /usr/lib/hadoop/hadoop-streaming.jar -input 'input/*.txt' -output /output \\
            -mapper map.sh -file map.sh -reducer uniq -jobconf mapred.reduce.tasks=1 \\
            -cacheFile 'side/names#n' -cacheArchive 'hdfs://nn:9000/user/ann/side/lib.zip#lib'
        $HADOOP fs -cat '/output/part-*'
        $HADOOP fs -getmerge /output merged
    """)
    assert done.stdout == (work / "merged").read_text()
    assert done.stdout.split() == ["a.1", "b.1", "b.2", "shipped", "unpacked"]
    for shape in (
        r"Running job: job_\d+_0001",
        " map 100% reduce 100%",
        r"Counters: \d+\n\tMap-Reduce Framework",
        "Output directory: hdfs:///output",
    ):
        assert re.search(rf"^[-\d]+ [:,\d]+ INFO \S+: {shape}$", done.stderr, re.MULTILINE)


def test_properties_are_hdfs_paths_and_file_is_the_real_disk(sh, work):
    sh.write("in", "a\n")
    sh.write("side", "b\n")
    sh("""hadoop streaming -D d=/ -D 'mapred.input.dir=${d}in' -D mapred.output.dir=out \\
          -D mapred.cache.files=/side -mapper 'cat - side'""")
    sh(f"{STREAM} -input out,file://$PWD/../shims/root/in -output file://$PWD/real")
    assert work.output("real").split() == [b"a", b"a", b"b"]


@pytest.mark.parametrize(
    "words",
    [
        "-input /link -output /o",
        "-input /folder -output /o",
        "-input '/in,/{..,x}/*' -output /o",
        "-D mapred.input.dir=/link -output /o",
        "-input /in -output /link/o",
        "-input /in -output /../o",
        "-input /in -D up=.. -D 'mapred.output.dir=/${up}/o'",
        "-input /in -output /o -cacheFile /link/secret",
        "-input /in -output /o -cacheArchive /folder",
        "-input /in -output /o -files hdfs:///../hadoop",
        "-input /in -output /o -archives hdfs:///link",
        "-input /in -output /o -D mapred.cache.files=/link/secret",
        "-input /in -output /o -D hadoop.pipes.executable=/link/secret",
        "-input /in -output /o -partitioner TotalOrderPartitioner "
        "-D total.order.partitioner.path=/link/secret",
    ],
)
def test_no_path_of_a_job_leads_out(sh, work, words):
    secret = work.write("outside/secret", "secret\n")
    sh.write("in", "a\n")
    (sh.root / "link").symlink_to(secret.parent)
    (sh.root / "folder").mkdir()
    (sh.root / "folder/part").symlink_to(secret)
    assert re.search("leads (out of HDFS|above the root)", sh(f"{STREAM} {words}", 1).stderr)


def test_exit_statuses(sh, work):
    sh.write("in", "a\n")
    real = work.write("real", "a\n")
    for words, status, cause in [
        (f"-input {real} -output /o", 5, "Input path does not exist"),
        ("-input /in -output /in", 5, "already exists"),
        ("-input /in -output / -overwrite", 5, "is the root of HDFS"),
        ("-input /in -ouput /o", 1, "did you mean -output"),
    ]:
        stderr = sh(f"{STREAM} {words}", status).stderr
        assert cause in stderr
        assert stderr.endswith("\nStreaming Command Failed!\n")


def test_a_jar_with_its_own_main_class_is_refused(sh, work):
    with zipfile.ZipFile(work / "wc.jar", "w") as jar:
        jar.writestr("META-INF/MANIFEST.MF", "Main-Class: org.example.Word\r\n Count\r\n")
    assert "class org.example.WordCount," in sh("hadoop jar wc.jar -input a -output b", 1).stderr
    assert "main class wordcount," in sh("hadoop jar examples.jar wordcount a b", 1).stderr


def test_kill_stops_that_job_alone(sh, work):
    sh.write("in", "a\n")
    work.sh("wait.sh", "echo $$ > $1.new; mv $1.new $1; until [ -e go ]; do sleep 0.05; done; cat")

    def start(name):
        return sh.start(
            f"exec mapred streaming -input /in -output /{name} -mapper './wait.sh {name}'"
        )

    with start("one") as one, start("two") as two:
        try:
            job_id = next(line for line in one.stderr if "Running job" in line).split()[-1]
            wait_until(lambda: (work / "one").exists() and (work / "two").exists())
            assert f"{job_id}\tRUNNING" in sh("mapred job -list").stdout
            assert sh(f"mapred job -kill {job_id}").stdout == f"Killed job {job_id}\n"
            assert one.wait(30) != 0
            wait_until(lambda: not is_alive(int((work / "one").read_text())))
            assert "Could not find job" in sh(f"hadoop job -kill {job_id}", 1).stderr
        finally:
            (work / "go").touch()
        assert two.wait(60) == 0
    assert sorted(path.name for path in sh.root.iterdir()) == ["in", "two"]
    assert sh("mapred job -list").stdout == "Total jobs:0\n"
    assert not work.litter()


def test_pipes_takes_its_program_from_hdfs(sh, binary):  # noqa: F811
    sh.write("in", "b a b\n")
    sh.write("user/ann/bin/wordcount", binary.read_bytes())
    sh.env["CHILD_NAP_MS"] = "20"
    done = sh("hadoop pipes -input /in -output /o -program bin/wordcount; hdfs dfs -cat '/o/p*'")
    assert done.stdout == "a\t1\nb\t2\n"
    refused = sh("mapred pipes -input /in -output /p -program /../hadoop", status=1)
    assert "leads above the root" in refused.stderr
    assert "-program" in sh("mapred pipes -help").stdout
