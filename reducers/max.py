#!/usr/bin/env python3
"""Print the largest number of each key. The number is the last field, and the key is the rest."""

import sys
from decimal import Decimal
from itertools import groupby
from operator import itemgetter


def parse(line):
    try:
        key, value = line.removesuffix(b"\n").rsplit(b"\t", 1)
        if (number := Decimal(value.decode())).is_finite():
            return key, number, value
    except (ValueError, ArithmeticError):
        pass
    sys.exit(f"max: expected key<TAB>number, got {line!r}")


for _, records in groupby(map(parse, sys.stdin.buffer), itemgetter(0)):
    key, _, value = max(records)
    sys.stdout.buffer.write(b"%b\t%b\n" % (key, value))
