"""Every command and snippet in the manual works as written.

A page's blocks run in order, in one fresh copy of examples/, mappers/ and reducers/. Only files
carry over from one block, or one `$` command, to the next.

    sh        A bash script that must succeed.
    console   Each `$ command` (continued by a backslash) must succeed, unless `$ echo $?` follows
              and shows its status. If output is shown, it is all of stdout, or all of stderr and
              then stdout; `...` stands for any text.
    python    A script that must succeed: under doctest if it starts with `>>>`, under pytest if
              it defines a test.
    toml      Saved, if its first line is `# NAME.toml`.

A block whose first word is `make`, `pip` or `git` is installation, which has a test of its own.
"""

import pytest

from tests.jobs import ROOT
from tests.pages import Reader

PAGES = ["README.md", "docs/tutorial.md", "docs/python.md", "docs/flows.md"]


@pytest.mark.parametrize("page", PAGES)
def test_page(work, page):
    Reader(work).follow((ROOT / page).read_text())
    assert not work.litter()


@pytest.mark.parametrize(
    ("language", "text"),
    [
        ("sh", "false | cat\ntrue"),
        ("console", "$ echo a\nb"),
        ("console", "$ echo a; echo b\na"),
        ("console", "$ false"),
        ("console", "$ true\n$ echo $?\n1"),
        ("python", "assert 0"),
        ("python", ">>> 1\n2"),
        ("python", "def test_it():\n    assert 0"),
    ],
)
def test_a_wrong_block_is_caught(work, language, text):
    with pytest.raises(AssertionError):
        Reader(work).follow(f"```{language}\n{text}\n```\n")
