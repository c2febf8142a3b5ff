"""The input of one map task."""

from typing import NamedTuple


class InputFile(NamedTuple):
    location: str  # an absolute local path, or a URI
    name: str  # as the user would write it, for messages
    size: int
    modified_ns: int = 0

    @property
    def uri(self) -> str:
        """As Hadoop gives it to programs."""
        return f"file:{self.location}" if self.location.startswith("/") else self.location


class Piece(NamedTuple):
    """A byte range of a file. The format decides which records it owns."""

    file: InputFile
    start: int
    length: int


class Split(NamedTuple):
    pieces: tuple[Piece, ...]  # one, but for CombineTextInputFormat

    @property
    def length(self) -> int:
        return sum(piece.length for piece in self.pieces)

    def __str__(self) -> str:
        file, start, length = self.pieces[0]
        if len(self.pieces) > 1:
            return f"{file.name} and {len(self.pieces) - 1:,} more"
        if length == file.size:
            return file.name
        return f"{file.name} (bytes {start:,} to {start + length:,})"
