#!/usr/bin/env python3
"""Print `word<TAB>1` for each word. A word is a run of bytes other than ASCII whitespace."""

import sys

write = sys.stdout.buffer.write
for line in sys.stdin.buffer:
    if words := line.split():
        write(b"\t1\n".join(words) + b"\t1\n")
