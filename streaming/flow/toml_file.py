"""A flow from a TOML file, in which each `[steps.NAME]` holds the fields of a Job and a Step."""

import os
import tomllib
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, NamedTuple, get_type_hints

from streaming.flow.model import Flow, Step, naming_step
from streaming.job.errors import UsageError, suggestion
from streaming.job.job import Job, StrPath


class _Kind(NamedTuple):
    description: str
    fits: Callable[[Any], bool]


def _is_text(value: object) -> bool:
    return isinstance(value, str) and "\0" not in value


def _is_table_of(value: object, fits: Callable[[object], bool]) -> bool:
    return isinstance(value, dict) and all(fits(item) for _, item in _flattened(value))


_TEXT = _Kind("a string", _is_text)
_TEXTS = _Kind(
    "a string or a list of strings",
    lambda value: all(map(_is_text, value if isinstance(value, list) else [value])),
)
_COUNT = _Kind("a whole number, 0 or more", lambda value: type(value) is int and value >= 0)
_FLAG = _Kind("true or false", lambda value: isinstance(value, bool))
_BY_TYPE: dict[object, _Kind] = {bool: _FLAG, int: _COUNT, int | None: _COUNT}

_KEYS = {
    **{name: _BY_TYPE.get(hint, _TEXT) for name, hint in get_type_hints(Job).items()},
    **dict.fromkeys(("input", "files", "archives", "reads", "after"), _TEXTS),
    "env": _Kind("a table of strings", lambda value: _is_table_of(value, _is_text)),
    "properties": _Kind(
        "a table of strings, numbers and booleans",
        lambda value: _is_table_of(value, lambda item: isinstance(item, str | int | float)),
    ),
}
# Options whose fields are spelt too differently for a guess.
_OPTIONS = {"numReduceTasks": "reducers", "D": "properties", "jobconf": "properties"}


def load_flow(path: StrPath) -> Flow:
    """Raises UsageError. Relative paths in the file are relative to its folder."""
    try:
        document = tomllib.loads(Path(path).read_text(encoding="utf-8-sig"))
    except OSError as error:
        raise UsageError(f"cannot read the flow {path}: {error.strerror}") from None
    except UnicodeDecodeError:
        raise UsageError(f"{path} is not UTF-8 text; save it as UTF-8") from None
    except (ValueError, RecursionError) as error:
        raise UsageError(f"{path} is not valid TOML: {error}") from None
    steps = document.pop("steps", {})
    for key in document:
        hint = suggestion(key, ["steps"]) or "; put each step under [steps.NAME]"
        raise UsageError(f"{path}: unknown key {key}{hint}")
    if not isinstance(steps, dict):
        raise UsageError(f"{path}: steps must be tables, each headed [steps.NAME]")
    file = Path(os.path.abspath(path))
    return Flow(
        {name: _step(name, steps[name], file.parent) for name in steps}, os.path.realpath(file)
    )


def _step(name: str, table: object, folder: Path) -> Step:
    with naming_step(name):
        if not isinstance(table, dict):
            raise UsageError("must be a table; put its keys under [steps.NAME]")
        for key, value in table.items():
            if key not in _KEYS:
                hint = suggestion(_OPTIONS.get(key) or key, _KEYS)
                raise UsageError(f"unknown key {key}{hint or '; the keys are ' + ', '.join(_KEYS)}")
            if not _KEYS[key].fits(value):
                shown = "" if isinstance(value, dict) else f", not {value!r}"  # env holds secrets
                raise UsageError(f"{key} must be {_KEYS[key].description}{shown}")
    fields = {k: dict(_flattened(v)) if isinstance(v, dict) else v for k, v in table.items()}
    links: dict[str, Any] = {key: fields.pop(key, ()) for key in ("reads", "after")}
    job: dict[str, Any] = {**fields, "directory": folder / table.get("directory", "")}
    return Step(Job(**job), **links)


def _flattened(table: dict[str, Any], prefix: str = "") -> Iterator[tuple[str, object]]:
    """TOML reads the unquoted name `a.b.c` as tables within tables."""
    for key, value in table.items():
        if isinstance(value, dict):
            yield from _flattened(value, f"{prefix}{key}.")
        else:
            yield prefix + key, value
