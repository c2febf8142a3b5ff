"""Warnings about settings that do nothing. Hadoop ignores them all in silence."""

from collections.abc import Iterator

from streaming.job.errors import suggestion
from streaming.job.plan import Plan
from streaming.job.program_specs import PROTOCOLS
from streaming.job.properties import NEW_NAMES, P
from streaming.job.settings import ByKeyFields, Command, KeyFields

_KNOWN = {known.key for known in P} | NEW_NAMES.keys()
_SEPARATORS = [known for known in P if known.name.endswith(("SEPARATOR", "DELIMITER"))]


def idle_settings(plan: Plan) -> Iterator[str]:
    given = plan.properties
    for name in given.keys() - _KNOWN:
        # Hadoop's many real tuning properties stay below this likeness.
        if hint := suggestion(name, _KNOWN, cutoff=0.92):
            yield f"property {name} does nothing{hint}"
    for known in (P.MAP_INPUT, P.MAP_OUTPUT, P.REDUCE_INPUT, P.REDUCE_OUTPUT):
        if (name := given.get(known.key, "").strip().lower()) and name not in PROTOCOLS:
            hint = suggestion(name, PROTOCOLS)
            yield f"{known.key}: unknown protocol {name} is read as text{hint}"
    for known in _SEPARATORS:
        if given.get(known.key) in (r"\t", r"\n", r"\001"):
            text = given[known.key]
            yield f"{known.key} is a backslash and '{text[1:]}'; in bash, write $'{text}'"
    if plan.reducers:
        yield from _idle_key_options(plan)


def _idle_key_options(plan: Plan) -> Iterator[str]:
    given = plan.properties
    if given.get(P.COMPARATOR_OPTIONS.key) and plan.comparator is None:
        yield (
            f"{P.COMPARATOR_OPTIONS.key} does nothing without "
            f"-D {P.COMPARATOR.key}=KeyFieldBasedComparator; or use -sortBy"
        )
    for known in (P.PARTITIONER_OPTIONS, P.PARTITION_FIELDS):
        if given.get(known.key) and not isinstance(plan.partitioner, ByKeyFields | Command):
            yield f"{known.key} does nothing without -partitioner KeyFieldBasedPartitioner"
    if given.get(P.GROUPING.key):
        yield f"{P.GROUPING.key} does nothing: a reducer sees every line with its own key"
    by_fields = plan.partitioner.fields if isinstance(plan.partitioner, ByKeyFields) else None
    for options in (plan.comparator, by_fields):
        if options and (field := _field_outside_key(plan, options)):
            remedy = f"set -D {P.MAP_KEY_FIELDS.key}={field}"
            yield f"-k{field} does nothing, as the key has fewer fields; {remedy}"


def _field_outside_key(plan: Plan, options: KeyFields) -> int | None:
    if not isinstance(plan.mapper, Command) or plan.mapper.stdout.protocol.value != "text":
        return None
    cut = plan.mapper.stdout
    last = max(field.first_field for field in options.fields)
    return last if cut.separator == options.separator and last > cut.key_fields else None
