#!/usr/bin/env python3
"""Send `spark` to reducer 0, `hadoop` to reducer 1, and every other key to reducer 2."""

import sys

PARTS = {b"spark": 0, b"hadoop": 1}
REST = 2

if int(sys.argv[1]) <= REST:
    sys.exit("by_name: needs -numReduceTasks 3")

for line in sys.stdin.buffer:
    print(PARTS.get(line.removesuffix(b"\n").partition(b"\t")[0], REST))
