"""Jobs recorded from Apache Hadoop 3.4.1 in local mode. Never edit an expectation by hand."""

from pathlib import Path

import pytest

from tests.conformance import runner
from tests.jobs import STREAMING

CASES = runner.load_cases(Path(__file__).parent / "cases")


@pytest.mark.parametrize("case", CASES, ids=lambda case: f"{case.group}/{case.name}")
def test_same_result_as_hadoop(case):
    outcome = runner.execute([*STREAMING, *case.args], case.files, timeout=120)
    assert list(runner.problems(case, outcome)) == []
