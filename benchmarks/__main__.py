"""python -m benchmarks [NAME...], or python -m benchmarks features [NAME...]"""

import argparse
import sys
from pathlib import Path

from benchmarks import headline
from benchmarks.bench import CORES, ROOT, open_bench
from benchmarks.features import FEATURES
from benchmarks.measure import BenchmarkError
from benchmarks.sweep import sweep
from benchmarks.workloads import WORKLOADS

WITHOUT_RIVALS = {"tiny": headline.tiny, "scaling": headline.scaling}
HEADLINES = [*WORKLOADS, *WITHOUT_RIVALS]


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    add = parser.add_argument
    add("names", nargs="*", metavar="NAME", help=f"default: {' '.join(HEADLINES)}")
    add("--repeat", type=int, default=3, metavar="N", help="rounds to take the median of (3)")
    add("--scale", type=float, default=1, metavar="X", help="multiply the size of each input")
    add("--hadoop", metavar="CMD", help="one more contender, such as 'mapred streaming'")
    add("--only-ours", action="store_true", help="leave out the shell recipes")
    add("--data", type=Path, default=ROOT / "benchmarks/data", metavar="DIR", help="for all files")
    args = parser.parse_intermixed_args()
    if args.repeat < 1 or not args.scale >= 0.001:
        parser.error("--repeat must be at least 1, and --scale at least 0.001")

    args.features = args.names[:1] == ["features"]
    names, known = (args.names[1:], list(FEATURES)) if args.features else (args.names, HEADLINES)
    if unknown := [name for name in names if name not in known]:
        parser.error(f"no benchmark is named {unknown[0]}; choose from: {' '.join(known)}")
    args.names = names or known
    return args


def main() -> None:
    args = parse_arguments()
    with open_bench(args.data, args.scale) as bench:
        print(f"{CORES} cores, scale {args.scale:g}, median of {args.repeat}")
        if args.features:
            sweep(bench, args.names, args.repeat)
            return
        for name in args.names:
            if name in WITHOUT_RIVALS:
                WITHOUT_RIVALS[name](bench, args.repeat)
            else:
                work = WORKLOADS[name]
                headline.compare(bench, work, args.repeat, not args.only_ours, args.hadoop)


if __name__ == "__main__":
    try:
        main()
    except BenchmarkError as error:
        sys.exit(f"benchmarks: {error}")
