#!/usr/bin/env python3
"""Print `key<TAB>left<TAB>right` for each pair of a left and a right line with the same key.

Reads what mappers/tag.py prints. Run it with `-groupBy 1 -sortBy 2`: each key's left lines then
come first, and only they are held in memory.
"""

import sys
from itertools import groupby
from operator import itemgetter


def parse(line):
    fields = line.removesuffix(b"\n").split(b"\t", 2)
    if len(fields) < 3 or fields[1] not in (b"left", b"right"):
        sys.exit(f"join: expected key<TAB>left or right<TAB>rest, got {line!r}")
    return fields


write = sys.stdout.buffer.write
for key, records in groupby(map(parse, sys.stdin.buffer), itemgetter(0)):
    lefts, seen_right = [], False
    for _, side, rest in records:
        if side == b"right":
            seen_right = True
            for left in lefts:
                write(b"%b\t%b\t%b\n" % (key, left, rest))
        elif seen_right:
            sys.exit(f"join: a left line of {key!r} follows a right one; add -groupBy 1 -sortBy 2")
        else:
            lefts.append(rest)
