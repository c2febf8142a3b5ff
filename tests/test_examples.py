"""Each example's README holds its commands and their output; see test_docs.py for the rules."""

import pytest

from tests.jobs import ROOT
from tests.pages import Reader

EXAMPLES = sorted(path.name for path in (ROOT / "examples").iterdir() if path.is_dir())


@pytest.mark.parametrize("name", EXAMPLES)
def test_example_prints_what_its_readme_shows(work, name):
    assert Reader(work).follow((ROOT / "examples" / name / "README.md").read_text()) > 0
    assert not work.litter()


def test_every_example_is_listed():
    index = (ROOT / "examples/README.md").read_text()
    assert [name for name in EXAMPLES if f"({name}/README.md)" not in index] == []
