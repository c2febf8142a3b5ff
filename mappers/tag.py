#!/usr/bin/env python3
"""Turn `key<TAB>rest` into `key<TAB>left<TAB>rest` or `key<TAB>right<TAB>rest`, for a join."""

import argparse
import os
import sys
from pathlib import PurePosixPath

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("left", help="a glob for the end of the left side's paths, such as 'users/*'")
args = parser.parse_args()

path = PurePosixPath(os.environ["mapreduce_map_input_file"])  # noqa: SIM112
side = b"left" if path.match(args.left) else b"right"

write = sys.stdout.buffer.write
for line in sys.stdin.buffer:
    key, _, rest = line.removesuffix(b"\n").partition(b"\t")
    write(b"%b\t%b\t%b\n" % (key, side, rest))
