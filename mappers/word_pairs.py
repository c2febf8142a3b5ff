#!/usr/bin/env python3
"""Print `word<TAB>next<TAB>1` for each two words that are neighbours on a line."""

import sys
from itertools import pairwise

write = sys.stdout.buffer.write
for line in sys.stdin.buffer:
    for pair in pairwise(line.split()):
        write(b"%b\t%b\t1\n" % pair)
