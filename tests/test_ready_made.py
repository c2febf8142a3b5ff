"""The programs in mappers/ and reducers/, run as a user runs them."""

import functools
import os
import random
import shlex
import shutil
import subprocess
from collections import Counter
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent
TOOLS = {"py": "python3", "c": "cc", "cpp": "c++", "awk": "awk", "pl": "perl", "java": "javac"}

TEXT = b"".join(
    [
        b"  this is\ta cow\r\nthis\vis\fa\rbuffalo \n\n \n",
        b"1 01 1.0 1e0 +1 0 -0 0x1 1 nan inf\n",
        b"%s %d \\n & \x1c \x85 \xa0 \xff\xfe caf\xc3\xa9 a\xc2\xa0b a\x01 \0 a\0b a\0c a\0b\n",
        (b"long" * 50_000 + b" ") * 2,
        b"x " * 70_000,
        random.Random(1).randbytes(50_000),
        b" unterminated",
    ]
)
MAPPED = b"".join(word + b"\t1\n" for word in TEXT.split())
COUNTED = b"".join(b"%b\t%d\n" % pair for pair in sorted(Counter(TEXT.split()).items()))


@pytest.fixture(scope="module")
def build(tmp_path_factory):
    """A function from a program and a language to the command that runs it."""
    folder = tmp_path_factory.mktemp("built")

    @functools.cache
    def command(program, language):
        tool = TOOLS[language]
        if not shutil.which(tool):
            (pytest.fail if os.environ.get("CI") else pytest.skip)(f"{tool} is not installed")
        source = ROOT / f"{program}.{language}"
        if language == "java":
            source = source.with_stem(source.stem.title())
            subprocess.run([tool, "-d", folder, source], check=True)
            return ["java", "-cp", str(folder), source.stem]
        if language in ("c", "cpp"):
            binary = folder / f"{source.stem}-{language}"
            standard = "-std=c11" if language == "c" else "-std=c++17"
            flags = [standard, "-O2", "-Wall", "-Wextra", "-Werror"]
            subprocess.run([tool, *flags, "-o", binary, source], check=True)
            return [str(binary)]
        return [str(source)]

    return command


@pytest.fixture(params=TOOLS)
def language(request):
    return request.param


def run(command, data, input_file="file:/data/users/a.tsv"):
    environment = os.environ | {"mapreduce_map_input_file": input_file}
    return subprocess.run(command, input=data, capture_output=True, env=environment, cwd=ROOT)


def output(command, data, **options):
    result = run(command, data, **options)
    assert (result.returncode, result.stderr) == (0, b"")
    return result.stdout


def failure(command, data):
    result = run(command, data)
    assert result.returncode > 0
    assert b"Traceback" not in result.stderr
    return result.stderr


def shuffle(data):
    return b"".join(sorted(data.splitlines(True), key=lambda line: line.partition(b"\t")[0]))


def test_any_mapper_feeds_any_reducer(build, language):
    # All mappers print MAPPED, so each reducer has met the output of every one.
    mapped = output(build("mappers/words", language), TEXT)
    assert mapped == MAPPED
    assert output(build("reducers/sum", language), shuffle(mapped)) == COUNTED


def test_each_language_runs_as_a_job(build, language, work):
    work.write("in.txt", TEXT)
    words, total = (shlex.join(build(name, language)) for name in ("mappers/words", "reducers/sum"))
    roles = ["-mapper", words, "-combiner", total, "-reducer", total]
    work.run(f"-input in.txt -output out {shlex.join(roles)}")
    assert work.output() == COUNTED


@pytest.mark.parametrize("program", ["mappers/words", "reducers/sum"])
def test_no_input_gives_no_output(build, program, language):
    assert output(build(program, language), b"") == b""


def test_sum_takes_any_key_and_signed_integers(build, language):
    data = b"\t1\n\t2\n0\t-0\na\t+5\na\t-007\na\tb\t1\na\tb\t2\nc\rd\t4294967296\nc\rd\t1"
    expected = b"\t3\n0\t0\na\t-2\na\tb\t3\nc\rd\t4294967297\n"
    assert output(build("reducers/sum", language), data) == expected


def test_sum_is_exact_to_the_ends_of_its_range(build, language):
    low, high = (1 - 2**53, 2**53 - 1) if language == "awk" else (-(2**63), 2**63 - 1)
    data = b"a\t%d\na\t1\nb\t%d\n" % (high - 1, low)
    assert output(build("reducers/sum", language), data) == b"a\t%d\nb\t%d\n" % (high, low)


@pytest.mark.parametrize("numbers", [[2**63 - 1] * 3, [-(2**63), -1], [10**30 + 1]])
def test_sum_past_its_range_fails(build, language, numbers):
    command, data = build("reducers/sum", language), b"".join(b"k\t%d\n" % n for n in numbers)
    if language == "py":
        assert output(command, data) == b"k\t%d\n" % sum(numbers)
    else:
        assert failure(command, data).startswith(b"sum: ")


