"""Key specifications: Hadoop's `-k2,2nr`, and our `-groupBy 1 -sortBy 2nr`."""

import re

from streaming.job.classes import KEY_FIELD_COMPARATOR, KEY_FIELD_PARTITIONER
from streaming.job.errors import UsageError
from streaming.job.properties import P
from streaming.job.settings import KeyField

_POSITION = r"([0-9]{1,9})(?:\.([0-9]{1,9}))?([nr]*)"
_GLOBAL_FLAGS = ("-n", "-r", "-nr", "-rn")


def parse_key_options(options: str, source: P) -> tuple[KeyField, ...]:
    words = re.sub(r"(?<!\S)-k\s+", "-k", options).split()
    shared = "".join(word for word in words if word in _GLOBAL_FLAGS)
    fields = []
    for word in (word for word in words if word.startswith("-k")):
        match = re.fullmatch(f"-k{_POSITION}(?:,{_POSITION})?", word)
        if not match or 0 in (int(match[group] or 1) for group in (1, 2, 4)):
            raise UsageError(
                f"{source.key}: cannot read '{word}'. "
                "Write it like -k2,2nr or -k1.3,1.5; fields and characters count from 1"
            )
        flags = match[3] + (match[6] or "") or shared
        first, last = (int(match[1]), int(match[2] or 1)), (int(match[4] or 0), int(match[5] or 0))
        fields.append(KeyField(*first, *last, "n" in flags, "r" in flags))
    return tuple(fields) or (KeyField(numeric="n" in shared, reverse="r" in shared),)


def secondary_sort(group_by: str | None, sort_by: str | None) -> dict[P, str]:
    """The properties that the two options stand for."""
    groups, orders = _fields(group_by, "-groupBy"), _fields(sort_by, "-sortBy")
    if not groups and not orders:
        return {}
    # 7 and 007 tie as numbers but are two groups, whose records must not be mingled.
    in_order = groups + [(n, "") for n, flags in groups if "n" in flags] + orders
    settings = {
        P.MAP_KEY_FIELDS: str(max(number for number, _ in in_order)),
        P.COMPARATOR: KEY_FIELD_COMPARATOR,
        P.COMPARATOR_OPTIONS: " ".join(f"-k{n},{n}{flags}" for n, flags in in_order),
    }
    if groups:
        settings[P.PARTITIONER] = KEY_FIELD_PARTITIONER
        settings[P.PARTITIONER_OPTIONS] = " ".join(f"-k{n},{n}" for n, _ in groups)
    return settings


def _fields(text: str | None, option: str) -> list[tuple[int, str]]:
    if text is None:
        return []
    matches = [re.fullmatch(r"([1-9][0-9]{0,5})([nr]*)", w.strip()) for w in str(text).split(",")]
    if not all(matches):
        raise UsageError(
            f"{option} {text}: give field numbers from 1, each with n for numeric and r for "
            "reverse if wanted, like 1 or 2nr,3"
        )
    return [(int(match[1]), match[2]) for match in matches if match]
