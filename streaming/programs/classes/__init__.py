"""Hadoop's built-in mapper, combiner and reducer classes, on whole batches.

A mapper gets the input's batches. A combiner gets the mapper's, unsorted, and folds each on its
own. A reducer gets pairs sorted by key, cut anywhere, and answers an empty batch with an empty
batch of its output types.
"""

from collections.abc import Callable, Iterable, Iterator
from importlib import import_module
from typing import TypeAlias

from streaming.job.errors import UsageError
from streaming.job.settings import Builtin, BuiltinSettings, Role
from streaming.records.batch import Batch

Transform: TypeAlias = Callable[[Iterable[Batch]], Iterator[Batch]]

# "module.function" in this package. Each function takes the settings and gives a Transform.
_MAKERS: dict[Builtin, dict[Role, str]] = {
    Builtin.IDENTITY_MAPPER: {Role.MAPPER: "simple.identity"},
    Builtin.IDENTITY_REDUCER: {Role.COMBINER: "simple.identity", Role.REDUCER: "simple.identity"},
    Builtin.INVERSE: {Role.MAPPER: "simple.inverse"},
    Builtin.TOKEN_COUNT: {Role.MAPPER: "simple.token_count"},
    Builtin.REGEX: {Role.MAPPER: "regex.mapper"},
    Builtin.LONG_SUM: {Role.COMBINER: "long_sum.combiner", Role.REDUCER: "long_sum.reducer"},
    Builtin.AGGREGATE: {Role.COMBINER: "aggregate.combiner", Role.REDUCER: "aggregate.reducer"},
    Builtin.FIELD_SELECTION: {
        Role.MAPPER: "field_selection.mapper",
        Role.COMBINER: "field_selection.reducer",
        Role.REDUCER: "field_selection.reducer",
    },
}


def transform_for(builtin: Builtin, role: Role, settings: BuiltinSettings) -> Transform:
    """Raises UsageError at once if the class cannot play `role` or its settings are bad.

    The transform keeps nothing between calls, so tasks may share it.
    """
    makers = _MAKERS[builtin]
    if role not in makers:
        options = " or ".join(f"-{known.value}" for known in makers)
        raise UsageError(f"{builtin.value} cannot be a {role.value}; give it as {options}")
    module, maker = makers[role].split(".")
    transform: Transform = getattr(import_module(f"{__name__}.{module}"), maker)(settings)
    return transform
