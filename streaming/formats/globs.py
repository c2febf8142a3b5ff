r"""Hadoop's path patterns: `*`, `?`, `[a-c]`, `[^a]`, `[!a]`, `{a,b}` and `\x`.

Braces are expanded first, since they may hold slashes. What is left is matched one path
component at a time.
"""

import re
from collections.abc import Callable

from streaming.job.errors import UsageError, printable
from streaming.job.limits import MAX_ALTERNATIVES

_TOKEN = re.compile(r"\\.|\[[!^]?+(?:\\.|[^\]\\/])++\]|.", re.DOTALL)
_CLASS_MEMBER = re.compile(r"\\?(.)(?:-\\?(.))?", re.DOTALL)


def split_commas(text: str) -> list[str]:
    """Cut at the commas that are outside braces and brackets, and not escaped."""
    pieces, depth = [""], 0
    for token in _TOKEN.findall(text):
        depth = max(0, depth + (token == "{") - (token == "}"))
        if token == "," and depth == 0:
            pieces.append("")
        else:
            pieces[-1] += token
    return pieces


def expand_braces(pattern: str) -> list[str]:
    """`a{b,c{d,e}}` gives `ab`, `acd` and `ace`. Escapes are kept."""
    # For each open brace: the texts that lead up to it, and its finished alternatives.
    open_braces: list[tuple[list[str], list[str]]] = []
    current = [""]
    for token in _TOKEN.findall(pattern):
        if token == "{":
            open_braces.append((current, []))
            current = [""]
        elif token == "," and open_braces:
            open_braces[-1][1].extend(current)
            current = [""]
        elif token == "}" and open_braces:
            heads, tails = open_braces.pop()
            tails += current
            if len(heads) * len(tails) > MAX_ALTERNATIVES:
                raise _bad(pattern, f"has over {MAX_ALTERNATIVES:,} alternatives; use * or [a-z]")
            current = [head + tail for head in heads for tail in tails]
        else:
            current = [text + token for text in current]
    if open_braces:
        raise _bad(pattern, "has a { without a }; write \\{ for a literal brace")
    return current


def literal(component: str) -> str | None:
    """The one name that a brace-free component stands for, or None if it has wildcards."""
    tokens = _TOKEN.findall(component)
    if any(token[0] in "*?[" for token in tokens):
        return None
    return "".join(token[-1] for token in tokens)


def matcher(component: str) -> Callable[[str], bool]:
    """A test of whether a name matches a brace-free component."""
    runs = [""]  # what lies between the stars
    for token in _TOKEN.findall(component):
        if token == "*":
            runs.append("")
        else:
            runs[-1] += _one_character(token, component)
    # The leftmost place is always the best for an inner run, so there is no need to backtrack.
    inner = "".join(f"(?>.*?{run})" for run in runs[1:-1])
    regex = re.compile(runs[0] + (f"{inner}.*{runs[-1]}" if runs[1:] else ""), re.DOTALL)
    return lambda name: regex.fullmatch(name) is not None


def _one_character(token: str, component: str) -> str:
    if token == "?":
        return "."
    if token == "[":
        raise _bad(component, "has a [ without a ]; write \\[ for a literal bracket")
    if token[0] != "[":
        return re.escape(token[-1])
    negated = token[1] in "!^"
    ranges = [(low, high or low) for low, high in _CLASS_MEMBER.findall(token[1 + negated : -1])]
    if any(low > high for low, high in ranges):
        raise _bad(component, "has a range that runs backwards; write it like [a-z]")
    members = "".join(f"{re.escape(low)}-{re.escape(high)}" for low, high in ranges)
    return f"[{'^' * negated}{members}]"


def _bad(pattern: str, complaint: str) -> UsageError:
    return UsageError(f"the path pattern {printable(pattern)} {complaint}")
