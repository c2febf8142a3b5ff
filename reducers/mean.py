#!/usr/bin/env python3
"""Print the mean of each key's numbers. Not a combiner: a mean of means is not the mean."""

import sys
from itertools import groupby
from math import isfinite
from operator import itemgetter
from statistics import fmean


def parse(line):
    try:
        key, value = line.rsplit(b"\t", 1)
        if isfinite(number := float(value)):
            return key, number
    except ValueError:
        pass
    sys.exit(f"mean: expected key<TAB>number, got {line!r}")


for key, records in groupby(map(parse, sys.stdin.buffer), itemgetter(0)):
    sys.stdout.buffer.write(b"%b\t%r\n" % (key, fmean(number for _, number in records)))
