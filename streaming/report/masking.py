"""Keep secrets off the page, wherever a program has put them.

Keys, records and stderr reach us cut short, so a secret is recognised by any 8 characters in a
row: with `hunter2-and-more` set, the key `pw=hunter2-an` is shown as `pw=•••`. A value as short
as `1` would match all over. It is hidden only as a whole word, and only in the user's text.
"""

import json
import os
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from urllib.parse import quote, unquote

from streaming.job.errors import UsageError, excerpt, printable
from streaming.job.job import Job
from streaming.job.planning import read_properties

MASK = "•••"
_WINDOW, _SHORT = 8, 4
_LONGEST_TEXT = 20_000

_SECRET_NAME = re.compile(
    r"secret|passw|passphrase|token(?!iz)|credential|authorization|signature|connection.?string"
    r"|(access|api|account|private|encryption).?key|[._-](key|pwd|pass|auth)$|^sig$",
    re.IGNORECASE,
)
_URI_PASSWORD = re.compile(r"://([^/@:\[\s]*:(?!\d+/)(\S*))@")  # but not `host:8020/a@b`
# `NAME=value`, `--name value` or `?name=value`. It only looks ahead, since they can nest.
_SETTING = re.compile(r"""(?<![\w.-])(?=(--[\w.-]+ |[\w.-]+=)(?:'([^']*)|"([^"]*)|([^\s&'"]+)))""")
# In our messages, the user's text is quoted, or indented twice, or is a command to copy.
_USERS_PARTS = [r"(?<=To reproduce: ).*", r"^ {4}.*", r"(?<!\w)'.*'"]


class Mask:
    """Both methods give text that is fit to show: bounded, and with hidden characters escaped."""

    def __init__(self, secrets: Iterable[str], commands: Iterable[str] = ()) -> None:
        spellings = {spelling for secret in secrets for spelling in _spellings(secret)}
        self._pieces = {
            spelling[start : start + _WINDOW]
            for spelling in spellings
            if len(spelling) >= _SHORT
            for start in range(max(1, len(spelling) - _WINDOW + 1))
        }
        self._sizes = {len(piece) for piece in self._pieces}
        short = sorted((s for s in spellings if 0 < len(s) < _SHORT), key=len, reverse=True)
        words = "|".join(map(re.escape, short)) or "(?!)"
        self._words = re.compile(rf"(?:(?<![^\W_])|(?<=\\[nt]))(?:{words})(?![^\W_])")
        typed = [rf"(?<!\w){re.escape(command)}(?!\w)" for command in commands]
        self._users_parts = re.compile("|".join(_USERS_PARTS + typed), re.MULTILINE)

    def text(self, text: str, limit: int = _LONGEST_TEXT) -> str:
        """For what is all the user's: a key, a command, a counter's name, stderr."""
        return self._words.sub(MASK, self._without_long(text, limit))

    def message(self, text: str, limit: int = _LONGEST_TEXT) -> str:
        """For our own sentences, which may quote the user."""
        return self._users_parts.sub(
            lambda part: self._words.sub(MASK, part[0]), self._without_long(text, limit)
        )

    def _without_long(self, whole: str, limit: int) -> str:
        text = printable(_URI_PASSWORD.sub(f"://{MASK}@", whole[:limit]))
        shown = list(text)
        for size in self._sizes:
            for start in range(len(text) - size + 1):
                if text[start : start + size] in self._pieces:
                    shown[start : start + size] = "\0" * size  # `printable` leaves no NUL
        return re.sub("\0+", MASK, "".join(shown)) + "…" * (len(whole) > limit)


def secrets_of(job: Job, on_cluster: bool) -> Iterator[str]:
    properties = {name: str(value) for name, value in job.properties.items()}
    with suppress(UsageError):  # the job will be refused, and that is reported too
        properties |= read_properties(job, Path(job.directory or ".")).values
    yield from job.env.values()
    yield from (value for name, value in properties.items() if _SECRET_NAME.search(name))
    for name, value in os.environ.items():
        # A switch, or the place of a secret, is no secret.
        if _SECRET_NAME.search(name) and len(value) >= _SHORT and not os.path.isfile(value):
            yield value
    for text in (*_texts(job), *properties.values(), *job.env.values(), *os.environ.values()):
        for uri in _URI_PASSWORD.finditer(text):
            yield from (uri[2], unquote(uri[2]))
        for name, *value in _SETTING.findall(text):
            if _SECRET_NAME.search(name[:-1]) and name[:-1].lstrip("-") != "key":
                yield "".join(value)
    default = "~/.ray/auth_token" if on_cluster else ""
    token = os.path.expanduser(os.environ.get("RAY_AUTH_TOKEN_PATH", default))
    if os.path.isfile(token):
        with suppress(OSError), open(token, errors="replace") as file:
            yield file.read(_LONGEST_TEXT)


def _texts(job: Job) -> Iterator[str]:
    for field in vars(job).values():
        items = field if isinstance(field, list | tuple) else [field]
        yield from (item for item in items if isinstance(item, str))


def _spellings(secret: str) -> set[str]:
    """The ways in which our messages, and programs, are apt to write it."""
    secret = secret.strip()
    if len(secret) < _SHORT:
        return {printable(secret)}
    data = os.fsencode(secret)
    spellings = {
        secret,
        secret.lower(),
        secret.upper(),
        *(
            line.strip()
            for line in (*re.split(r"[\t\r\n]", secret), *secret.split())
            if len(line.strip()) >= _SHORT
        ),
        data.decode(errors="replace"),
        excerpt(data, len(data))[1:-1],
        repr(data)[2:-1],
        json.dumps(secret)[1:-1],
        quote(data, safe=""),
        # As an argument of printf, in a command that reproduces a failure.
        "".join(chr(byte) if 32 <= byte < 127 else f"\\{byte:03o}" for byte in data)
        .replace("%", "%%")
        .replace("'", "'\"'\"'"),
    }
    return set(map(printable, spellings))
