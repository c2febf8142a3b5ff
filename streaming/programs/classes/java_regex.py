r"""Java's regular expressions, rewritten for `re`.

The two dialects spell many things alike and mean them differently, so nothing is copied across.
The pattern is parsed, each class becomes a plain set of characters, and flags are applied on the
way: `(?i)x[a-f&&[^c]]` becomes `[Xx][A-BD-Fa-bd-f]`. What is not understood is refused.
"""

import re
import sys
from typing import NamedTuple

from streaming.programs.classes import character_sets as sets
from streaming.programs.classes.character_sets import Characters

_CONTROLS = {"t": "\t", "n": "\n", "r": "\r", "f": "\f", "a": "\a", "e": "\x1b"}
_LINE_ENDS = "\n\r\x85\u2028\u2029"
_OUTSIDE_CRLF = r"(?!(?<=\r)\n)"
# Up to Java 18, which Hadoop runs on, word boundaries know all of Unicode though `\w` does not.
# The two still disagree beside a combining mark, and beside numerals such as a superscript two.
_ANCHORS = {"A": r"\A", "z": r"\Z", "b": r"(?u:\b)", "B": r"(?!(?u:\b))"}


class Refused(Exception):
    """The pattern is malformed, or uses something that has no faithful translation."""


class _Piece(NamedTuple):
    text: str
    may_be_empty: bool = False


def compile_java(pattern: str) -> re.Pattern[str]:
    """The same matches and group numbers. The result's text may be put inside another group."""
    try:
        whole = _Parser(re.sub(r"(?s)\\Q(.*?)(?:\\E|\Z)|\\.", _unquote, pattern)).whole()
        # After an empty match Java moves on, while `re` backtracks for a longer one if it may.
        return re.compile(f"(?>{whole.text})" if whole.may_be_empty else whole.text, re.ASCII)
    except re.error as error:
        raise Refused(error.msg) from None
    except (RecursionError, OverflowError):
        raise Refused("it nests too deeply or repeats too often") from None


def _unquote(match: re.Match[str]) -> str:
    return match[0] if match[1] is None else "".join(rf"\x{{{ord(c):x}}}" for c in match[1])


def _either(branches: list[_Piece], opening: str = "(?:") -> _Piece:
    text = "|".join(branch.text for branch in branches)
    return _Piece(f"{opening}{text})", any(branch.may_be_empty for branch in branches))


