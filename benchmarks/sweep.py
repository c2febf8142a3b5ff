"""Time each feature at two sizes. The difference leaves out the cost of starting up."""

import shlex
import sys
from contextlib import ExitStack

from benchmarks.bench import ROOT, STREAMING, Bench
from benchmarks.features import FEATURES, Feature
from benchmarks.measure import BenchmarkError, Usage, summarise
from benchmarks.table import print_head, print_row

SMALL, BIG = 300_000, 3_000_000


def sweep(bench: Bench, names: list[str], repeat: int) -> None:
    """A feature that fails is reported, and the others still run."""
    few, many = bench.records(SMALL), bench.records(BIG)
    print_head(
        f"Features, at {few:,} and {many:,} records",
        *("Feature", "Small s", "Big s", "Growth", "Our CPU µs a record", "With programs", "MiB"),
    )
    if "pipes" in names:
        bench.compile(ROOT / "tests/pipes/child.cc", "-std=c++17", "-pthread", "-lcrypto")
    failed = []
    for name in names:
        try:
            small, big = (time_job(bench, FEATURES[name], size, repeat) for size in (SMALL, BIG))
        except BenchmarkError as error:
            print(f"{name}: {error}", file=sys.stderr)
            failed.append(name)
            continue
        margins = (big.own_cpu - small.own_cpu, big.cpu - small.cpu)
        print_row(
            *(name, f"{small.wall:.2f}", f"{big.wall:.2f}", f"{big.wall / small.wall:.1f}x"),
            *(f"{seconds * 1e6 / (many - few):.2f}" for seconds in margins),
            f"{big.tree_bytes / 2**20:.0f}",
        )
    if failed:
        raise BenchmarkError(f"failed: {', '.join(failed)}")


def time_job(bench: Bench, feature: Feature, size: int, repeat: int) -> Usage:
    source, options = bench.input(feature.kind, size), feature.options
    with ExitStack() as kept:
        if feature.prepare:
            bench.run(command(feature.prepare), source)
            source = kept.enter_context(bench.keep_output())
        if feature.side:
            bench.run(command(feature.side), bench.input("three-lines", 1))
            part = kept.enter_context(bench.keep_output()) / "part-00000"
            options = options.replace("{side}", shlex.quote(str(part)))
        script = feature.script or command(options)
        return summarise(bench.run(script, source) for _ in range(repeat))


def command(options: str) -> str:
    return f"{STREAMING} {options} -input in -output out"
