#!/usr/bin/env python3
"""Turn `word<TAB>file<TAB>count` into `word<TAB>file<TAB>tf-idf`, given each file's length."""

import math
import sys
from itertools import groupby
from operator import itemgetter


def rows(lines):
    return (line.removesuffix(b"\n").split(b"\t") for line in lines)


with open("lengths.tsv", "rb") as file:
    lengths = {name: int(words) for name, words in rows(file)}

for word, group in groupby(rows(sys.stdin.buffer), itemgetter(0)):
    counts = [(name, int(count)) for _, name, count in group]
    idf = math.log(len(lengths) / len(counts))
    for name, count in counts:
        sys.stdout.buffer.write(b"%b\t%b\t%.3f\n" % (word, name, count / lengths[name] * idf))
