"""Stated limits. Each is far above real use; past it we refuse at once."""

# Hadoop's own records end at 2 GiB, and a record is in memory a few times over while it is sorted.
MAX_RECORD_BYTES = 1 << 30

# Part names have five digits.
MAX_REDUCERS = 100_000

# Typed bytes are walked recursively, well inside Python's 1,000 frames.
MAX_NESTING = 100

# A program that names a counter after each record would otherwise fill memory.
MAX_COUNTERS = 100_000