def test_sum_refuses_bad_lines(build, language):
    values = [b"", b"-", b"+-1", b"1.5", b" 1", b"1_0", b"1\r", b"1\0"]
    for line in [b"", b"7", *(b"culprit\t" + value for value in values)]:
        message = failure(build("reducers/sum", language), line + b"\n")
        assert message.startswith(b"sum: expected key<TAB>integer"), line
        assert line.partition(b"\t")[0] in message


@pytest.mark.parametrize(
    ("command", "data", "expected"),
    [
        ("mappers/word_pairs.py", b"a b \xff\nalone\n", b"a\tb\t1\nb\t\xff\t1\n"),
        ("mappers/words_by_file.py", b"a b\n\n", b"a\ta.tsv\t1\nb\ta.tsv\t1\n"),
        ("mappers/matches.py '[^ ]*'", b"a \xff\n", b"a\t1\n\xff\t1\n"),
        (r"mappers/matches.py --lower '\bSpark\b'", b"SPARK, sparks\n", b"spark\t1\n"),
        ("mappers/matches.py --group 1 'id=([0-9]+)|x'", b"id=7 x ID=8\n", b"7\t1\n"),
        ("mappers/fields.py 3 1", b"a\tb\tc\td\n\xff\t\t", b"c\ta\n\t\xff\n"),
        ("mappers/fields.py -d , 2", b"a,b\n", b"b\n"),
        ("mappers/swap.py", b"a\t1\nb\tc\t2", b"1\ta\n2\tb\tc\n"),
        ("mappers/tag.py 'users/*'", b"1\tann\tuk\n2\n", b"1\tleft\tann\tuk\n2\tleft\t\n"),
        ("mappers/tag.py orders.tsv", b"1\tpen\n", b"1\tright\tpen\n"),
        ("reducers/max.py", b"a\t9\na\t10.50\nb\t-3\nb\t-20", b"a\t10.50\nb\t-3\n"),
        ("reducers/max.py", b"a\t%d\na\t%d\n" % (10**17 - 1, 10**17), b"a\t%d\n" % 10**17),
        ("reducers/mean.py", b"a\t1\na\t2\n\xff\t-4\n", b"a\t1.5\n\xff\t-4.0\n"),
        ("reducers/threshold.py 3", b"a\t2\na\t2\nb\t3\n", b"a\t4\n"),
        ("reducers/top.py 3", b"a\t9\nb\t1\nc\t9\nd\t10", b"d\t10\na\t9\nc\t9\n"),
        ("reducers/first.py", b"a\t3\na\t2\nb\t1", b"a\t3\nb\t1\n"),
        ("reducers/first.py 2", b"a\t3\na\t2\na\t1\n", b"a\t3\na\t2\n"),
    ],
)
def test_program(command, data, expected):
    assert output(shlex.split(command), data) == expected
    assert output(shlex.split(command), b"") == b""


@pytest.mark.parametrize(
    ("command", "data", "complaint"),
    [
        ("mappers/matches.py (", b"", b"bad pattern"),
        ("mappers/matches.py --group 1 a", b"", b"no group 1"),
        ("mappers/fields.py 0", b"", b"from 1"),
        ("mappers/fields.py 2", b"culprit\n", b"culprit"),
        ("mappers/swap.py", b"culprit\n", b"culprit"),
        ("reducers/max.py", b"culprit\tnan\n", b"culprit"),
        ("reducers/max.py", b"culprit\tx\n", b"culprit"),
        ("reducers/mean.py", b"culprit\t\n", b"culprit"),
        ("reducers/threshold.py 1", b"culprit\t1.5\n", b"culprit"),
        ("reducers/top.py 1", b"culprit\n", b"culprit"),
        ("reducers/top.py 0", b"", b"at least 1"),
        ("reducers/first.py 0", b"", b"at least 1"),
        ("reducers/join.py", b"culprit\tup\tx\n", b"culprit"),
        ("reducers/join.py", b"k\tright\tx\nk\tleft\ty\n", b"-sortBy 2"),
    ],
)
def test_mistake_is_named(command, data, complaint):
    assert complaint in failure(shlex.split(command), data)


def test_join_pairs_every_left_with_every_right():
    tag = ["mappers/tag.py", "users"]
    users = output(tag, b"1\tann\n1\tanna\n2\tbob\n", input_file="file:/data/users")
    orders = output(tag, b"1\tink\n1\tpen\t2\n3\tcup\n", input_file="file:/data/orders")
    joined = output(["reducers/join.py"], shuffle(users + orders))
    assert joined == b"1\tann\tink\n1\tanna\tink\n1\tann\tpen\t2\n1\tanna\tpen\t2\n"
