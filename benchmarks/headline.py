"""Run the headline jobs against their rivals, check the outputs, and print the tables."""

import shlex
import subprocess
import sys
from pathlib import Path

from benchmarks.bench import CORES, STREAMING, Bench, require
from benchmarks.measure import BenchmarkError, Usage, summarise
from benchmarks.table import USAGE_HEADINGS, print_head, print_row, usage_cells, verdict
from benchmarks.workloads import BY_KEY, SORT, WORDCOUNT, Workload, job_options, recipes

OURS = "streaming"
HADOOP = "Hadoop"

TINY_ROUNDS = 10  # for each round asked for: these runs are short, so noise weighs more
TINY_TARGET = 1.3
IMPORTS = "import trio, numpy, pyarrow.compute"

SCALING_RECORDS = (2_000_000, 20_000_000)
SCALING_MEMORY_MIB = 128
SCALING_TIME_TARGET = 13
SCALING_PEAK_TARGET_MIB = 256


def compare(bench: Bench, work: Workload, repeat: int, rivals: bool, hadoop: str | None) -> None:
    contenders = {OURS: our_command(work)}
    if rivals:
        require("parallel", *(["mawk"] if work.reducer == "aggregate" else []))
        contenders |= recipes(work)
    if hadoop:
        contenders[HADOOP] = f"{hadoop} {job_options(work)}"
    source = bench.input(work.kind, work.size)

    runs: dict[str, list[Usage]] = {name: [] for name in contenders}
    digests = {}
    for _ in range(repeat):  # in rounds, so that a noisy minute hits everyone
        for name, command in contenders.items():
            runs[name].append(bench.run(command, source))
            if name not in digests:
                digests[name] = checked_digest(bench.folder / "out", work.orders[0], name)
            if digests[name] != digests[OURS]:
                raise BenchmarkError(f"{work.title}: {name} and {OURS} gave different lines")
    results = {name: summarise(usages) for name, usages in runs.items()}

    ours = results[OURS].wall
    title = f"{work.title}: {megabytes(source)}, {work.memory_mib} MiB of memory"
    print_head(title, "Contender", *USAGE_HEADINGS, "Time over ours")
    for name, usage in results.items():
        print_row(name, *usage_cells(usage), f"{usage.wall / ours:.2f}")
    print()
    if walls := [usage.wall for name, usage in results.items() if name != OURS]:
        ratio = min(walls) / ours
        print(f"- Fastest rival over ours: **{ratio:.2f}x**;", end=" ")
        print(f"target {work.target}x or more, {verdict(ratio >= work.target)}")
    floor = floor_seconds(bench, work, source)
    goal = work.floor_target
    outcome = f"; target {goal}x or less, {verdict(ours / floor <= goal)}" if goal else ""
    print(f"- Floor: {floor:.3f} s; ours is {ours / floor:.2f}x that{outcome}")


def tiny(bench: Bench, repeat: int) -> None:
    source = bench.input("three-lines", 1)
    baseline = f"exec {shlex.quote(sys.executable)} -c '{IMPORTS}'"
    rounds = [
        [bench.run(command, source) for command in (baseline, our_command(WORDCOUNT))]
        for _ in range(repeat * TINY_ROUNDS)
    ]
    counts = b"a\t3\nbuffalo\t1\ncow\t1\nhen\t1\nis\t3\nthere\t1\nthis\t2\n"
    if (bench.folder / "out/part-00000").read_bytes() != counts:
        raise BenchmarkError("the three-line job gave wrong counts")
    imports, ours = map(summarise, zip(*rounds, strict=True))

    print_head("A three-line job", "Contender", *USAGE_HEADINGS)
    print_row(OURS, *usage_cells(ours))
    print_row(f"python -c '{IMPORTS}'", *usage_cells(imports))
    ratio = ours.wall / imports.wall
    print(f"\n- Ours over the imports: **{ratio:.2f}x**;", end=" ")
    print(f"target {TINY_TARGET}x or less, {verdict(ratio <= TINY_TARGET)}")


def scaling(bench: Bench, repeat: int) -> None:
    command = our_command(SORT._replace(memory_mib=SCALING_MEMORY_MIB))
    runs: dict[Path, list[Usage]] = {bench.input(SORT.kind, size): [] for size in SCALING_RECORDS}
    for turn in range(repeat):
        for source, usages in runs.items():
            usages.append(bench.run(command, source))
            if turn == 0 and checked_digest(bench.folder / "out", BY_KEY, OURS) != digest(source):
                raise BenchmarkError(f"sorting {source} lost or changed lines")
    small, big = map(summarise, runs.values())

    print_head(f"Sort under -memory {SCALING_MEMORY_MIB}M", "Input", *USAGE_HEADINGS)
    for source, usage in zip(runs, (small, big), strict=True):
        print_row(megabytes(source), *usage_cells(usage))
    ratio, peak = big.wall / small.wall, big.tree_bytes / 2**20
    print(f"\n- Ten times the input takes **{ratio:.1f}x** the time;", end=" ")
    print(f"target {SCALING_TIME_TARGET}x or less, {verdict(ratio <= SCALING_TIME_TARGET)}")
    print(f"- Peak resident memory: **{peak:.0f} MiB**;", end=" ")
    print(f"target under {SCALING_PEAK_TARGET_MIB} MiB, {verdict(peak < SCALING_PEAK_TARGET_MIB)}")


def our_command(work: Workload) -> str:
    return f"{STREAMING} -memory {work.memory_mib}M {job_options(work)}"


def floor_seconds(bench: Bench, work: Workload, source: Path) -> float:
    """The CPU time of the mapper and the reducer alone, spread over the cores."""
    cpu = bench.run(f"{work.mapper} < in > /dev/null", source).cpu
    if work.reducer != "aggregate":
        sort = f"sort -s {work.orders[-1]} -S {work.memory_mib}M"
        bench.run(f"{work.mapper} < in | {sort} > out", source)
        with bench.keep_output() as shuffled:
            cpu += bench.run(f"{work.reducer} < in > /dev/null", shuffled).cpu
    return cpu / CORES


def checked_digest(output: Path, order: str, contender: str) -> int:
    """Outputs agree if each file is in order and they hold the same lines. Ties may differ."""
    parts = sorted(output.glob("part-*")) if output.is_dir() else [output]
    for part in parts:
        check = ["bash", "-c", f"LC_ALL=C sort -c -s {order} {shlex.quote(str(part))}"]
        if subprocess.run(check).returncode:
            raise BenchmarkError(f"the output of {contender} is not in order")
    return sum(map(digest, parts))


def digest(path: Path) -> int:
    """The same for the same lines in any order."""
    with path.open("rb") as lines:
        return sum(map(hash, lines))


def megabytes(path: Path) -> str:
    return f"{path.stat().st_size / 1e6:.0f} MB"
