"""A Pipes binary as a mapper or a reducer.

A binary may have a record reader or writer of its own. It does not say so, but it stops if the
parent's guess is wrong. So unless the job tells us, we offer to do that work, and if the child
refuses we start it again and remember.
"""

import os
import re
import shutil
from collections.abc import Iterable, Iterator
from itertools import chain
from pathlib import Path
from typing import cast

from streaming.job.counters import MAP_INPUT_RECORDS
from streaming.job.errors import ProgramError
from streaming.job.properties import OLD_NAMES, P
from streaming.job.settings import PipesProgram, Role
from streaming.job.splits import Piece, Split
from streaming.programs.command import Argv, Places, startable
from streaming.programs.pipes import down
from streaming.programs.pipes.child import Child
from streaming.programs.pipes.results import Records
from streaming.programs.pipes.up import Messages
from streaming.programs.program import Context, Program, Sink, Source
from streaming.records.arrays import Bytes, as_bytes
from streaming.records.batch import TEXT, Batch, no_pairs

_MISMATCH = re.compile(r"Record(Reader|Writer) (defined when not needed|not defined)")
# A child that refuses reads no input, so we get no further than a socket holds: about 4 MiB.
_REPLAY_BYTES = 8 << 20
_HADOOP_DEFAULTS = {P.SORT_MB.key: "100"}


def pipes_program(spec: PipesProgram, role: Role, places: Places) -> Program:
    """Raises UsageError if it could not start."""
    assert places.shipped, "the binary is always shipped"
    words = [spec.interpreter, str(places.shipped / spec.path)] if spec.interpreter else [spec.path]
    return Pipes(spec, role, startable(words, "-program", places))


class Pipes:
    stdin = None

    def __init__(self, spec: PipesProgram, role: Role, argv: Argv) -> None:
        self.role, self.name = role, f"`{spec.path}`"
        self._spec, self._argv = spec, argv
        self._types = spec.key_class or TEXT, spec.value_class or TEXT
        self._maps = role is Role.MAPPER
        self._flag = P.PIPES_READS if self._maps else P.PIPES_WRITES
        self._told = spec.parent_reads if self._maps else spec.parent_writes
        self._piped = (
            self._told is not False
        )  # we read a mapper's input, or write a reducer's output

    async def run(self, source: Source, sink: Sink, context: Context) -> None:
        feed = _Input(cast(Iterable[Batch], source), self._maps)
        sink(no_pairs(*self._types))
        while True:
            piped = self._piped
            try:
                return await self._run_once(piped, feed, sink, context)
            except ProgramError as error:
                if not (mismatch := _MISMATCH.search(context.log.tail())):
                    raise
                if self._told is not None or not piped:
                    raise self._wrong_flag(mismatch[1].lower(), piped) from error
                self._piped = False
                if not feed.can_replay:
                    raise
            context.log.path.unlink(missing_ok=True)  # the refusal was no fault of the user's

    async def _run_once(self, piped: bool, feed: "_Input", sink: Sink, context: Context) -> None:
        own_reader, own_writer = self._maps and not piped, not (self._maps or piped)
        records = Records(self._types, context.reducers if self._maps else 0)

        def receive(messages: Messages) -> None:
            if batch := records.among(messages):
                if own_writer:
                    raise self._wrong_flag("writer", piped)
                feed.forget()
                sink(batch)

        properties = {**_HADOOP_DEFAULTS, **context.properties, self._flag.key: str(piped).lower()}
        if context.split is None:
            order = down.run_reduce(piped)
        elif piped:
            file, start, length, _ = context.split.pieces[0]
            order = down.run_map(file.uri, start, length, context.reducers, piped)
        else:
            context.log.counters[MAP_INPUT_RECORDS] -= feed.records  # read for nothing
            if not (piece := _own_piece(context.split, self._spec.splits_files)):
                return
            file, start, length, _ = piece
            properties[P.INPUT_LENGTH.key] = str(length)
            order = down.run_map(file.location, start, length, context.reducers, piped)
        if own_writer:
            _empty(context.output)
        properties |= {old: properties[new] for new, old in OLD_NAMES.items() if new in properties}
        commands = chain([as_bytes(down.opening(properties) + order)], () if own_reader else feed)
        kept = context.output / "_pipes" / properties[P.TASK_ID.key] / "downlink.data"
        child = Child(commands, receive, context, kept if self._spec.keep_commands else None)
        await child.run(self._argv)
        if not (own_reader or feed.ended):
            raise ProgramError("said that it had finished before it had read all its input")
        if own_writer and feed.records and not set(os.listdir(context.output)) - {"_pipes"}:
            context.log.write(f"its own writer left no file in {P.TASK_OUTPUT_DIR.key}\n".encode())

    def _wrong_flag(self, part: str, piped: bool) -> ProgramError:
        return ProgramError(
            f"has {'a' if piped else 'no'} record {part} of its own, "
            f"but {self._flag.key} is {str(piped).lower()}",
            hint="Leave that property unset. -inputformat and -writer also set it to true.",
            lasting=True,
        )


class _Input:
    """A task's input as messages. Its start is kept, in case a second child needs it."""

    def __init__(self, batches: Iterable[Batch], maps: bool) -> None:
        self.records, self.ended, self.can_replay = 0, False, True
        self._chunks = (down.map_input if maps else down.reduce_input)(self._counted(batches))
        self._kept: list[Bytes] = []

    def __iter__(self) -> Iterator[Bytes]:
        yield from list(self._kept)
        sent = 0
        for chunk in self._chunks:
            if self.can_replay:
                self._kept.append(chunk)
            yield chunk
            if (sent := sent + len(chunk)) > _REPLAY_BYTES:
                self.forget()

    def forget(self) -> None:
        self.can_replay = False
        self._kept.clear()

    def _counted(self, batches: Iterable[Batch]) -> Iterator[Batch]:
        for batch in batches:
            self.records += len(batch)
            yield batch
        self.ended = True


def _own_piece(split: Split, splits_files: bool) -> Piece | None:
    """What a child's own reader is to read, if anything.

    Readers such as that of Hadoop's example ignore the range, and would read a file once for each
    of its splits. So unless the job asks for splits, a file's first split stands for all of it.
    """
    piece, *others = split.pieces
    if others:
        raise ProgramError(
            "has a record reader of its own, which cannot take a split of several files",
            hint="Drop CombineTextInputFormat.",
            lasting=True,
        )
    file = piece.file
    if splits_files and not file.unpacked:
        return piece
    is_copy = file.unpacked and os.path.isabs(file.location)
    size = os.path.getsize(file.location) if is_copy else file.size
    return None if piece.start else Piece(file, 0, size)


def _empty(output: Path) -> None:
    """Leave the folder to the child's own writer.

    The task's part file goes too. It is open, but without a name it can neither clash with the
    child's file nor appear beside it.
    """
    for path in output.iterdir():
        if path.is_dir() and not path.is_symlink():
            shutil.rmtree(path)
        else:
            path.unlink()
