"""The input of one map task."""

from typing import NamedTuple


class InputFile(NamedTuple):
    location: str  # an absolute local path, or a URI
    name: str  # as the user would write it, for messages
    size: int
    modified_ns: int = 0
    unpacked: str | None = None  # a decompressed copy to read instead; `size` is then the copy's

    @property
    def read_from(self) -> str:
        """The location of the bytes that tasks read."""
        return self.unpacked or self.location

    @property
    def uri(self) -> str:
        """As Hadoop gives it to programs."""
        return f"file:{self.location}" if self.location.startswith("/") else self.location


class Piece(NamedTuple):
    """A byte range of a file. The format decides which records it owns."""

    file: InputFile
    start: int
    length: int
    # NLine pieces start one byte before their first line: at 0, if an empty line precedes it.
    follows_empty_line: bool = False

    @property
    def end(self) -> int:
        return self.start + self.length


class Split(NamedTuple):
    pieces: tuple[Piece, ...]  # one, but for CombineTextInputFormat

    @property
    def length(self) -> int:
        return sum(piece.length for piece in self.pieces)

    def __str__(self) -> str:
        file, start, length, _ = self.pieces[0]
        if len(self.pieces) > 1:
            return f"{file.name} and {len(self.pieces) - 1:,} more"
        if length == file.size:
            return file.name
        return f"{file.name} (bytes {start:,} to {start + length:,})"
