"""Stated limits. Each is far above real use; past it we refuse at once."""

# Hadoop's own records end at 2 GiB, and a record is in memory a few times over while it is sorted.
MAX_RECORD_BYTES = 1 << 30

# Part names have five digits.
MAX_REDUCERS = 100_000

# Typed bytes are walked recursively, well inside Python's 1,000 frames.
MAX_NESTING = 100

# A program that names a counter after each record would otherwise fill memory.
MAX_COUNTERS = 100_000

# Each field that a record lacks still costs a separator.
MAX_FIELD = 100_000

# Each pair of braces multiplies the alternatives, so a short pattern could ask for billions.
MAX_ALTERNATIVES = 100_000

# How far a mark may reach, with all that it looks at. This is Hadoop's default `lookahead`.
MAX_MARK_CHARACTERS = 100_000

# Each split starts a process and stays in the driver's memory. This is 30 TiB of default splits.
MAX_SPLITS = 1_000_000
