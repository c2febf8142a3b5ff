"""What a successful job leaves."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from streaming.formats import stores
from streaming.formats.readers import read_split
from streaming.job.errors import UsageError
from streaming.job.settings import InputFormat, InputSettings, OutputFormat, OutputSettings
from streaming.job.splits import InputFile, Piece, Split
from streaming.records.batch import FileLines, Lines

_PART = re.compile(r"part-\d+(\.\w+)?")


@dataclass(frozen=True)
class Result:
    output: str
    """An absolute path or a URI; `-` if the job wrote to standard output."""

    counters: dict[str, dict[str, int]]
    """As `counters[group][name]`."""

    _settings: OutputSettings = field(repr=False)
    _any_name: bool = field(default=False, repr=False)

    @property
    def parts(self) -> list[Path | str]:
        """The part files in order: paths, or URIs on a store."""
        return [
            Path(f.location) if stores.is_local(f.location) else f.location for f in self._files()
        ]

    def records(self) -> Iterator[tuple[str, str]]:
        """Each key and value, part by part. Bytes that are not UTF-8 come as surrogate escapes."""
        if self.output == "-":
            raise UsageError("the records went to standard output; give the job an output folder")
        is_text = self._settings.format is OutputFormat.TEXT
        settings = InputSettings(
            format=InputFormat.TEXT if is_text else InputFormat.SEQUENCE_AS_TEXT
        )
        for file in self._files():
            for batch in read_split(Split((Piece(file, 0, file.size),)), settings, 1 << 20):
                if isinstance(batch, FileLines):
                    batch = Lines(batch.plain, self._settings.separator)
                pairs = batch.pairs()
                keys, values = (
                    [item.decode(errors="surrogateescape") for item in column.strings.to_pylist()]
                    for column in (pairs.keys, pairs.values)
                )
                yield from zip(keys, values, strict=True)

    def _files(self) -> list[InputFile]:
        entries = [] if self.output == "-" else stores.children(self.output)
        visible = [e for e in entries if not e.is_folder and not e.name.startswith(("_", "."))]
        # A Pipes program's own writer may name them as it likes.
        parts = [entry for entry in visible if _PART.fullmatch(entry.name)] or (
            visible if self._any_name else []
        )
        parts.sort(key=lambda entry: (len(entry.name), entry.name))
        return [InputFile(part.location, part.location, part.size) for part in parts]
