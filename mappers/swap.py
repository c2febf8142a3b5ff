#!/usr/bin/env python3
"""Turn `key<TAB>value` into `value<TAB>key`. The value is the last field."""

import sys

write = sys.stdout.buffer.write
for line in sys.stdin.buffer:
    key, tab, value = line.removesuffix(b"\n").rpartition(b"\t")
    if not tab:
        sys.exit(f"swap: expected key<TAB>value, got {line!r}")
    write(b"%b\t%b\n" % (value, key))
