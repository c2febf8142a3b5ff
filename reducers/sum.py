#!/usr/bin/env python3
"""Add up the integers of each key. The integer is the last field, and the key is the rest."""

import re
import sys

INTEGER = re.compile(rb"[-+]?[0-9]+")  # int() alone would also take " 1" and "1_0"


def main():
    write = sys.stdout.buffer.write
    current, total = None, 0
    for line in sys.stdin.buffer:
        key, tab, value = line.removesuffix(b"\n").rpartition(b"\t")
        if not (tab and (value.isdigit() or INTEGER.fullmatch(value))):
            sys.exit(f"sum: expected key<TAB>integer, got {line!r}")
        if key != current:
            if current is not None:
                write(b"%b\t%d\n" % (current, total))
            current, total = key, 0
        total += int(value)
    if current is not None:
        write(b"%b\t%d\n" % (current, total))


if __name__ == "__main__":
    main()
