from unittest import mock

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from streaming.records import arrays
from streaming.shuffle.merge import merge
from streaming.shuffle.rows import Rows, make_facts
from streaming.shuffle.runs import MemoryRun, Tuning
from streaming.shuffle.windows import drafts, place_fences, sort_window


def piece(records):
    """From triples of partition, key and value, in order."""
    partitions, keys, _ = zip(*records, strict=True)
    payloads = arrays.from_list([key + b"\t" + value for _, key, value in records])
    return Rows(make_facts(partitions, np.array(list(map(len, keys)))), payloads, None)


def windows_of(pieces, window_bytes):
    fences = place_fences([piece(records) for records in pieces], window_bytes)
    return [sort_window(draft, True, True) for draft in drafts(fences)]


@given(
    st.lists(st.integers(1, 400), min_size=1, max_size=6),
    st.integers(1, 20_000),
    st.sampled_from([1, 5, 10_000]),
    st.integers(1, 3),
    st.randoms(use_true_random=True),
)
def test_windows_hold_every_row_once_and_ties_go_by_piece(counts, size, keys, partitions, random):
    def positions(count):
        draw = random.randrange
        return sorted((draw(partitions), b"%d" % draw(keys)) for _ in range(count))

    pieces = [
        [
            (*position, b"%d.%d" % (number, row) + b"x" * random.choice([0, 0, 0, 300]))
            for row, position in enumerate(positions(count))
        ]
        for number, count in enumerate(counts)
    ]
    wanted = sorted((record for records in pieces for record in records), key=lambda r: r[:2])
    windows = windows_of(pieces, size)
    got = [payload for window in windows for payload in window.rows.payloads.to_pylist()]
    assert got == [key + b"\t" + value for _, key, value in wanted]
    assert all(window.firsts[0] for window in windows)


def test_a_few_huge_rows_or_one_key_do_not_make_a_huge_window():
    sizes = [50_000 if row % 500 < 5 else 1 for row in range(5000)]
    pieces = [[(0, b"same", b"x" * size) for size in sizes]] * 4
    windows = windows_of(pieces, 100_000)
    assert sum(len(window.rows) for window in windows) == 20_000
    assert max(window.rows.nbytes for window in windows) < 160_000


def test_long_keys_are_not_all_copied_to_serve_as_fences():
    records = [(0, b"%05d" % row + b"k" * 10_000, b"") for row in range(1000)]
    runs = [MemoryRun(piece(records[start::4])) for start in range(4)]
    with mock.patch("streaming.shuffle.merge.drafts", wraps=drafts) as drafted:
        windows = list(merge(runs, 0, Tuning(100_000, 100_000, 20_000, 8)))
    assert sum(len(window.rows) for window in windows) == 1000
    assert max(call.args[0].nbytes for call in drafted.call_args_list) < 300_000  # of 10 MB
