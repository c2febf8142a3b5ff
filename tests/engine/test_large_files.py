"""Inputs of several chunks, and parts of several blocks."""

import random

import pytest

from streaming.formats import outfile

MAP_ONLY = "-input in -output out -numReduceTasks 0"


def lines(count):
    draw = random.Random(count)
    return [b"%d\t%s" % (draw.randrange(10**9), b"v" * draw.randrange(300)) for _ in range(count)]


@pytest.mark.parametrize("mapper", ["cat", "'dd bs=777'"])
def test_a_mapper_reads_clean_lines_however_the_file_was_saved(work, mapper):
    records = lines(60_000)
    ends = [b"\r\n" if 20_000 < number < 25_000 else b"\n" for number in range(len(records) - 1)]
    work.write("in", b"\xef\xbb\xbf" + b"".join(map(bytes.__add__, records, [*ends, b""])))
    done = work.run(f"{MAP_ONLY} -mapper {mapper}")
    assert work.output() == b"\n".join(records) + b"\n"
    assert done.counters["Map-Reduce Framework"]["Map input records"] == len(records)


def test_bytes_added_to_the_input_meanwhile_are_left_out(work):
    text = b"\n".join(lines(30_000))
    work.write("in", text)
    work.sh("grow", "echo more >> in; exec cat")
    work.run(f"{MAP_ONLY} -mapper ./grow")
    assert work.output() == text + b"\n"


def test_the_mapper_gets_the_bytes_that_were_read_though_the_file_changes(work):
    text = b"\n".join(lines(3000)) + b"\n"
    work.write("in", text)
    work.sh("spoil", "dd bs=1 count=1; echo spoilt | dd of=in bs=1 seek=99 conv=notrunc; exec cat")
    work.run(f"{MAP_ONLY} -mapper ./spoil")
    assert work.output() == text


@pytest.mark.parametrize("size", [0, 1, 1 << 21, (3 << 21) + 513])
@pytest.mark.parametrize("step", [1_000_003, 1 << 30])
@pytest.mark.parametrize("block", [2000, 1_234_567, 1 << 21])
def test_a_part_holds_what_was_written(tmp_path, size, step, block):
    data = random.Random(size).randbytes(size)
    with outfile.open_output(tmp_path / "part", block) as output:
        for start in range(0, size, step):
            output.write(data[start : start + step])
    assert (tmp_path / "part").read_bytes() == data


def test_a_size_limit_within_a_block_is_named_as_the_cause(work):
    work.write("in", b"\n".join(lines(60_000)))
    limited = ["sh", "-c", 'ulimit -f 5001; exec "$@"', "sh"]
    done = work.run(f"{MAP_ONLY} -mapper cat", status=1, prefix=limited)
    assert "File too large" in done.stderr
    assert not (work / "out").exists()
