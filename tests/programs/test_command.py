import os
import shlex

import pytest
from hypothesis import given
from hypothesis import strategies as st

from streaming.programs.command import Places, resolve, split_words
from streaming.programs.log import ProgramLog


def words(text):
    return [word for word, _ in split_words(text)]


@pytest.mark.parametrize(
    ("text", "wanted"),
    [
        ("p  'a b' \"it's\"", ["p", "a b", "it's"]),
        (r"p $HOME * a\tb", ["p", "$HOME", "*", r"a\tb"]),
        ("p --x=\"1 2\" ''", ["p", "--x=1 2", ""]),
        (r"p 'it'\''s'", ["p", "it's"]),
        ("p a\tb 'open end", ["p", "a\tb", "open end"]),
    ],
)
def test_words(text, wanted):
    assert words(text) == wanted


@given(st.lists(st.text("ab '\"\\|$\t\n")))
def test_what_posix_quoting_joins_comes_apart_again(wanted):
    assert words(shlex.join(wanted)) == wanted
    assert words(" ".join("'" + w.replace("'", r"'\''") + "'" for w in wanted)) == wanted


@pytest.mark.parametrize(
    ("text", "sizes"), [("cat | wc -l", [1, 2]), ("cut -d | -f1", [4]), ("echo '|' cat", [3])]
)
def test_only_a_bare_bar_before_a_program_makes_a_pipeline(tmp_path, text, sizes):
    stages = resolve(text, "mapper", Places(tmp_path, None, os.environ["PATH"], tmp_path))
    assert [len(stage) for stage in stages] == sizes


@given(st.integers(1, 200))
def test_reporter_lines_wherever_the_reads_end(tmp_path_factory, size):
    said = b"one\nreporter:counter:G,n,2\r\nreporter:status:so far\nreporter:counter:G,n,-5\ntwo"
    log = ProgramLog(tmp_path_factory.mktemp("log") / "log", b"reporter:")
    for start in range(0, len(said), size):
        log.write(said[start : start + size])
    log.end_program()
    assert (dict(log.counters), log.status) == ({("G", "n"): -3}, "so far")
    assert log.path.read_bytes() == b"one\ntwo\n"
