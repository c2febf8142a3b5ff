#!/usr/bin/env python3
"""Print the N lines that end in the largest numbers, largest first. Ties keep their order."""

import argparse
import heapq
import sys
from decimal import Decimal

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("count", type=int, metavar="N")
args = parser.parse_args()
if args.count < 1:
    parser.error("N must be at least 1")


def number_of(line):
    try:
        _, value = line.rsplit(b"\t", 1)
        if (number := Decimal(value.decode())).is_finite():
            return number
    except (ValueError, ArithmeticError):
        pass
    sys.exit(f"top: expected key<TAB>number, got {line!r}")


for line in heapq.nlargest(args.count, sys.stdin.buffer, key=number_of):
    sys.stdout.buffer.write(line.removesuffix(b"\n") + b"\n")
