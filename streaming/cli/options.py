"""Hadoop's style of options: one dash or two, in any order, and `--name=value`."""

from collections.abc import Mapping, Sequence
from enum import Enum
from typing import TypeAlias

from streaming.job.errors import UsageError, suggestion


class Takes(Enum):
    NOTHING = 0
    ONE = 1
    SEVERAL = 2  # every word up to the next option


Options: TypeAlias = dict[str, list[str]]
"""The values of each option that was given, in order, by its name without dashes."""


def parse_options(words: Sequence[str], table: Mapping[str, Takes], bare: int = 0) -> Options:
    """Up to `bare` words that belong to no option are kept under the name ""."""
    options: Options = {}
    rest = list(reversed(words))
    previous = ""
    while rest:
        word = rest.pop()
        if not _is_dashed(word):
            if len(options.setdefault("", [])) == bare:
                raise UsageError(_stray(word, previous, options))
            options[""].append(word)
            continue
        name, attached = _name_and_value(word, table)
        if name not in table:
            by_case = [f"-{known}" for known in table if known.lower() == name.lower()]
            hint = suggestion(
                f"-{name}", by_case or (f"-{known}" for known in table), 0 if by_case else 0.6
            )
            raise UsageError(
                f"unknown option {word.partition('=')[0]}{hint or '; -help lists the options'}"
            )
        values = options.setdefault(previous := name, [])
        if table[name] is Takes.NOTHING:
            if attached is not None:
                raise UsageError(f"-{name} takes no value")
        elif attached is not None:
            values.append(attached)
        elif not rest or (_is_dashed(rest[-1]) and _name_and_value(rest[-1], table)[0] in table):
            raise UsageError(f"-{name} needs a value")
        else:
            values.append(_unquoted(rest.pop()))
            while table[name] is Takes.SEVERAL and rest and not _is_dashed(rest[-1]):
                values.append(_unquoted(rest.pop()))
    return options


def last(options: Options, name: str) -> str | None:
    return options[name][-1] if name in options else None


def whole_number(options: Options, name: str) -> int | None:
    if (word := last(options, name)) is None:
        return None
    if not (word.strip().isascii() and word.strip().isdigit() and len(word) < 19):
        raise UsageError(f"-{name} must be a whole number, 0 or more, not '{word}'")
    return int(word)


def _is_dashed(word: str) -> bool:
    return word.startswith("-") and word != "-"


def _name_and_value(word: str, table: Mapping[str, Takes]) -> tuple[str, str | None]:
    body = word.removeprefix("-").removeprefix("-")
    name, equals, value = body.partition("=")
    if name not in table and "D" in table and body.startswith("D") and equals:
        return "D", body[1:]
    return name, value if equals else None


def _unquoted(value: str) -> str:
    """Hadoop drops a pair of double quotes around a whole value, and old scripts count on it."""
    return value[1:-1] if value[:1] == value[-1:] == '"' and value.count('"') == 2 else value


def _stray(word: str, previous: str, options: Options) -> str:
    if previous in ("mapper", "reducer", "combiner"):
        command = f"{options[previous][-1]} {word}"
        return (
            f"unexpected '{word}'; quote a command with its arguments: -{previous} '{command} ...'"
        )
    from streaming.cli.main import SUBCOMMANDS

    hint = "" if previous else suggestion(word, SUBCOMMANDS)
    return f"unexpected '{word}'{hint or '; see streaming -help'}"
