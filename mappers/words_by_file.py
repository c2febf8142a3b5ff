#!/usr/bin/env python3
"""Print `word<TAB>file<TAB>1` for each word, where `file` is the name of the input file."""

import os
import sys

ending = b"\t%b\t1\n" % os.path.basename(os.environb[b"mapreduce_map_input_file"])

write = sys.stdout.buffer.write
for line in sys.stdin.buffer:
    if words := line.split():
        write(ending.join(words) + ending)
