"""What would stop a step, found before any step runs."""

from pathlib import Path
from typing import NamedTuple

from streaming.engine.destination import open_destination
from streaming.engine.folders import open_scratch, scratch_root
from streaming.engine.journal import Journal
from streaming.flow.graph import Node
from streaming.flow.model import naming_step
from streaming.flow.receipts import Receipt, Untrusted, load_receipt
from streaming.formats import stores
from streaming.formats.listing import list_inputs
from streaming.job.errors import JobRefused, UsageError
from streaming.programs.command import Places
from streaming.programs.watchdog import Watchdog
from streaming.tasks.shipping import stage_shipments
from streaming.tasks.site import Share, make_site


class Ready(NamedTuple):
    node: Node
    places: Places  # where its programs are
    receipt: Receipt | None  # of an output that this flow wrote earlier
    doubt: str  # why an existing output has no receipt to go by


def check_step(node: Node, flow: str, resume: bool, share: Share, watchdog: Watchdog) -> Ready:
    """Raises StreamingError, and leaves every file as it was."""
    plan = node.outside
    root = scratch_root(plan.scratch_root, plan.directory)
    with (
        naming_step(node.name),
        stores.failures("prepare it"),
        open_scratch(root, watchdog) as scratch,
    ):
        for file in list_inputs(plan.input, plan.directory, scratch, node.output):
            if Path(file.location).is_relative_to(scratch):
                raise UsageError(f"input {file.name} can be read only once; save it to a file")
        shipped = stage_shipments(plan.shipments, plan.directory, scratch)
        site = make_site(plan, share, scratch, shipped, scratch, None, watchdog)
        receipt, doubt = _earlier_output(node, flow) if resume else (None, "")
        try:
            if receipt is None:
                with open_destination(plan, Journal(lambda _: None).job_id, scratch, watchdog):
                    pass  # a claim that is given up again proves that the output can be had
        except JobRefused as error:
            raise JobRefused(
                f"{error}\nIt cannot be resumed: {doubt}" if doubt else error
            ) from None
    return Ready(node, site.places._replace(shipped=None), receipt, doubt)


def _earlier_output(node: Node, flow: str) -> tuple[Receipt | None, str]:
    try:
        return (load_receipt(node.output, flow) if stores.look_up(node.output) else None), ""
    except Untrusted as doubt:
        return None, str(doubt)
