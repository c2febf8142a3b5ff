"""Part files, in each output format."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import cache
from pathlib import Path

from streaming.formats.outfile import open_output
from streaming.job.settings import OutputFormat, OutputSettings
from streaming.records import wire
from streaming.records.arrays import Bytes, as_bytes, flat, from_list, join, spans, take
from streaming.records.batch import NULL, Batch, Lines
from streaming.records.writables import text_form

Write = Callable[[Batch], None]


@contextmanager
def open_part(stem: Path, settings: OutputSettings, block_bytes: int = 1 << 20) -> Iterator[Write]:
    """Write batches to `stem`, plus the codec's suffix if the part is compressed text.

    If the block raises, the file is left unfinished for the caller to remove.
    """
    if settings.format is OutputFormat.NULL:
        yield lambda batch: None
        return
    open_format = _open_text if settings.format is OutputFormat.TEXT else _open_sequence
    if not settings.lazy:
        with open_format(stem, settings, block_bytes) as write:
            yield write
        return
    with ExitStack() as stack:
        opened = cache(lambda: stack.enter_context(open_format(stem, settings, block_bytes)))
        yield lambda batch: opened()(batch) if _has_records(batch) else None


def _has_records(batch: Batch) -> bool:
    return len(batch.data if isinstance(batch, Lines) else batch) > 0  # without finding the lines


@contextmanager
def _open_text(stem: Path, settings: OutputSettings, block_bytes: int) -> Iterator[Write]:
    codec = settings.codec
    path = stem.with_name(stem.name + codec.value) if codec else stem
    with open_output(path, block_bytes) as file:
        compressor = None
        if codec:
            from streaming.formats.codecs import Compressor

            compressor = Compressor(codec, file.write)

        def write(batch: Batch) -> None:
            (compressor or file).write(_text(batch, settings))

        yield write
        if compressor:
            compressor.finish()


@contextmanager
def _open_sequence(path: Path, settings: OutputSettings, block_bytes: int) -> Iterator[Write]:
    from streaming.formats.sequence_writer import SequenceWriter

    with open_output(path, block_bytes) as file:
        writer = SequenceWriter(file.write, settings)
        yield writer.write
        writer.finish()


def _text(batch: Batch, settings: OutputSettings) -> Bytes:
    """Key, separator, value, LF. A null side is left out, along with the separator."""
    if isinstance(batch, Lines):
        return batch.data if settings.verbatim else flat(wire.rejoin(batch, settings.separator))
    pairs = batch.pairs()
    sides = [text_form(side) for side in (pairs.keys, pairs.values) if side.writable != NULL]
    if len(sides) < 2:
        return flat(join(*sides, b"\n")) if sides else as_bytes(b"")
    keys, values = sides
    if not settings.verbatim:
        return flat(join(keys, settings.separator, values, b"\n"))
    separators = take(from_list([b"", settings.separator]), spans(values).sizes.clip(max=1))
    return flat(join(keys, separators, values, b"\n"))
