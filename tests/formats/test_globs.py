import fnmatch
import subprocess
import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st

from streaming.formats.globs import expand_braces, literal, matcher, split_commas
from streaming.job.errors import UsageError


@given(st.lists(st.sampled_from(["a", "b", ".", "*", "?", "[a-b]", "[!a]"])), st.text("ab.\n"))
def test_matching_agrees_with_fnmatch(tokens, name):
    pattern = "".join(tokens)
    assert matcher(pattern)(name) == fnmatch.fnmatchcase(name, pattern)


def test_escapes_and_carets():
    assert matcher(r"\*[^a][\]-]")("*b]")
    assert not matcher(r"\*")("a")
    assert literal(r"a\*\[b") == "a*[b"
    assert literal("a*") is None


def test_many_stars_do_not_backtrack():
    assert not matcher("*a" * 50 + "b")("a" * 200)


def test_commas_and_braces():
    assert split_commas(r"a,{b,c},d\,e,[,]") == ["a", "{b,c}", r"d\,e", "[,]"]
    assert expand_braces("a{b,c{d,e/f},}g") == ["abg", "acdg", "ace/fg", "ag"]
    assert expand_braces(r"\{a,b}") == [r"\{a,b}"]


@pytest.mark.parametrize("pattern", ["{a", "[a", "[z-a]", "{a,b}" * 40])
def test_bad_patterns_are_refused(pattern):
    with pytest.raises(UsageError, match="the path pattern"):
        [matcher(alternative) for alternative in expand_braces(pattern)]


def test_listing_loads_neither_numpy_nor_arrow():
    code = "import sys, streaming.formats.listing; print({'numpy', 'pyarrow'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code]) == b"set()\n"
