"""Which step needs which. Nothing here reads a file.

A step needs those that it names in `reads` and `after`. It also needs any step whose output its
input or shipped files lie in: given `input = "out/count/part-*"`, it waits for the step with
`output = "out/count"`, and cannot read what an earlier run left there.
"""

import os
import posixpath
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from graphlib import CycleError, TopologicalSorter
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple, TypeAlias, cast

from streaming.flow.model import Flow, Step, naming_step
from streaming.formats import globs, stores
from streaming.job.errors import UsageError, suggestion
from streaming.job.job import Job, StrPath
from streaming.job.plan import Plan
from streaming.job.planning import escape_glob, plan_job

_Tree: TypeAlias = dict[str, "_Tree | str"]
"""Folders by name, down to each output, where its step is named."""


class Node(NamedTuple):
    name: str
    job: Job  # with the outputs that it reads among its inputs
    plan: Plan
    output: str  # a location
    needs: tuple[str, ...]
    outside: Plan  # with only the inputs and shipped files that no step makes


class _Exactly(NamedTuple):
    """An input that is not a glob. A Path would do, but for the `//` of a URI."""

    location: str

    def __fspath__(self) -> str:
        return self.location


def plan_flow(flow: Flow) -> list[Node]:
    """Each step comes after those that it needs. Raises UsageError."""
    if not flow.steps:
        raise UsageError("the flow has no steps; put each under [steps.NAME]")
    if odd := [name for name, step in flow.steps.items() if not isinstance(step, Step)]:
        raise UsageError(f"step {odd[0]} is not a Step; write Step(Job(...))")
    outputs = {name: _output(name, step.job) for name, step in flow.steps.items()}
    places = {name: _components(output) for name, output in outputs.items()}
    _refuse_overlaps(places, outputs)
    tree = _as_tree(places)
    nodes = {name: _node(name, step, outputs, tree) for name, step in flow.steps.items()}
    try:
        order = TopologicalSorter({name: node.needs for name, node in nodes.items()}).static_order()
        return [nodes[name] for name in order]
    except CycleError as error:
        cycle = " needs ".join(reversed(error.args[1]))
        raise UsageError(f"the steps form a cycle: {cycle}; remove one of the links") from None


def _output(name: str, job: Job) -> str:
    with naming_step(name):
        if (output := os.fspath(job.output)) in ("", "-"):
            raise UsageError("output must name a folder, such as out/" + name)
        return stores.resolve(output, Path(job.directory or ".").absolute())


def _components(location: str) -> list[str]:
    """The same for every spelling of one place."""
    if stores.is_local(location):
        return os.path.realpath(location).rstrip("/").split("/")
    return location.replace("s3a://", "s3://", 1).split("/")


def _refuse_overlaps(places: Mapping[str, list[str]], outputs: Mapping[str, str]) -> None:
    # In sorted order, a folder is directly followed by something that it holds, if anything is.
    for outer, inner in pairwise(sorted(places, key=places.__getitem__)):
        if places[outer] == places[inner]:
            problem = f"steps {outer} and {inner} both write {outputs[outer]}"
        elif places[inner][: len(places[outer])] == places[outer]:
            problem = f"the output of step {inner} is inside {outputs[outer]}, that of step {outer}"
        else:
            continue
        raise UsageError(f"{problem}; give each a folder of its own")


def _node(name: str, step: Step, outputs: Mapping[str, str], tree: _Tree) -> Node:
    def makers(pattern: str, recursive: bool) -> set[str]:
        paths = _pattern_components(pattern, plan.directory)
        return {other for path in paths for other in _reached(tree, path, recursive)} - {name}

    with naming_step(name):
        reads, after = _named(step.reads, "reads", outputs), _named(step.after, "after", outputs)
        for other in reads:
            if posixpath.basename(outputs[other]).startswith(("_", ".")):
                raise UsageError(f"reads {other}, whose output starts with _ or .; rename that")
        job = _reading(step.job, [outputs[other] for other in reads])
        plan = plan_job(job)
        given = plan.input.paths[: len(plan.input.paths) - len(reads)]
        for word in given:
            stores.split_root(word)  # refuses credentials before a comma can cut them in two
        patterns = [pattern for word in given for pattern in globs.split_commas(word)]
        if "-" in patterns:
            raise UsageError("a flow cannot read standard input; save it to a file")
        inputs = [(pattern, makers(pattern, plan.input.recursive)) for pattern in patterns]
        for pattern, others in inputs:
            if twice := others.intersection(reads):
                raise UsageError(f"reads {min(twice)}, and again as the input {pattern}; drop one")
        shipped = [(s, makers(escape_glob(s.source), True)) for s in plan.shipments]
    implied = [other for _, others in (*inputs, *shipped) for other in others]
    outside = plan._replace(
        input=plan.input._replace(paths=tuple(path for path, others in inputs if not others)),
        shipments=tuple(shipment for shipment, others in shipped if not others),
    )
    return Node(name, job, plan, outputs[name], tuple(sorted({*reads, *after, *implied})), outside)


def _named(names: str | Sequence[str], key: str, known: Mapping[str, str]) -> list[str]:
    listed = [names] if isinstance(names, str) else list(dict.fromkeys(names))
    for name in listed:
        if name not in known:
            hint = suggestion(name, known) or f"; the steps are {', '.join(known)}"
            raise UsageError(f"{key} names the unknown step {name}{hint}")
    return listed


def _reading(job: Job, locations: Sequence[str]) -> Job:
    given = [job.input] if isinstance(job.input, str | os.PathLike) else job.input
    inputs: list[StrPath] = [*filter(None, given), *map(_Exactly, locations)]
    return replace(job, input=inputs)


def _pattern_components(pattern: str, directory: Path) -> Iterator[list[str]]:
    """For each alternative, a pattern per component. Links before a wildcard are followed."""
    for alternative in globs.expand_braces(pattern):
        parts = stores.resolve(alternative, Path(escape_glob(str(directory)))).split("/")
        literals = [*map(globs.literal, parts), None]
        fixed = literals.index(None)
        real = _components("/".join(part or "" for part in literals[:fixed]) or "/")
        yield [*map(escape_glob, real), *parts[fixed:]]


def _as_tree(places: Mapping[str, list[str]]) -> _Tree:
    """No place may hold another."""
    root: _Tree = {}
    for name, (*parents, last) in places.items():
        folder = root
        for parent in parents:
            folder = cast(_Tree, folder.setdefault(parent, {}))
        folder[last] = name
    return root


def _reached(tree: _Tree | str, pattern: Sequence[str], recursive: bool) -> Iterator[str]:
    """The steps whose output a pattern reads from."""
    if isinstance(tree, str):
        yield tree
    elif pattern or recursive:
        part = pattern[0] if pattern else "*"
        plain = globs.literal(part)
        for name in filter(globs.matcher(part), tree) if plain is None else {plain} & tree.keys():
            yield from _reached(tree[name], pattern[1:], recursive)
