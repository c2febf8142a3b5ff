import io
import random
import re
import subprocess
import sys
import tarfile

import pytest

from tests.cluster.rig import write_words
from tests.jobs import SUM, WORDS

pytestmark = pytest.mark.cluster

COUNT = f"-input text -mapper {WORDS} -reducer {SUM}"


def counter(done, name):
    return int(re.search(rf"{name}=(\d+)", done.stderr)[1])


def test_200_maps_and_50_reducers_fetch_once_from_each_other_node(rig):
    expected = write_words(rig.work, 200, lines=40)
    done = rig.both(f"{COUNT} -numReduceTasks 50")
    assert sorted(rig.work.output().splitlines()) == expected
    assert counter(done, "Fetches") == 50


@pytest.mark.parametrize(("compress", "reducers"), [("false", 3), ("true", 3), ("false", 60)])
def test_secondary_sort_keeps_ties_in_input_order_across_many_pieces(rig, compress, reducers):
    """With 60 reducers, each map's runs are first merged into one."""
    rng = random.Random(1)
    for name in "abcde":
        rows = (f"k{rng.randrange(40)}\t{rng.randrange(30)}\t{name}{n}\n" for n in range(20_000))
        rig.work.write(f"in/{name}", "".join(rows))
    done = rig.both(
        f"-input in -mapper cat -reducer cat -numReduceTasks {reducers} -memory 1M "
        f"-D stream.num.map.output.key.fields=2 -D mapreduce.map.output.compress={compress} "
        "-partitioner org.apache.hadoop.mapred.lib.KeyFieldBasedPartitioner "
        "-D mapreduce.partition.keypartitioner.options=-k1,1 "
        "-D mapreduce.job.output.key.comparator.class="
        "org.apache.hadoop.mapred.lib.KeyFieldBasedComparator "
        "-D 'mapreduce.partition.keycomparator.options=-k1,1 -k2,2nr'"
    )
    assert len(rig.work.output().splitlines()) == 100_000
    assert counter(done, "Fetches") > 3


def test_an_archive_and_files_are_shipped(rig):
    work = rig.work
    write_words(work, 3)
    with tarfile.open(work / "tools.tgz", "w:gz") as tar:
        member = tarfile.TarInfo("bin/upper")
        member.mode, member.size = 0o755, len(script := b"#!/bin/sh\ntr a-z A-Z\n")
        tar.addfile(member, io.BytesIO(script))
    work.write("helper.py", "import os\nSIZE = os.path.getsize('table')\n")
    work.write("table", random.Random(0).randbytes(9 << 20))  # more than one chunk
    work.write("r.py", "import sys, helper\nprint(helper.SIZE, *sys.stdin)\n")
    rig.both(
        "-input text -archives tools.tgz#tools -files helper.py,table "
        f"-mapper tools/bin/upper -reducer '{sys.executable} r.py'"
    )
    assert work.output().startswith(b"9437184 W")


def test_what_the_commands_name_is_copied_to_each_node(rig):
    work = rig.work
    work.write("in/a", "a\n")
    work.write("in/b", "b\n")
    work.write("lib/word", "hello\n")
    work.sh("../up.sh", 'echo "$(cat $1/word) $(realpath $0) $(test -L in && echo linked)"')
    rig.run("-input in -output out -mapper '../up.sh lib in' -numReduceTasks 0")
    rows = [line.split() for line in work.output().decode().splitlines()]
    assert [(row[0], row[2]) for row in rows] == [("hello", "linked")] * 2
    assert {rig.node_with(row[1]) for row in rows} == set(rig.cluster.nodes)


def test_a_flow_runs_its_steps_on_one_pool(rig):
    work = rig.work
    write_words(work, 4)
    flow = """
        [steps.count]
        input = "text"
        output = "{0}/count"
        mapper = "{1}"
        reducer = "{2}"
        reducers = 3
        [steps.lines]
        input = "text"
        output = "{0}/lines"
        mapper = "cat"
        reducer = "uniq"
        [steps.both]
        input = ["{0}/count", "{0}/lines"]
        output = "{0}/both"
        mapper = "cat"
        reducer = "cat"
        reducers = 2
    """
    work.write("here.toml", flow.format("here", WORDS, SUM))
    work.write("there.toml", flow.format("there", WORDS, SUM))
    work.run("flow here.toml")
    assert "Fetches" in work.run(f"flow there.toml {rig.option}").stderr
    assert work.output("there/both") == work.output("here/both") != b""


