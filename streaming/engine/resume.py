"""Where `-resume` keeps finished map work."""

import os
import zlib
from pathlib import Path

from streaming.engine.folders import scratch_root
from streaming.engine.local_output import beside
from streaming.formats import stores
from streaming.job.plan import Plan


def checkpoint_folder(plan: Plan, output: str) -> Path:
    """Beside a local output, where it survives a restart; otherwise with the scratch folders."""
    if stores.is_local(output):
        return beside(Path(output), "resume")
    name = f"streaming-resume-{os.getuid()}-{zlib.crc32(os.fsencode(output)):08x}"
    return scratch_root(plan.scratch_root, plan.directory) / name
