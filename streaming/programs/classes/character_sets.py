"""Sets of characters, and those that have a name in Java's regular expressions."""

import re
import sys
import unicodedata
from functools import cache
from itertools import groupby
from typing import TypeAlias

Characters: TypeAlias = int
"""Bit `n` stands for code point `n`, so `|` is union and `&` is intersection."""


def between(first: str, last: str) -> Characters:
    return (2 << ord(last)) - (1 << ord(first))


def of(characters: str) -> Characters:
    return sum(1 << ord(character) for character in set(characters))


ALL = between("\0", chr(sys.maxunicode))
_LOWER, _UPPER, _DIGIT = between("a", "z"), between("A", "Z"), between("0", "9")
_ALNUM, _GRAPH, _SPACE = _LOWER | _UPPER | _DIGIT, between("!", "~"), of(" \t\n\v\f\r")

ESCAPES = {
    "d": _DIGIT,
    "w": _ALNUM | of("_"),
    "s": _SPACE,
    "h": of(" \t\xa0\u1680\u180e\u202f\u205f\u3000") | between("\u2000", "\u200a"),
    "v": of("\n\v\f\r\x85\u2028\u2029"),
}
_POSIX = {
    "Lower": _LOWER,
    "Upper": _UPPER,
    "ASCII": between("\0", "\x7f"),
    "Alpha": _LOWER | _UPPER,
    "Digit": _DIGIT,
    "Alnum": _ALNUM,
    "Punct": _GRAPH & ~_ALNUM,
    "Graph": _GRAPH,
    "Print": _GRAPH | of(" "),
    "Blank": of(" \t"),
    "Cntrl": between("\0", "\x1f") | of("\x7f"),
    "XDigit": _DIGIT | between("a", "f") | between("A", "F"),
    "Space": _SPACE,
}


def named(name: str, any_case: bool) -> Characters | None:
    """`\\p{name}`, if it is a POSIX class or a Unicode general category."""
    if name in _POSIX:
        return in_either_case(_POSIX[name]) if any_case else _POSIX[name]
    name = re.sub(r"^(Is|gc=|general_category=)", "", name)
    cased = ("Lu", "Ll", "Lt")
    wanted = cased if name == "LC" or (any_case and name in cased) else (name,)
    found = (members for known, members in _categories().items() if {known, known[0]} & {*wanted})
    return sum(found) or None


def in_either_case(characters: Characters) -> Characters:
    """Java ignores the case of ASCII letters only."""
    distance = ord("a") - ord("A")
    return characters | (characters & _UPPER) << distance | (characters & _LOWER) >> distance


def as_pattern(characters: Characters) -> str:
    """In the syntax of `re`."""
    if characters.bit_count() == 1:
        return re.escape(chr(characters.bit_length() - 1))
    if characters in (0, ALL):
        return "(?s:.)" if characters else "(?!)"
    negated = characters.bit_length() > sys.maxunicode  # `re` compiles small sets much faster
    bits = f"{ALL ^ characters if negated else characters:b}"[::-1]
    ranges = (rf"\U{run.start():08x}-\U{run.end() - 1:08x}" for run in re.finditer("1+", bits))
    return f"[{'^' * negated}{''.join(ranges)}]"


@cache
def _categories() -> dict[str, Characters]:
    members: dict[str, Characters] = {}
    start = 0
    for category, run in groupby(map(unicodedata.category, map(chr, range(sys.maxunicode + 1)))):
        stop = start + len(list(run))
        members[category] = members.get(category, 0) | between(chr(start), chr(stop - 1))
        start = stop
    return members
