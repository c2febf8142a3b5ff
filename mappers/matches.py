#!/usr/bin/env python3
"""Print `match<TAB>1` for each match of a regular expression."""

import argparse
import os
import re
import sys

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("pattern", type=os.fsencode, help="Python syntax, matched against bytes")
parser.add_argument("--group", type=int, default=0, help="print this group, not the whole match")
parser.add_argument("--lower", action="store_true", help="match in any case, print in lower case")
args = parser.parse_args()

try:
    pattern = re.compile(args.pattern, re.IGNORECASE if args.lower else 0)
except re.error as error:
    parser.error(f"bad pattern: {error}")
if not 0 <= args.group <= pattern.groups:
    parser.error(f"the pattern has no group {args.group}")

write = sys.stdout.buffer.write
for line in sys.stdin.buffer:
    for match in pattern.finditer(line.removesuffix(b"\n")):
        if text := match[args.group]:
            write((text.lower() if args.lower else text) + b"\t1\n")