class _Parser:
    def __init__(self, pattern: str) -> None:
        self._pattern, self._at = pattern, 0
        self._flags: frozenset[str] = frozenset()
        self._groups = 0
        self._names: dict[str, int] = {}

    def whole(self) -> _Piece:
        branches = self._branches()
        if self._at < len(self._pattern):
            raise Refused("a ) closes no group")
        return _either(branches)

    def _take(self, token: str) -> re.Match[str] | None:
        """Move past `token`, a pattern, if it comes next."""
        if match := re.compile(token, re.DOTALL).match(self._pattern, self._at):
            self._at = match.end()
        return match

    def _next(self, token: str) -> re.Match[str] | None:
        """As `_take`, where blanks and comments may come first."""
        if "x" in self._flags:
            self._take(r"(?:[ \t-\r]|#[^\n\r]*)*")
        return self._take(token)

    def _branches(self) -> list[_Piece]:
        branches = [self._sequence()]
        while self._next(r"\|"):
            branches.append(self._sequence())
        return branches

    def _sequence(self) -> _Piece:
        pieces = []
        while not self._next(r"(?=[|)]|\Z)"):
            if flags := self._take(r"\(\?([a-zA-Z]*)(?:-([a-zA-Z]*))?\)"):
                self._set_flags(flags)
            else:
                pieces.append(self._repeated(self._atom()))
        return _Piece("".join(p.text for p in pieces), all(p.may_be_empty for p in pieces))

    def _set_flags(self, match: re.Match[str]) -> None:
        on, off = match.groups("")
        if unknown := (set(on) - set("idmsx")) | (set(off) - set("idmsxuU")):
            raise Refused(f"the flag (?{min(unknown)}) is not supported")
        self._flags = self._flags.union(on).difference(off)

    def _repeated(self, atom: _Piece) -> _Piece:
        if not (times := self._next(r"[*+?]|\{([0-9]{1,10})(?:,[0-9]{0,10})?\}")):
            return atom
        text = f"(?:{atom.text}){times[0]}"
        if manner := self._next("[?+]"):
            text = f"{text}?" if manner[0] == "?" else f"(?>{text})"
        return _Piece(text, atom.may_be_empty or times[0] in "*?" or int(times[1] or 1) == 0)

    def _atom(self) -> _Piece:
        if self._take(r"\("):
            return self._group()
        if stray := self._take(r"[*+?{]"):
            raise Refused(f"a {stray[0]} repeats nothing (\\{stray[0]} is the character itself)")
        if anchor := self._take(r"[$^]|\\[AzZB]|\\b(?!\{g)"):
            return _Piece(self._anchor(anchor[0][-1]), may_be_empty=True)
        if self._take(r"\\R"):
            return _Piece(rf"(?:\r\n|{sets.as_pattern(sets.ESCAPES['v'])})")
        if reference := self._take(r"\\([1-9])|\\k<(\w+)>"):
            return self._back_reference(*reference.groups())
        if self._take(r"\."):
            ends = "" if "s" in self._flags else "\n" if "d" in self._flags else _LINE_ENDS
            return _Piece(sets.as_pattern(sets.ALL ^ sets.of(ends)))
        characters = self._class()
        if characters is None:
            characters = self._cased(sets.of(self._character()))
        return _Piece(sets.as_pattern(characters))

    def _group(self) -> _Piece:
        outer_flags, opening = self._flags, "(?:"
        if special := self._take(r"\?(?:<?[=!]|>)"):
            opening = f"({special[0]}"
        elif flags := self._take(r"\?([a-zA-Z]*)(?:-([a-zA-Z]*))?:"):
            self._set_flags(flags)
        elif capture := self._take(r"\?<([a-zA-Z][a-zA-Z0-9]*)>|(?!\?)"):
            self._groups += 1
            opening = f"(?P<g{self._groups}>"
            if capture[1] and self._names.setdefault(capture[1], self._groups) != self._groups:
                raise Refused(f"two groups are named {capture[1]}")
        else:
            raise Refused("a (? opens no kind of group that Java has")
        branches = self._branches()
        if not self._take(r"\)"):
            raise Refused("a ( is never closed")
        self._flags = outer_flags
        if opening in ("(?<=", "(?<!"):  # `re` wants one width in each
            looks = [f"{opening}{branch.text})" for branch in branches]
            return _Piece(f"(?>{('|' if opening == '(?<=' else '').join(looks)})", True)
        group = _either(branches, opening)
        return _Piece(group.text, group.may_be_empty or opening in ("(?=", "(?!"))

    def _anchor(self, symbol: str) -> str:
        if symbol in _ANCHORS:
            return _ANCHORS[symbol]
        end, guard = (r"\n", "") if "d" in self._flags else (f"[{_LINE_ENDS}]", _OUTSIDE_CRLF)
        if symbol == "^":
            return rf"(?:\A|(?<={end})){guard}(?!\Z)" if "m" in self._flags else r"\A"
        if symbol == "$" and "m" in self._flags:
            return rf"{guard}(?={end}|\Z)"
        return rf"(?={end}?\Z)" if "d" in self._flags else rf"(?=(?:\r\n|{end})?\Z){guard}"

    def _back_reference(self, digit: str | None, name: str) -> _Piece:
        number = int(digit) if digit else self._names.get(name, 0)
        # More digits belong to the number for as long as there is such a group.
        while digit and (more := self._take("(?=([0-9]))")):
            if (longer := 10 * number + int(more[1])) > self._groups:
                break
            number, self._at = longer, self._at + 1
        if not 0 < number <= self._groups:
            raise Refused(f"no group {digit or name} comes before the reference to it")
        return _Piece(f"(?{'i' if 'i' in self._flags else ''}:(?P=g{number}))", may_be_empty=True)

    def _class(self) -> Characters | None:
        """A class in brackets or by name, if one comes next."""
        if opening := self._take(r"\[(\^?)"):
            characters = self._union()
            while self._next("&&"):
                if self._next(r"[\]&]"):
                    raise Refused("an && has no class after it")
                characters &= self._union()
            self._take(r"\]")
            negated = bool(opening[1])
        elif escape := self._take(r"\\([dwshvDWSHV])"):
            characters, negated = sets.ESCAPES[escape[1].lower()], escape[1].isupper()
        elif escape := self._take(r"\\([pP])(?:\{([\w=]*)\}|(\w))"):
            name = escape[2] or escape[3] or ""
            if (found := sets.named(name, "i" in self._flags)) is None:
                raise Refused(f"\\p{{{name}}} is not a POSIX class or a Unicode general category")
            characters, negated = found, escape[1] == "P"
        else:
            return None
        return sets.ALL ^ characters if negated else characters

    def _union(self) -> Characters:
        if self._next("&&"):
            raise Refused("an && has no class before it")
        characters = self._member()  # which may be a ]
        while not self._next(r"(?=\]|&&)"):
            characters |= self._member()
        return characters

    def _member(self) -> Characters:
        if (characters := self._class()) is not None:
            return characters
        first = last = self._character()
        if self._next(r"-(?![\[\]])"):
            self._next("")
            if (last := self._character()) < first:
                raise Refused("a range of characters runs backwards")
        return self._cased(sets.between(first, last))

    def _cased(self, characters: Characters) -> Characters:
        return sets.in_either_case(characters) if "i" in self._flags else characters

    def _character(self) -> str:
        if plain := self._take(r"([^\\])|\\([^a-zA-Z0-9])"):
            return plain[1] or plain[2]
        if pair := self._take(r"\\u((?i:d[89ab][0-9a-f]{2}))\\u((?i:d[c-f][0-9a-f]{2}))"):
            return bytes.fromhex(pair[1] + pair[2]).decode("utf-16-be")
        if code := self._take(r"\\(?:x[0-9a-fA-F]{2}|u[0-9a-fA-F]{4}|x\{[0-9a-fA-F]+\})"):
            if (number := int(code[0][2:].strip("{}"), 16)) > sys.maxunicode:
                raise Refused(f"{code[0]} is past the last character")
            return chr(number)
        if octal := self._take(r"\\0([0-3][0-7]{2}|[0-7]{1,2})"):
            return chr(int(octal[1], 8))
        if control := self._take(r"\\c(.)"):
            return chr(ord(control[1]) ^ 64)
        if not (escape := self._take(r"\\(.)")):
            raise Refused("it ends inside a [ or after a \\")
        if escape[1] not in _CONTROLS:
            raise Refused(f"{escape[0]} is not supported there")
        return _CONTROLS[escape[1]]
