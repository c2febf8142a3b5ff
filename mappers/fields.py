#!/usr/bin/env python3
"""Print the chosen fields of each line, in the order given, with tabs between them."""

import argparse
import os
import sys

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("fields", type=int, nargs="+", metavar="FIELD", help="counted from 1")
parser.add_argument("-d", "--delimiter", type=os.fsencode, default=b"\t", help="default: tab")
args = parser.parse_args()
if min(args.fields) < 1:
    parser.error("fields are counted from 1")
needed = max(args.fields)

write = sys.stdout.buffer.write
for line in sys.stdin.buffer:
    fields = line.removesuffix(b"\n").split(args.delimiter, needed)
    if len(fields) < needed:
        sys.exit(f"fields: expected at least {needed} fields, got {line!r}")
    write(b"\t".join([fields[number - 1] for number in args.fields]) + b"\n")