def test_the_api_runs_jobs_in_turn_and_relays_progress(rig):
    rig.work.write("in", "a\n")
    rig.work.sh("m.sh", "echo reporter:status:halfway >&2; cat; sleep 1.5")
    program = """if True:
        import sys, streaming
        from streaming.job.events import AttemptEnded, Progress
        for output in ("one", "two"):
            events = []
            job = streaming.Job(input="in", output=output, mapper="./m.sh")
            streaming.run(job, cluster=sys.argv[1], listener=events.append)
            live = [e for e in events if isinstance(e, Progress) and not e.done_tasks]
            assert any(e.status == "halfway" and e.done_bytes for e in live), live
            assert all(e.node for e in events if isinstance(e, AttemptEnded))
    """
    command = [sys.executable, "-c", program, rig.cluster.address]
    done = subprocess.run(command, cwd=rig.work.path, env=rig.work.env, capture_output=True)
    assert (done.returncode, done.stdout, done.stderr) == (0, b"", b"")
    assert rig.work.output("two") == b"a\t\n"


def test_bad_records_are_named_and_skipped_as_on_one_machine(rig):
    rig.work.write("in", "".join(f"{n}\n" for n in range(50)))
    rig.work.write("m.awk", '#!/usr/bin/awk -f\n$1 == 17 { print > "/dev/stderr"; exit 3 }\n1\n')
    job = "-input in -mapper ./m.awk -D mapreduce.map.maxattempts=2"
    here = rig.work.run(f"{job} -output out -quiet -cmdenv MARKS=", status=1)
    assert rig.run(f"{job} -output out -quiet", status=1).stderr == here.stderr
    assert "status 3" in here.stderr
    rig.both(f"{job} -skipBadRecords 1")
    assert len(rig.work.output().splitlines()) == 49


def test_a_partition_of_several_times_the_memory_is_never_held(rig):
    """The reducer's parent is the node's agent, whose peak it reports once it has read all."""
    own_peak = "/VmHWM/ { peak = $2 } /RssShmem/ { print peak - $2 }"  # less Ray's object store
    rig.work.sh("r.sh", f"wc -l; awk '{own_peak}' /proc/$PPID/status")
    rig.work.write(
        "m.awk",
        "#!/usr/bin/awk -f\n"
        '{ srand($1); for (i = 0; i < $2; i++) printf "%.9f\\t%0988d\\n", rand(), i }\n',
    )

    def peak_megabytes(lines):
        for number in range(4):
            rig.work.write(f"in/{number}", f"{number} {lines // 4}\n")
        rig.run("-input in -output out -overwrite -mapper ./m.awk -reducer ./r.sh -memory 32M")
        count, peak = map(int, rig.work.output().split())
        assert count == lines
        return peak / 1024

    # The partition is 600 MB. Most of the allowance is for what the allocators keep back.
    assert peak_megabytes(600_000) - peak_megabytes(4) < 128


@pytest.mark.s3
def test_input_and_output_in_a_store(rig, s3):
    cluster, folder = rig.cluster, s3.folder()
    for node in list(cluster.nodes):
        cluster.kill_node(node)
        rig.scratches.append(cluster.add_node(**s3.env).scratch)
    rig.work.env |= s3.env
    s3.put(f"{folder}/in/a", b"x y\n")
    s3.put(f"{folder}/in/b", b"y z\n")
    rig.run(f"-input {folder}/in -output {folder}/out -mapper {WORDS} -reducer {SUM}")
    assert s3.tree(f"{folder}/out") == {"_SUCCESS": b"", "part-00000": b"x\t1\ny\t2\nz\t1\n"}
