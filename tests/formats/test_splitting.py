import gzip

import pytest

from streaming.formats import splitting
from streaming.formats.splitting import plan_splits
from streaming.job.errors import UsageError
from streaming.job.settings import InputFormat, InputSettings
from streaming.job.splits import InputFile
from tests.formats.inputs import by_split, everything, saved

MIB = 1 << 20
NUMBERS = b"".join(b"%d\n" % number for number in range(1000))


@pytest.mark.parametrize(
    ("sizes", "settings", "lengths"),
    [
        ([], {}, []),
        ([0, 35 * MIB], {}, [0, 35 * MIB]),
        ([36 * MIB], {}, [32 * MIB, 4 * MIB]),
        ([60, 40], {"maps": 4}, [25, 25, 10, 25, 15]),
        ([100], {"maps": 4, "min_split": 50}, [50, 50]),
        ([100], {"max_split": 48}, [48, 52]),
        ([40 * MIB, 1, 0], {"format": InputFormat.COMBINE}, [40 * MIB + 1]),
        ([10] * 5, {"format": InputFormat.COMBINE, "max_split": 20}, [20, 20, 10]),
        ([10] * 6, {"format": InputFormat.COMBINE, "maps": 2}, [30, 30]),
    ],
)
def test_split_lengths(sizes, settings, lengths):
    files = [InputFile(f"/{number}", str(number), size) for number, size in enumerate(sizes)]
    assert [s.length for s in plan_splits(files, InputSettings(**settings), None)] == lengths


def test_a_compressed_file_is_cut_only_on_request_and_with_scratch(tmp_path):
    file = saved(tmp_path, gzip.compress(NUMBERS), "n.GZ")
    many = InputSettings(maps=4)
    assert len(plan_splits([file], InputSettings(block_size=10), tmp_path)) == 1
    assert len(plan_splits([file], many, None)) == 1
    splits = plan_splits([file, file], many, tmp_path)
    assert len(splits) == 4
    assert len(list(tmp_path.glob("unpacked-*"))) == 1
    assert {(p.file.uri, p.file.name) for s in splits for p in s.pieces} == {(file.uri, "n.GZ")}
    assert everything([file], many, tmp_path) == everything([saved(tmp_path, NUMBERS)], many)


def test_nline_over_a_compressed_file_is_right_or_refused(tmp_path):
    file = saved(tmp_path, gzip.compress(NUMBERS), "n.gz")
    settings = InputSettings(format=InputFormat.NLINE, lines_per_map=400)
    assert [len(part) for part in by_split([file], settings, tmp_path)] == [400, 400, 200]
    with pytest.raises(UsageError, match="decompress it first"):
        plan_splits([file], settings, None)


@pytest.mark.parametrize(
    ("settings", "complaint"),
    [
        ({"maps": 1000}, "over 100 map tasks"),
        ({"format": InputFormat.NLINE}, "over 100 map tasks"),
        ({"format": InputFormat.NLINE, "lines_per_map": 0}, "linespermap"),
        ({"format": InputFormat.FIXED_LENGTH}, "record.length"),
        ({"format": InputFormat.XML, "xml_begin": b"<a>"}, "both marks"),
        ({"format": InputFormat.XML, "xml_begin": b"(", "xml_regex": True}, "no regular expr"),
        ({"format": InputFormat.XML, "xml_begin": b"a*", "xml_regex": True}, "matches empty"),
    ],
)
def test_refusals(tmp_path, monkeypatch, settings, complaint):
    monkeypatch.setattr(splitting, "MAX_SPLITS", 100)
    with pytest.raises(UsageError, match=complaint):
        plan_splits([saved(tmp_path, NUMBERS)], InputSettings(**settings), None)
