"""RegexMapper: one group of every match in each value, counted once.

Each value is searched by itself, so that no anchor or class sees past it. The loop over values is
`map`, which runs no Python statement. Bytes that are not UTF-8 count as one character each.
"""

import re
from functools import partial
from itertools import chain
from operator import itemgetter, methodcaller

from streaming.job.errors import DataError, UsageError, excerpt
from streaming.job.settings import BuiltinSettings
from streaming.programs.classes import Transform, java_regex
from streaming.programs.classes.simple import counted_once
from streaming.programs.classes.text import text_of
from streaming.records import arrays, lines
from streaming.records.arrays import Strings
from streaming.records.batch import Batch, Pairs

_decode = methodcaller("decode", "utf-8", "surrogateescape")
_encode = methodcaller("encode", "utf-8", "surrogateescape")


def mapper(settings: BuiltinSettings) -> Transform:
    if not settings.regex:
        raise UsageError("RegexMapper needs a pattern; add -D mapreduce.mapper.regex=PATTERN")
    try:
        pattern = java_regex.compile_java(settings.regex)
    except java_regex.Refused as error:
        raise UsageError(
            f"cannot use mapreduce.mapper.regex={excerpt(_encode(settings.regex))}: {error}; "
            "rewrite the pattern, or use a command as the mapper"
        ) from None
    group = settings.regex_group
    if not 0 <= group <= pattern.groups:
        raise UsageError(
            f"mapreduce.mapper.regexmapper..group is {group}, which the pattern does not have; "
            f"choose from 0 (the whole match) to {pattern.groups}"
        )
    if group == 0 and pattern.groups:  # `findall` gives the whole match only if it is a group too
        pattern, group = re.compile(f"({pattern.pattern})", pattern.flags), 1
    return partial(map, partial(_count_matches, pattern, group))


def _count_matches(pattern: re.Pattern[str], group: int, batch: Batch) -> Pairs:
    values = _to_texts(text_of(batch.pairs().values))
    found = chain.from_iterable(map(pattern.findall, values))
    matches = list(map(itemgetter(group - 1), found) if pattern.groups > 1 else found)
    if group and not all(matches):
        _check_group_took_part(pattern, group, values)
    return counted_once(_from_texts(matches))


def _check_group_took_part(pattern: re.Pattern[str], group: int, values: list[str]) -> None:
    """`findall` does not tell a group that is empty from one that was passed over."""
    matches = list(chain.from_iterable(map(pattern.finditer, values)))
    if None in (groups := list(map(itemgetter(group), matches))):
        match = matches[groups.index(None)]
        raise DataError(
            f"mapreduce.mapper.regex matches {excerpt(_encode(match[0]))} in "
            f"{excerpt(_encode(match.string))} without the chosen group; "
            "write the pattern so that the group is part of every match"
        )


def _to_texts(strings: Strings) -> list[str]:
    if lines.holds(arrays.flat(strings), lines.LF):
        return list(map(_decode, strings.to_pylist()))
    text: str = _decode(arrays.flat(arrays.join(strings, b"\n")).tobytes())
    return text.split("\n")[:-1]


def _from_texts(texts: list[str]) -> Strings:
    data = arrays.as_bytes(_encode("\n".join([*texts, ""])))
    offsets = lines.line_offsets(data)
    if len(offsets) - 1 > len(texts):  # some hold an LF of their own
        return arrays.from_list(list(map(_encode, texts)))
    return arrays.Spans(data, offsets[:-1], offsets[1:] - 1).gather()
