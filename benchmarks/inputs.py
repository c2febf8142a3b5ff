"""Seeded inputs: `python -m benchmarks.inputs KIND RECORDS PATH` writes one.

A kind is a function that yields the bytes of about that many records. This runs as a process of
its own because a child starts with its parent's peak memory, so the harness has to stay small.
"""

import gzip
import sys
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np

GCIDE = Path("/usr/share/dictd/gcide.dict.dz")
CHUNK_RECORDS = 500_000
RECORDS_PER_SMALL_FILE = 600

Chunks = Iterator[bytes]
Column = np.ndarray | bytes
random = np.random.default_rng(2005)


def rows(*columns: Column) -> bytes:
    """Glue byte-string columns row by row; plain bytes repeat in every row."""
    arrays = np.broadcast_arrays(*map(np.asarray, columns))
    cells = np.hstack([array.copy().view(np.uint8).reshape(len(array), -1) for array in arrays])
    return cells[cells != 0].tobytes()  # NumPy pads short strings with NUL


def in_chunks(records: int, columns: Callable[[int], list[Column]]) -> Chunks:
    for start in range(0, records, CHUNK_RECORDS):
        yield rows(*columns(min(CHUNK_RECORDS, records - start)))


def letters(count: int, width: int, first: str = "a", last: str = "z") -> np.ndarray:
    cells = random.integers(ord(first), ord(last) + 1, (count, width), np.uint8)
    return cells.view(f"S{width}").ravel()


def numbers(count: int, below: int) -> np.ndarray:
    return random.integers(0, below, count).astype(f"S{len(str(below))}")


def vocabulary(size: int) -> np.ndarray:
    return np.strings.slice(letters(size + 1, 12), random.integers(4, 13, size + 1))


def skewed(choices: np.ndarray, count: int) -> np.ndarray:
    """Zipf's law: the nth choice is picked in proportion to 1/n."""
    return choices[(len(choices) ** random.random(count)).astype(int) - 1]


def english(size: int) -> Chunks:
    """`size` counts bytes: the dictionary over and over, cut at the end of a line."""
    if not GCIDE.exists():
        sys.exit(f"The English text {GCIDE} is missing: apt-get install dict-gcide")
    text = gzip.decompress(GCIDE.read_bytes()).rstrip(b"\n") + b"\n"
    copies, rest = divmod(size, len(text))
    yield from [text] * copies
    yield text[: text.rfind(b"\n", 0, rest) + 1]


def random_keys(records: int) -> Chunks:
    """100 bytes each, of which 10 are the key."""
    return in_chunks(records, lambda n: [letters(n, 10, "!", "~"), b"\t", letters(n, 88), b"\n"])


def scores(records: int) -> Chunks:
    """A user, a score and a note; about 40 records for each user."""
    users = vocabulary(records // 40)
    return in_chunks(
        records,
        lambda n: [random.choice(users, n), b"\t", numbers(n, 10**6), b"\t", letters(n, 16), b"\n"],
    )


def urls(records: int) -> Chunks:
    """A few popular sites and sections, so that neighbours in order share 30 bytes or more."""
    sites, sections, pages = vocabulary(200), vocabulary(30), vocabulary(50_000)
    return in_chunks(
        records,
        lambda n: [
            *(b"https://www.", skewed(sites, n), b".com/", skewed(sections, n), b"/"),
            *(skewed(pages, n), b"?id=", numbers(n, 10**6), b"\t", numbers(n, 1000), b"\n"),
        ],
    )


def pairs(records: int, before: bytes = b"", after: bytes = b"\n") -> Chunks:
    """A word and a number. Half of the words follow Zipf's law, and half are spread evenly."""
    words = vocabulary(records // 10)

    def columns(n: int) -> list[Column]:
        keys = np.where(random.random(n) < 0.5, skewed(words, n), random.choice(words, n))
        return [before, keys, b"\t", numbers(n, 1000), after]

    return in_chunks(records, columns)


def hot_key(records: int, share: float = 0.5) -> Chunks:
    def columns(n: int) -> list[Column]:
        keys = np.where(random.random(n) < share, b"hot", letters(n, 8))
        return [keys, b"\t", numbers(n, 1000), b"\n"]

    return in_chunks(records, columns)


def in_order(records: int) -> Chunks:
    yield rows(np.sort(letters(records, 8)), b"\t", numbers(records, 1000), b"\n")


def long_lines(records: int) -> Chunks:
    """1 MB each. A record here stands for 100 bytes of a line."""
    for _ in range(max(1, records // 10_000)):
        yield rows(letters(1, 8), b"\t", letters(1, 999_990), b"\n")


def small_files(records: int) -> Chunks:
    """Each chunk becomes a file."""
    for _ in range(max(1, records // RECORDS_PER_SMALL_FILE)):
        yield from pairs(RECORDS_PER_SMALL_FILE)


KINDS: dict[str, Callable[[int], Chunks]] = {
    "english": english,
    "random-keys": random_keys,
    "scores": scores,
    "urls": urls,
    "three-lines": lambda _: iter([b"this is a cow\nthis is a buffalo\nthere is a hen\n"]),
    "pairs": pairs,
    "crlf": lambda records: pairs(records, after=b"\r\n"),
    "delimited": lambda records: pairs(records, after=b"@@"),
    "xml": lambda records: pairs(records, b"<item>", b"</item>\n"),
    "hot-key": hot_key,
    "equal-keys": lambda records: hot_key(records, share=1),
    "sorted": in_order,
    "long-lines": long_lines,
    "small-files": small_files,
}


def write(kind: str, records: int, path: Path) -> None:
    chunks = KINDS[kind](records)
    if kind == "small-files":
        path.mkdir()
        for number, chunk in enumerate(chunks):
            (path / f"{number:05}.txt").write_bytes(chunk)
    else:
        with path.open("wb") as file:
            file.writelines(chunks)


if __name__ == "__main__":
    write(sys.argv[1], int(sys.argv[2]), Path(sys.argv[3]))
