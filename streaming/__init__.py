"""Hadoop Streaming without Hadoop.

    job = streaming.Job(input="in", output="out", mapper="./m.py", reducer="./r.py")
    result = streaming.run(job)

Names are imported when first used, so that the command line pays only for what it does.
"""

from importlib import import_module

from streaming.job.version import VERSION

TYPE_CHECKING = False
if TYPE_CHECKING:
    from streaming.api import run, run_async
    from streaming.engine.result import Result
    from streaming.flow.model import Flow, Step
    from streaming.flow.run import FlowFailed, run_flow, run_flow_async
    from streaming.flow.toml_file import load_flow
    from streaming.job.errors import JobRefused, StreamingError, TaskFailed, UsageError
    from streaming.job.job import Job

__version__ = VERSION
__all__ = [
    "Flow",
    "FlowFailed",
    "Job",
    "JobRefused",
    "Result",
    "Step",
    "StreamingError",
    "TaskFailed",
    "UsageError",
    "load_flow",
    "run",
    "run_async",
    "run_flow",
    "run_flow_async",
]

_HOMES = {
    "Job": "job.job",
    "Result": "engine.result",
    "load_flow": "flow.toml_file",
    **dict.fromkeys(("run", "run_async"), "api"),
    **dict.fromkeys(("Flow", "Step"), "flow.model"),
    **dict.fromkeys(("FlowFailed", "run_flow", "run_flow_async"), "flow.run"),
}


def __getattr__(name: str) -> object:
    if name not in __all__:
        raise AttributeError(f"module 'streaming' has no attribute '{name}'")
    return getattr(import_module(f"streaming.{_HOMES.get(name, 'job.errors')}"), name)
