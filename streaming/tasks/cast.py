"""The program that plays each role in a job, found and checked before any work."""

import os
import re
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

from streaming.job.plan import Plan, ProgramSpec
from streaming.job.settings import (
    Builtin,
    ByHash,
    Command,
    OutputFormat,
    OutputSettings,
    Protocol,
    Role,
    Wire,
)
from streaming.programs.builtin import BuiltinProgram
from streaming.programs.classes import Transform, transform_for
from streaming.programs.command import Argv, Places, resolve, split_words
from streaming.programs.executable import Executable
from streaming.programs.program import Program
from streaming.records.batch import Batch, Lines
from streaming.shuffle.blocks import Shape

# These combine a block by hashing, so it need not be sorted first.
_FOLDING = (Builtin.AGGREGATE, Builtin.LONG_SUM, Builtin.IDENTITY_REDUCER)
_CLIMBING = re.compile(r"""(?<![^\s'"=<])\.\./[^\s'";|&)]*""")


class Cast(NamedTuple):
    mapper: Program
    combiner: Program | None  # reads sorted records
    fold: Transform | None
    partitioner: Program | None
    reducer: Program | None
    shape: Shape
    output: OutputSettings


def make_cast(plan: Plan, places: Places) -> Cast:
    """Raises UsageError for a program that could not start."""
    mapper = _program(plan.mapper, Role.MAPPER, plan, places)
    if not plan.reducers:
        return Cast(mapper, None, None, None, None, Shape(), plan.output)
    combiner = fold = partitioner = None
    if isinstance(plan.combiner, Builtin) and plan.combiner in _FOLDING:
        fold = transform_for(plan.combiner, Role.COMBINER, plan.builtins)
    elif plan.combiner is not None:
        combiner = _program(plan.combiner, Role.COMBINER, plan, places)
    rule = plan.partitioner
    if isinstance(rule, Command):
        program = _program(rule, Role.PARTITIONER, plan, places)
        partitioner, rule = (program if plan.reducers > 1 else None), ByHash()
    reducer, output = _program(plan.reducer, Role.REDUCER, plan, places), plan.output
    if _only_sorts_text(plan, plan.combiner if combiner else plan.mapper):
        spelling = Wire(separator=output.separator, verbatim=output.verbatim)
        reducer = BuiltinProgram(Role.REDUCER, "IdentityReducer", _as_lines, spelling)
        output = output._replace(verbatim=True)
    shape = Shape(plan.reducers, rule, plan.comparator, reducer.stdin)
    return Cast(mapper, combiner, fold, partitioner, reducer, shape, output)


def _only_sorts_text(plan: Plan, last_on_map_side: ProgramSpec | None) -> bool:
    """Then the shuffle can spell its records for the part file, and nothing need cut them up."""
    return (
        plan.reducer is Builtin.IDENTITY_REDUCER
        and plan.output.format is OutputFormat.TEXT
        and b"\n" not in plan.output.separator
        and isinstance(last_on_map_side, Command)
        and last_on_map_side.stdout.protocol is Protocol.TEXT
    )


def _as_lines(chunks: Iterable[Any]) -> Iterator[Batch]:
    return map(Lines, chunks)


def _program(spec: ProgramSpec, role: Role, plan: Plan, places: Places) -> Program:
    if isinstance(spec, Builtin):
        name = spec.value.rpartition(".")[2]
        return BuiltinProgram(role, name, transform_for(spec, role, plan.builtins))
    if not isinstance(spec, Command):
        from streaming.programs.pipes import pipes_program

        return pipes_program(spec, role, places)
    stages = command_stages(spec, role.value, places)
    if role is Role.PARTITIONER:
        stages = (*stages[:-1], (*stages[-1], str(plan.reducers)))
    return Executable(role, spec, stages)


def command_stages(command: Command, label: str, places: Places) -> tuple[Argv, ...]:
    stages = resolve(command.text, label, places)
    if places.shipped is None:
        return stages

    # No link in a private working folder can stand for the launch folder's parent.
    def anchored(word: str) -> str:
        return _CLIMBING.sub(
            lambda path: (
                str(places.launch / path[0]) if os.path.exists(places.launch / path[0]) else path[0]
            ),
            word,
        )

    return tuple(tuple(map(anchored, argv)) for argv in stages)


def commands_of(plan: Plan) -> list[Command]:
    specs = (
        *(plan.mapper, plan.combiner, plan.partitioner, plan.reducer),
        *(plan.map_policy.debug_script, plan.reduce_policy.debug_script),
    )
    return [spec for spec in specs if isinstance(spec, Command)]


def words_of(plan: Plan) -> list[str]:
    """Every word of every command."""
    return [word for command in commands_of(plan) for word, _ in split_words(command.text)]
