"""Turn every HDFS path of a job into the real path inside the root."""

import dataclasses
import os
from collections.abc import Iterator, Sequence
from pathlib import Path

from streaming.cli.options import Options
from streaming.cli.shims.places import Place, expand, locate, scheme_of, walk
from streaming.formats.globs import split_commas
from streaming.job.errors import JobRefused, UsageError
from streaming.job.job import Job, StrPath
from streaming.job.planning import plan_job
from streaming.job.properties import P, Properties
from streaming.job.settings import ByCutPoints

_PATH_PROPERTIES = (P.INPUT_DIR, P.OUTPUT_DIR, P.CACHE_FILES, P.CACHE_ARCHIVES, P.PIPES_PROGRAM)


def inside_root(job: Job, options: Options, root: str) -> tuple[Job, str]:
    """The job as it is to run, and the name of its output for the log."""
    plan = plan_job(job)
    properties = Properties(plan.properties)

    def shipped(given: Sequence[StrPath], option: str, known: P) -> list[str]:
        # A plain path after -file, -files or -archives is local. In the cache, it is on HDFS.
        listed = [item for item in properties.word(known).split(",") if item]
        cached = {*listed, *(item for word in options.get(option, ()) for item in word.split(","))}
        return [
            _shipment(item, root) if item in cached or scheme_of(item) == "hdfs" else item
            for item in (*(os.fspath(path) for path in given), *listed)
        ]

    moved = {known.key for known in _PATH_PROPERTIES}
    kept = {name: plan.properties[name] for name in job.properties if name not in moved}
    if isinstance(cuts := plan.partitioner, ByCutPoints):
        is_shipped = any(cuts.path == shipment.name for shipment in plan.shipments)
        if _is_hdfs(cuts.path) and not is_shipped:
            kept[P.CUT_POINTS.key] = locate(cuts.path, root).path
    program = properties.word(P.PIPES_PROGRAM)
    if "," in program:
        raise UsageError(f"-program {program}: name one program, with no comma")
    output, shown = _output(plan.destination, root)
    return dataclasses.replace(
        job,
        input=[path for word in plan.input.paths for path in _inputs(word, root)],
        output=output,
        files=shipped(job.files, "cacheFile", P.CACHE_FILES),
        archives=shipped(job.archives, "cacheArchive", P.CACHE_ARCHIVES),
        pipes=_shipment(program, root) if program else None,
        properties=kept,
    ), shown


def _is_hdfs(text: str) -> bool:
    return text != "-" and scheme_of(text) in ("", "hdfs")


def _inputs(word: str, root: str) -> Iterator[StrPath]:
    """Patterns are expanded here, so that the job reads only what has been checked."""
    for pattern in split_commas(word):
        if not _is_hdfs(pattern):
            yield pattern
            continue
        if not (places := expand(pattern, root)):
            raise JobRefused(
                f"Input path does not exist: {pattern} (HDFS is the folder {root}); "
                "copy it there with hadoop fs -put, or write file:///path for the real disk"
            )
        # If all are hidden, the job refuses them and says why.
        visible = [place for place in places if not place.name.startswith(("_", "."))]
        yield from (Path(_checked_throughout(place)) for place in visible or places)


def _output(text: str, root: str) -> tuple[str, str]:
    if not _is_hdfs(text):
        return text, text
    place = locate(text, root)
    if not place.names:
        raise JobRefused(f"output {text} is the root of HDFS; name a folder that does not exist")
    return place.path, "hdfs:///" + "/".join(place.names)


def _shipment(item: str, root: str) -> str:
    source, mark, name = item.partition("#")
    if not _is_hdfs(source):
        return item
    if "#" in root:
        raise UsageError(f"cannot ship from {root}; give streaming shims a -root without a #")
    return _checked_throughout(locate(source, root)) + mark + name


def _checked_throughout(place: Place) -> str:
    """Walking refuses any link below `place` that leads out."""
    for _ in walk(place, checksums=True):
        pass
    return place.path
