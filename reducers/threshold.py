#!/usr/bin/env python3
"""Add up each key's integers and keep the totals above a limit. Not a combiner: it drops keys."""

import argparse
import sys
from itertools import groupby
from operator import itemgetter

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("limit", type=int, help="keep the totals that are greater than this")
args = parser.parse_args()


def parse(line):
    try:
        key, value = line.rsplit(b"\t", 1)
        return key, int(value)
    except ValueError:
        sys.exit(f"threshold: expected key<TAB>integer, got {line!r}")


for key, records in groupby(map(parse, sys.stdin.buffer), itemgetter(0)):
    if (total := sum(number for _, number in records)) > args.limit:
        sys.stdout.buffer.write(b"%b\t%d\n" % (key, total))
