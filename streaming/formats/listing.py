"""From the words after `-input` to files."""

import os
import posixpath
import stat
import tempfile
from collections.abc import Iterator
from pathlib import Path

from streaming.formats import globs, stores
from streaming.formats.magic import MAGIC_BYTES, refuse_compressed
from streaming.formats.stores import Entry
from streaming.job.errors import JobRefused, UsageError, printable, suggestion
from streaming.job.settings import InputFormat, InputSettings
from streaming.job.splits import InputFile

_STDIN = "-"
_RECURSIVE = "mapreduce.input.fileinputformat.input.dir.recursive"
_SEQUENCE_FORMATS = (InputFormat.SEQUENCE, InputFormat.SEQUENCE_AS_TEXT)
_BINARY_FORMATS = (*_SEQUENCE_FORMATS, InputFormat.FIXED_LENGTH)

# These cannot have a suffix to pick a codec.
_NAMELESS = (_STDIN, "/dev/stdin", "/dev/fd/")

# These mean something else to each process, and what /proc and /sys hold has no true size.
_STREAMS = ("/dev/stdin", "/dev/fd/", "/proc/", "/sys/")


def list_inputs(
    settings: InputSettings, cwd: Path, scratch: Path, output: str = ""
) -> list[InputFile]:
    """The files in input order: bytewise by location. A file named twice is there twice.

    What can be read only once, such as a pipe, is copied into `scratch`. A subfolder that is
    there only to hold the location `output` is passed over.
    """
    found: list[tuple[Entry, str]] = []
    for pattern in _patterns(settings):
        if pattern == _STDIN:
            found.append((Entry(_STDIN, stat.S_IFIFO), "stdin"))
            continue
        with stores.failures(f"list input {pattern}", JobRefused):
            for match, name in visible_matches(pattern, cwd):
                found += (
                    _files(match, name, settings, output) if match.is_folder else [(match, name)]
                )
    found.sort(key=lambda named: os.fsencode(named[0].location))
    files: dict[str, InputFile] = {}
    for entry, name in found:
        if entry.location not in files:
            files[entry.location] = _input_file(entry, printable(name), settings, scratch)
    return [files[entry.location] for entry, _ in found]


def require_inputs_beside(output: str, settings: InputSettings, cwd: Path) -> None:
    """Raises JobRefused, as `list_inputs` would, for a pattern that matches nothing.

    Call it before making folders for `output`, which would pass for an input that is empty. So
    for a local output it looks only at local inputs, and for a remote one at remote inputs.
    """
    is_local = stores.is_local(output)
    for pattern in _patterns(settings):
        if pattern != _STDIN and stores.is_local(stores.resolve(pattern, cwd)) == is_local:
            with stores.failures(f"list input {pattern}", JobRefused):
                visible_matches(pattern, cwd)


def _patterns(settings: InputSettings) -> Iterator[str]:
    for word in settings.paths:
        stores.split_root(word)  # refuses credentials before a comma can cut them in two
        yield from globs.split_commas(word)


def _hidden(name: str) -> bool:
    return name.startswith(("_", ".")) and name not in (".", "..")


def all_matches(pattern: str, cwd: Path) -> list[tuple[Entry, str]]:
    """Hidden ones too. Each comes once, with its name."""
    matches = {
        entry.location: (entry, name)
        for alternative in globs.expand_braces(pattern)
        for entry, name in _matches(alternative, cwd)
    }
    return list(matches.values())


def visible_matches(pattern: str, cwd: Path) -> list[tuple[Entry, str]]:
    if not pattern:
        raise UsageError("-input has an empty path; remove the stray comma or the empty word")
    matches = all_matches(pattern, cwd)
    visible = [match for match in matches if not _hidden(posixpath.basename(match[1]))]
    if visible:
        return visible
    if matches:
        complaint = "is hidden: names that start with _ or . are skipped; rename it"
    else:
        complaint = _why_unmatched(pattern, stores.resolve(pattern, cwd))
    raise JobRefused(printable(f"input {pattern} {complaint}"))


def _why_unmatched(pattern: str, location: str) -> str:
    if globs.literal(pattern) != pattern or "{" in pattern:
        if stores.is_local(location) and os.path.exists(location):
            return "is read as a pattern and matches nothing; put \\ before each of \\ * ? [ {"
        return "matches no files; check the pattern"
    folder, name = posixpath.split(location)
    readable = stores.is_local(location) and os.path.isdir(folder) and os.access(folder, os.R_OK)
    near = suggestion(name, os.listdir(folder)) if readable else ""
    return "does not exist" + (near or "; check the path")


