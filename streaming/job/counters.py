"""Counters, and the names of those that the framework keeps."""

from collections import Counter
from typing import TypeAlias

CounterName: TypeAlias = tuple[str, str]
"""Group and name."""

Counters: TypeAlias = Counter[CounterName]
"""Add with `update`: unlike `+`, it keeps the counters that are zero or negative."""

FRAMEWORK = "Map-Reduce Framework"
MAP_INPUT_RECORDS = (FRAMEWORK, "Map input records")
MAP_OUTPUT_RECORDS = (FRAMEWORK, "Map output records")
MAP_SKIPPED_RECORDS = (FRAMEWORK, "Map skipped records")
COMBINE_INPUT_RECORDS = (FRAMEWORK, "Combine input records")
COMBINE_OUTPUT_RECORDS = (FRAMEWORK, "Combine output records")
REDUCE_INPUT_GROUPS = (FRAMEWORK, "Reduce input groups")
REDUCE_INPUT_RECORDS = (FRAMEWORK, "Reduce input records")
REDUCE_OUTPUT_RECORDS = (FRAMEWORK, "Reduce output records")
SPILLED_BYTES = (FRAMEWORK, "Spilled bytes")
UNREAD_BYTES = (FRAMEWORK, "Unread input bytes")


def grouped(counters: Counters) -> dict[str, dict[str, int]]:
    """`result[group][name]`, in Hadoop's order: the framework first, then by name."""
    groups: dict[str, dict[str, int]] = {}
    for group, name in sorted(counters, key=lambda named: (named[0] != FRAMEWORK, named)):
        groups.setdefault(group, {})[name] = counters[group, name]
    return groups
