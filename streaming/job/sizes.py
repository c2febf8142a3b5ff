"""Sizes and counts, as people write and read them."""

import re

from streaming.job.errors import UsageError

_UNITS = "BKMGT"


def parse_size(size: int | str | None) -> int | None:
    """`256M` and `1.5GiB` count in powers of 1024."""
    if size is None:
        return None
    match = re.fullmatch(r"(\d{1,18}(?:\.\d+)?) ?(?:([KMGT])I?)?B?", str(size).upper())
    count = int(float(match[1]) * 1024 ** _UNITS.index(match[2] or "B")) if match else 0
    if count < 1024 * 16:
        raise UsageError(f"-memory {size}: give a size of at least 16K, such as 256M or 2G")
    return count


def format_size(count: float) -> str:
    for unit in ("B", "KiB", "MiB", "GiB", "TiB"):
        if count < 1024 or unit == "TiB":
            break
        count /= 1024
    return f"{count:.0f} {unit}" if unit == "B" or count >= 100 else f"{count:.1f} {unit}"


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"