def _matches(pattern: str, cwd: Path) -> list[tuple[Entry, str]]:
    """What a brace-free pattern matches, each with its name as the user would write it."""
    root, path = stores.split_root(pattern)
    # Only a wildcard costs a listing, and that listing also describes what it finds.
    reached: list[tuple[str, Entry | None]] = [(root, None)]
    for component in filter(None, path.split("/")):
        if (plain := globs.literal(component)) is not None:
            reached = [(_joined(name, plain), None) for name, _ in reached]
            continue
        matches = globs.matcher(component)
        reached = [
            (_joined(name, entry.name), entry)
            for name, known in reached
            if known is None or known.is_folder
            for entry in stores.children(_located(name, root, cwd))
            if matches(entry.name)
        ]
    entries = (
        (known or stores.look_up(_located(name, root, cwd)), name) for name, known in reached
    )
    return [(entry, name) for entry, name in entries if entry]


def _joined(folder: str, name: str) -> str:
    return stores.child(folder, name) if folder else name


def _located(name: str, root: str, cwd: Path) -> str:
    return stores.resolve(name if root else f"./{name}", cwd)


def _files(
    folder: Entry, name: str, settings: InputSettings, output: str, ancestors: tuple[str, ...] = ()
) -> Iterator[tuple[Entry, str]]:
    """The files that a folder stands for."""
    if settings.recursive and not stores.is_local(folder.location):
        for path, entry in stores.objects_below(folder.location).items():
            if not any(map(_hidden, path.split("/"))):
                yield entry, stores.child(name, path)
        return
    real = os.path.realpath(folder.location)
    if real in ancestors:
        raise JobRefused(printable(f"input {name} links back to {real}; remove the link"))
    entries = {e.name: e for e in _visible(folder.location) if not _only_leads_to(output, e)}
    sequences = settings.format in _SEQUENCE_FORMATS
    if sequences and entries.keys() == {"data", "index"}:  # a MapFile
        del entries["index"]
    for entry in entries.values():
        inner = stores.child(name, entry.name)
        if entry.mode in (stat.S_IFREG, stat.S_IFLNK):
            yield entry, inner
        elif not entry.is_folder:
            # Nobody may ever write to a pipe that merely lies in a folder.
            raise JobRefused(printable(f"input {inner} is not a regular file; move it away"))
        elif settings.recursive:
            yield from _files(entry, inner, settings, output, (*ancestors, real))
        elif settings.ignore_subdirectories:
            continue
        elif sequences and (data := stores.look_up(f"{entry.location}/data")):
            yield data, f"{inner}/data"
        else:
            remedy = f"add -D {_RECURSIVE}=true to read it too"
            raise JobRefused(printable(f"input {name} holds the folder {inner}; {remedy}"))


def _visible(folder: str) -> list[Entry]:
    return [entry for entry in stores.children(folder) if not _hidden(entry.name)]


def _only_leads_to(output: str, entry: Entry) -> bool:
    """Is this the output or a folder above it, with nothing to read in it at any depth?

    Its content decides, not who made it, since a killed job or `-resume` leaves it for the next.
    """
    if not (output and entry.is_folder):
        return False
    if not f"{stores.identity(output)}/".startswith(f"{stores.identity(entry.location)}/"):
        return False
    inside = _visible(entry.location)
    return all(not os.path.islink(e.location) and _only_leads_to(output, e) for e in inside)


def _input_file(entry: Entry, name: str, settings: InputSettings, scratch: Path) -> InputFile:
    must_be_plain = entry.location.startswith(_NAMELESS) and settings.format not in _BINARY_FORMATS
    if entry.location == _STDIN:
        return _copied(0, "stdin", name, scratch, must_be_plain)
    if entry.mode == stat.S_IFLNK:
        raise JobRefused(f"input {name} is a link that leads nowhere; mend or remove it")
    if stores.is_local(entry.location):
        with stores.failures(f"read input {name}", JobRefused):
            descriptor = os.open(entry.location, os.O_RDONLY)
        try:
            if entry.mode != stat.S_IFREG or entry.location.startswith(_STREAMS):
                return _copied(descriptor, entry.name, name, scratch, must_be_plain)
        finally:
            os.close(descriptor)
    return InputFile(entry.location, name, entry.size, entry.modified_ns)


def _copied(
    descriptor: int, base_name: str, name: str, scratch: Path, must_be_plain: bool
) -> InputFile:
    """The copy keeps `base_name`, whose suffix picks the codec."""
    with stores.failures(f"copy input {name} into {scratch}"):
        copy = Path(tempfile.mkdtemp(prefix="input-", dir=scratch), base_name).absolute()
        with (
            open(descriptor, "rb", buffering=0, closefd=False) as source,
            copy.open("wb") as target,
        ):
            head = b""
            while chunk := source.read(1 << 20):
                if must_be_plain and len(head) < MAGIC_BYTES:  # a pipe may give a byte at a time
                    head += chunk[:MAGIC_BYTES]
                    refuse_compressed(head, name)
                target.write(chunk)
        status = copy.stat()
    return InputFile(str(copy), name, status.st_size, status.st_mtime_ns)
