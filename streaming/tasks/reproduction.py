"""A shell command that shows a program's failure without us."""

import shlex
from collections.abc import Iterable

from streaming.formats.codecs import codec_for
from streaming.formats.stores import is_local
from streaming.job.settings import Protocol
from streaming.programs.command import split_words
from streaming.programs.executable import Executable
from streaming.records import wire
from streaming.records.arrays import Bytes
from streaming.records.batch import Batch, FileLines
from streaming.tasks.bench import Bench

_MAX_INLINE_BYTES = 300
_PRINTF_ESCAPES = {ord(c): s for c, s in zip("\n\t\\%", (r"\n", r"\t", "\\\\", "%%"), strict=True)}


def shell_command(
    bench: Bench, program: Executable, records: Iterable[Batch | Bytes]
) -> str | None:
    """None if the records are too long to spell out and are not simply a stretch of a file."""
    data, stretch = b"", None
    for item in records:
        if isinstance(item, FileLines):
            stretch = range(stretch.start if stretch else item.offset, item.offset + len(item.data))
        if len(data) <= _MAX_INLINE_BYTES:
            spelt = wire.encode(item, program.stdin) if isinstance(item, Batch) else item
            data += spelt[: _MAX_INLINE_BYTES + 1].tobytes()
    if len(data) <= _MAX_INLINE_BYTES:
        source = f"printf {shlex.quote(_printf_format(data))}"
    elif stretch and (path := _plain_file(bench, program)):
        source = f"tail -c +{stretch.start + 1} {shlex.quote(path)} | head -c {len(stretch)}"
    else:
        return None
    # The values of -cmdenv may be secrets, so they are not spelt out.
    needs = f"  # with {', '.join(bench.site.plan.env)} set" if bench.site.plan.env else ""
    return f"{source} | {_as_typed(bench, program)}{needs}"


def _printf_format(data: bytes) -> str:
    text = "".join(
        _PRINTF_ESCAPES.get(byte) or (chr(byte) if 32 <= byte < 127 else f"\\{byte:03o}")
        for byte in data
    )
    return "\\055" + text[1:] if text.startswith("-") else text  # it would be read as an option


def _plain_file(bench: Bench, program: Executable) -> str | None:
    split, spelling = bench.context.split, program.stdin
    if (
        not split
        or len(split.pieces) > 1
        or spelling.protocol is not Protocol.TEXT
        or not spelling.value_only
    ):
        return None
    file = split.pieces[0].file
    lasts = is_local(file.location) and not file.location.startswith(str(bench.site.scratch))
    return file.location if lasts and not codec_for(file.location) else None


def _as_typed(bench: Bench, program: Executable) -> str:
    """The stages as they were started, with paths that outlive the job."""
    places = bench.site.places
    originals = {
        str(places.shipped / name): source
        for source, name in places.shipped_as.items()
        if places.shipped
    }
    typed = {word.rpartition("/")[2]: word for word, _ in split_words(program.command.text)}

    def lasting(word: str) -> str:
        if word in originals:
            return originals[word] if "/" in originals[word] else f"./{originals[word]}"
        if word.startswith(f"{places.launch}/"):
            return "." + word.removeprefix(str(places.launch))
        return word

    def stage(argv: tuple[str, ...]) -> str:
        name = argv[0].rpartition("/")[2]
        on_path = lasting(argv[0]) == argv[0] and typed.get(name) == name
        return shlex.join([name if on_path else lasting(argv[0]), *map(lasting, argv[1:])])

    return " | ".join(map(stage, program.stages))
