"""`python -m benchmarks.cluster`: what a cluster costs, against the local engine on the same cores.

Word count runs on a head and two worker nodes on loopback, which share this machine's cores.
"""

import argparse
import filecmp
import os
import re
import shlex
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path
from statistics import median

from benchmarks.loopback import Loopback, loopback_cluster
from benchmarks.measure import BenchmarkError, measure
from benchmarks.table import print_head, print_row

ROOT = Path(__file__).parent.parent
NODES = 2
SHAPES = ((200, 50), (4, 2))  # maps and reducers
PROGRAMS = {"words": "mappers/words.c", "sum": "reducers/sum.c"}


def prepare(folder: Path, size: int) -> None:
    write = [sys.executable, "-m", "benchmarks.inputs", "english", str(size), folder / "text"]
    subprocess.run(write, cwd=ROOT, check=True)
    for name, source in PROGRAMS.items():
        subprocess.run(["cc", "-O2", "-o", folder / name, ROOT / source], check=True)


def compare(
    folder: Path, cluster: Loopback, workers: int, maps: int, reducers: int, runs: int
) -> list[str]:
    split = -(-(folder / "text").stat().st_size // maps)
    job = (
        f"{shlex.quote(sys.executable)} -m streaming -input text -mapper ./words -reducer ./sum "
        f"-workers {workers} -numReduceTasks {reducers} "
        f"-D mapreduce.input.fileinputformat.split.minsize={split} "
        f"-D mapreduce.input.fileinputformat.split.maxsize={split}"
    )

    def seconds(output: str, options: str = "") -> float:
        shutil.rmtree(folder / output, ignore_errors=True)
        environment = os.environ | cluster.environment
        return measure(f"{job} -output {output} {options}", folder, environment).wall

    pairs = [
        (seconds("here"), seconds("there", f"-cluster {cluster.address}")) for _ in range(runs)
    ]
    local, remote = map(median, zip(*pairs, strict=True))
    names = sorted({*os.listdir(folder / "here"), *os.listdir(folder / "there")})
    if filecmp.cmpfiles(folder / "here", folder / "there", names, shallow=False)[0] != names:
        raise BenchmarkError("the cluster's output differs from the local engine's")
    fetches = re.findall(r"Fetches=(\d+)", (folder / "log").read_text()) or ["0"]
    shape = f"{maps} maps, {reducers} reducers"
    return [shape, f"{local:.2f}", f"{remote:.2f}", f"{remote / local:.2f}", fetches[0]]


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.cluster", description=__doc__)
    parser.add_argument("--megabytes", type=int, default=160, help="of English text")
    parser.add_argument("--runs", type=int, default=3, help="the median is shown")
    options = parser.parse_args()
    cores = max(1, len(os.sched_getaffinity(0)) // NODES)
    for name in ("PYTHONUNBUFFERED", "PYTHONDONTWRITEBYTECODE"):
        os.environ.pop(name, None)
    with tempfile.TemporaryDirectory() as temporary, loopback_cluster() as cluster:
        prepare(folder := Path(temporary), options.megabytes * 10**6)
        for _ in range(NODES):
            cluster.add_node(cores)
        title = f"Word count of {options.megabytes} MB on {NODES * cores} cores"
        print_head(title, "Job", "Local s", "Cluster s", "Ratio", "Fetches")
        for shape in SHAPES:
            print_row(*compare(folder, cluster, NODES * cores, *shape, options.runs))


if __name__ == "__main__":
    try:
        main()
    except (BenchmarkError, subprocess.CalledProcessError) as error:
        sys.exit(str(error))
