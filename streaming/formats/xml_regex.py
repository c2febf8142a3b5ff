"""XML records whose marks are regular expressions, and count only outside CDATA (`slowmatch`).

Whether a place is within CDATA depends on everything before it, so a file is read whole.
"""

import codecs
import re
from collections.abc import Iterator
from itertools import chain, pairwise

import numpy as np

from streaming.formats import marks
from streaming.formats.source import Source
from streaming.job.errors import DataError, UsageError, excerpt
from streaming.job.limits import MAX_MARK_CHARACTERS
from streaming.records.arrays import from_list
from streaming.records.batch import TEXT, Column, Pairs, long_column

_OPEN, _CLOSE = "<![CDATA[", "]]>"


def compile_mark(mark: bytes) -> re.Pattern[str]:
    try:
        pattern = re.compile(mark.decode(errors="surrogateescape"), re.ASCII)
    except re.error as error:
        raise UsageError(f"XML mark {excerpt(mark)} is no regular expression: {error}") from error
    if pattern.fullmatch(""):
        raise UsageError(f"XML mark {excerpt(mark)} matches empty text; make it match a tag")
    return pattern


def read_xml_regex(source: Source, begin: bytes, end: bytes) -> Iterator[Pairs]:
    """Each record's offset and text."""
    patterns = compile_mark(begin), compile_mark(end)
    offset, chunks = source.text()
    decoder = codecs.getincrementaldecoder("utf-8")("surrogateescape")
    held: list[str] = []
    size = left_over = at = 0  # `offset` is that of the character `at`
    for chunk in chain(chunks, [None]):
        held.append(decoder.decode(b"" if chunk is None else chunk.data, chunk is None))
        size += len(held[-1])
        if chunk is not None and size < 2 * left_over:
            continue
        text = "".join(held)
        settled = len(text) if chunk is None else len(text) - MAX_MARK_CHARACTERS
        bounds = [at, *_bounds(text, at, settled, *patterns)]
        parts = [text[a:b].encode(errors="surrogateescape") for a, b in pairwise(bounds)]
        ends = offset + np.cumsum(np.fromiter(map(len, parts), np.int64))
        if records := parts[1::2]:
            if not all(records):
                raise DataError("the XML marks match an empty record; make them match tags")
            yield Pairs(long_column(ends[:-1:2]), Column(TEXT, from_list(records)))
        offset, at = int(ends[-1]), min(bounds[-1], MAX_MARK_CHARACTERS)
        held = [text[bounds[-1] - at :]]  # with some text for `^` and look-behinds to see
        size = left_over = len(held[0])
        marks.check_length(size - 2 * MAX_MARK_CHARACTERS, offset)


def _bounds(
    text: str, at: int, settled: int, begin: re.Pattern[str], end: re.Pattern[str]
) -> Iterator[int]:
    """The start and end of each record, and then where to go on when there is more text.

    More text could change a match that starts past `settled`.
    """
    section = text.find(_OPEN, at)

    def search(pattern: re.Pattern[str], at: int) -> re.Match[str] | int:
        """The next match outside CDATA, or else how far there is surely none."""
        nonlocal section
        found = pattern.search(text, at)
        while True:
            if 0 <= section < at:
                section = text.find(_OPEN, at)
            if not 0 <= section < (min(found.start(), settled) if found else settled):
                return found if found and found.start() <= settled else max(at, settled)
            close = text.find(_CLOSE, section + len(_OPEN))
            if close < 0:
                return section
            at = close + len(_CLOSE)
            if found and found.start() < at:
                found = pattern.search(text, at)

    while not isinstance(first := search(begin, at), int):
        last = search(end, first.end())
        if isinstance(last, int):
            yield first.start()
            return
        yield from (first.start(), last.end())
        if (at := last.end()) == first.start():
            first = at
            break
    yield first
