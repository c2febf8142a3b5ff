import itertools

import trio
from hypothesis import given
from hypothesis import strategies as st

from streaming.tasks.narrowing import Culprit, Verdict, first_bad, later_bad


def program(crashes):
    async def fails(ranges):
        return crashes(list(itertools.chain(*ranges)))

    return fails


@given(st.sets(st.integers(0, 99), min_size=1), st.integers(0, 10))
def test_records_that_are_fatal_alone_are_found_in_order(bad, most):
    fails = program(lambda records: bool(bad.intersection(records)))
    first = trio.run(first_bad, fails, 100)
    assert first == Culprit(min(bad), alone=True)
    assert trio.run(later_bad, fails, first, 100, most) == sorted(bad)[1 : most + 1]


@given(st.lists(st.integers(0, 99), min_size=2, max_size=2, unique=True))
def test_a_record_that_is_fatal_only_after_another(pair):
    fails = program(lambda records: set(pair) <= set(records))
    assert trio.run(first_bad, fails, 100) == Culprit(max(pair), alone=False)


def test_no_record_is_blamed_without_cause():
    assert trio.run(first_bad, program(lambda records: True), 100) is Verdict.ANY_INPUT
    assert trio.run(first_bad, program(lambda records: False), 100) is Verdict.NOT_REPRODUCED
