"""One job on one machine: what its attempts there have in common."""

import os
from collections.abc import Mapping
from functools import partial
from pathlib import Path
from typing import NamedTuple

from streaming.job.plan import Plan
from streaming.programs.command import Places
from streaming.programs.watchdog import Watchdog
from streaming.shuffle.runs import Budget, PageCodec, Tuning
from streaming.tasks.cast import Cast, command_stages, make_cast, words_of
from streaming.tasks.environment import exported, inherited_environment
from streaming.tasks.shipping import working_links

# Larger blocks and windows fall out of the processor's cache; smaller ones make more work of
# merging. A block that shrinks to its distinct records gains more from size than it loses.
_MAX_BLOCK_BYTES = 16 << 20
_MAX_REPETITIVE_BLOCK_BYTES = 32 << 20
_MAX_WINDOW_BYTES = 8 << 20
_MIN_BLOCK_BYTES = 16 << 10
_MAX_CHUNK_BYTES = 1 << 20  # what a pipe holds
_MAX_LARGE_CHUNK_BYTES = 4 << 20
# A chunk of very short lines weighs many times its size.
_CHUNKS_PER_BLOCK = 8
# A worker holds a block that is filling, one being sorted, and that one's sorted copy.
_BLOCKS_PER_WORKER = 3.5
_MAX_THREADS_PER_TASK = 4
# A merge holds a page of each run, in the room of two blocks, so this makes the fan-in 320.
_PAGES_PER_BLOCK = 160
_MAX_SLACK_BYTES = 512 << 20


class Share(NamedTuple):
    """The part of a machine that jobs may use. Jobs that run together have the same one."""

    workers: int
    memory: int
    budget: Budget


def make_share(workers: int, memory: int) -> Share:
    """Up to half goes to the workers' blocks. What allocators do not waste is for finished runs."""
    working = int(_block_bytes(workers, memory) * workers * _BLOCKS_PER_WORKER)
    slack = min(working * 3 // 4, _MAX_SLACK_BYTES)
    return Share(workers, memory, Budget(max(0, memory - working - slack)))


def _block_bytes(workers: int, memory: int) -> int:
    fair = int(memory / 2 / workers / _BLOCKS_PER_WORKER)
    return max(_MIN_BLOCK_BYTES, min(_MAX_REPETITIVE_BLOCK_BYTES, fair))


class Site(NamedTuple):
    plan: Plan
    share: Share
    cast: Cast
    places: Places
    links: Mapping[str, Path] | None  # for a private working folder; None to work in the launch one
    environment: Mapping[str, str]
    staging: Path  # attempts make their output folders here
    remote_output: str | None  # a URI to upload those folders to
    watchdog: Watchdog

    @property
    def scratch(self) -> Path:
        return self.places.scratch

    @property
    def chunk_bytes(self) -> int:
        """How much to read at once."""
        return min(_MAX_CHUNK_BYTES, self.large_chunk_bytes)

    @property
    def large_chunk_bytes(self) -> int:
        """How much to write to a part, or to read of map output: a block that needs no copy."""
        room = _block_bytes(self.share.workers, self.share.memory)
        return min(_MAX_LARGE_CHUNK_BYTES, room // _CHUNKS_PER_BLOCK)

    def tuning(self, tasks: int) -> Tuning:
        """For one of `tasks` tasks. If they are fewer than the workers, each gets more threads."""
        workers, memory, _ = self.share
        room = _block_bytes(workers, memory)
        page = max(4 << 10, min(256 << 10, room // _PAGES_PER_BLOCK))
        # A task's pipes keep one worker busy. A thread too many only fights for the GIL.
        threads = 0
        if 0 < tasks < workers:
            threads = max(1, min(_MAX_THREADS_PER_TASK, workers // tasks - 1))
        block, window = min(room, _MAX_BLOCK_BYTES), min(room * 3 // 4, _MAX_WINDOW_BYTES)
        return Tuning(block, window, page, 2 * room // page, threads, self._page_codec(), room)

    def _page_codec(self) -> PageCodec | None:
        if (codec := self.plan.spill_codec) is None:
            return None
        from streaming.formats.codecs import compress_block, decompress_block

        return PageCodec(partial(compress_block, codec), partial(decompress_block, codec))


def make_site(
    plan: Plan,
    share: Share,
    scratch: Path,
    shipped: Path | None,
    staging: Path,
    remote_output: str | None,
    watchdog: Watchdog,
) -> Site:
    """Raises UsageError for a program that could not start."""
    environment = inherited_environment() | exported(plan.properties, plan.truncate_limit)
    search_path = plan.env.get("PATH", environment.get("PATH", "/usr/bin:/bin"))
    names = {shipment.source: shipment.name for shipment in plan.shipments if not shipment.unpack}
    places = Places(plan.directory, shipped, search_path, scratch, names)
    for option, policy in (("-mapdebug", plan.map_policy), ("-reducedebug", plan.reduce_policy)):
        if policy.debug_script:
            command_stages(policy.debug_script, option, places)
    words = words_of(plan)
    links = (
        working_links(shipped, plan.directory, [*words, *plan.env.values()]) if shipped else None
    )
    if shipped and any(shipped.glob("*.py")):
        # On Hadoop a shipped module lies beside even a script that was not shipped.
        folders = environment.get("PYTHONPATH"), str(shipped)
        environment["PYTHONPATH"] = os.pathsep.join(filter(None, folders))
    cast = make_cast(plan, places)
    return Site(plan, share, cast, places, links, environment, staging, remote_output, watchdog)
