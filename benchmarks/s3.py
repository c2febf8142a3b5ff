"""python -m benchmarks.s3: a sort from and to an S3 server on loopback, beside the same on disk."""

import tempfile
from pathlib import Path

from benchmarks.bench import ROOT, STREAMING, open_bench
from benchmarks.features import SORT
from benchmarks.measure import summarise
from benchmarks.sweep import BIG, SMALL, command
from benchmarks.table import print_head, print_row
from tests.s3server import serving

ROUNDS = 3


def main() -> None:
    with (
        tempfile.TemporaryDirectory() as folder,
        serving(Path(folder)) as s3,
        open_bench(ROOT / "benchmarks/data", 1) as bench,
    ):
        print_head("S3", "Records", "On disk s", "On S3 s", "Our CPU s on disk", "On S3")
        for records in (SMALL, BIG):
            source, uri = bench.input("pairs", records), s3.folder()
            s3.put(f"{uri}/in", source.read_bytes())
            remote = f"{STREAMING} {SORT} -input {uri}/in -output {uri}/out -overwrite"
            rounds = [
                [bench.run(c, source) for c in (command(SORT), remote)] for _ in range(ROUNDS)
            ]
            disk, store = map(summarise, zip(*rounds, strict=True))
            times = disk.wall, store.wall, disk.own_cpu, store.own_cpu
            print_row(f"{records:,}", *(f"{seconds:.2f}" for seconds in times))


if __name__ == "__main__":
    main()
