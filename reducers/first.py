#!/usr/bin/env python3
"""Print the first N lines of each key (the first field): after a secondary sort, its top N."""

import argparse
import sys
from itertools import groupby, islice

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("count", type=int, nargs="?", default=1, metavar="N", help="default: 1")
args = parser.parse_args()
if args.count < 1:
    parser.error("N must be at least 1")

lines = (line.removesuffix(b"\n") for line in sys.stdin.buffer)
for _, group in groupby(lines, lambda line: line.partition(b"\t")[0]):
    for line in islice(group, args.count):
        sys.stdout.buffer.write(line + b"\n")
