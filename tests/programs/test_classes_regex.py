"""RegexMapper, and the places where Java's dialect is not Python's."""

import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from streaming.job.errors import DataError, UsageError
from streaming.job.settings import Builtin, BuiltinSettings, Role
from streaming.programs.classes import transform_for
from tests.programs.class_runs import ONE, cut, cuts, joined, pairs_of, records_of, run


def found(pattern, values, group=0, places=()):
    batches = cut(pairs_of([(b"key", value) for value in values]), places)
    records = records_of(run(Builtin.REGEX, Role.MAPPER, batches, regex=pattern, regex_group=group))
    assert all(value == ONE for _, value in records)
    return [key for key, _ in records]


@given(
    st.sampled_from([r"^a", r"[^a]+", r"\s*", r"(a)(b?)", r"(\w)\1", r"(?<!a)(b*)", r"(?s)(.)"]),
    st.lists(joined(b"a", b"b", b" ", b"\n", b"\xff", "é".encode())),
    st.integers(0, 2),
    cuts,
)
def test_matches_model_where_the_dialects_agree(pattern, values, group, places):
    model = re.compile(pattern, re.ASCII)
    group = min(group, model.groups)
    expected = [
        match[group].encode(errors="surrogateescape")
        for value in values
        for match in model.finditer(value.decode(errors="surrogateescape"))
    ]
    assert found(pattern, values, group, places) == expected


JAVA = [
    (r"\w+|\d", "café ٣4", ["caf", "4"]),
    (r"\b\w+\b", "café au lait", ["au", "lait"]),
    (r"\B", "", [""]),
    (r".", "é😀\u2028\r", ["é", "😀"]),
    (r"\p{Alpha}+\P{Alpha}", "abé c1", ["abé", "c1"]),
    (r"\p{Lu}\pL+", "Élan vital", ["Élan"]),
    (r"[a-z&&[^aeiou]]+", "strength", ["str", "ngth"]),
    (r"[a[0-9]]+", "a1[]", ["a1"]),
    (r"[]a-]+", "b]a-", ["]a-"]),
    (r"[[:alpha:]]+", "alpha:b", ["alpha:"]),
    (r"\Qa.b\E+", "a.bb axb", ["a.bb"]),
    (r"a++a|b*+c", "aaa bbc", ["bbc"]),
    (r"(?<c>\w)\k<c>", "aab", ["aa"]),
    (r"(a)\11", "aa1", ["aa1"]),
    (r"(?<=^|, )\w", "a, b c", ["a", "b"]),
    (r"(?<!a|bc)x", "ax bcx cx", ["x"]),
    (r"a(?i)b|c", "aB Ab C", ["aB", "C"]),
    (r"((?i)a)b", "Ab AB", ["Ab"]),
    (r"(?i)[^a]|é", "aAb", ["b"]),
    (r"(?i)é", "éÉ", ["é"]),
    ("(?x) a + [ b ] # c", "aab a b", ["aab"]),
    (r"|a", "a", ["", ""]),
    (r"a$", "a\r\n", ["a"]),
    (r"a\z", "a\n", []),
    (r"a\Z", "a\n", ["a"]),
    (r"(?m)^.*$", "a\r\nb\n", ["a", "b"]),
    (r"\v\h\R", "\n \r\n", ["\n \r\n"]),
    (r"\0101\x42\u0043\x{1F600}\uD83D\uDE00\cI\e", "ABC😀😀\t\x1b", ["ABC😀😀\t\x1b"]),
]


@pytest.mark.parametrize(("pattern", "value", "matches"), JAVA)
def test_java_dialect(pattern, value, matches):
    assert found(pattern, [value.encode()]) == [match.encode() for match in matches]


@pytest.mark.parametrize(
    ("pattern", "group", "cause"),
    [
        ("", 0, "needs a pattern"),
        ("(a)", 2, "from 0 (the whole match) to 1"),
        ("a", -1, "does not have"),
        ("(a", 0, "never closed"),
        ("a)", 0, "closes no group"),
        ("[a", 0, "ends inside"),
        ("[b-a]", 0, "backwards"),
        ("a{,2}", 0, "repeats nothing"),
        ("(?P<n>a)", 0, "no kind of group"),
        ("(?iu)a", 0, "(?u) is not supported"),
        (r"\G", 0, r"\G is not supported"),
        (r"\p{IsGreek}", 0, "not a POSIX class"),
        (r"\1(a)", 0, "no group 1"),
        ("(?<=a{1,2})b", 0, "fixed-width"),
        pytest.param("(" * 2000, 0, "nests too deeply", id="deep"),
    ],
)
def test_bad_pattern_is_refused_at_once(pattern, group, cause):
    settings = BuiltinSettings(regex=pattern, regex_group=group)
    with pytest.raises(UsageError, match=re.escape(cause)):
        transform_for(Builtin.REGEX, Role.MAPPER, settings)


@given(st.text(r"ab()[]{}?*+|^$.\-&<>=!:,1ipkQE#x ", max_size=10))
def test_any_pattern_works_or_is_refused(pattern):
    try:
        matches = found(pattern, [b"ab1 a"])
    except UsageError:
        return
    assert all(match in b"ab1 a" for match in matches)


def test_match_without_the_group_is_an_error():
    with pytest.raises(DataError, match="matches 'b' in 'a b' without the chosen group"):
        found("(a)|b", [b"a b"], 1)
