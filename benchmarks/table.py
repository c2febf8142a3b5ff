"""Markdown tables, printed a row at a time."""

from benchmarks.measure import Usage

USAGE_HEADINGS = ("Wall s", "CPU s", "All processes MiB", "Largest MiB")


def print_head(title: str, *headings: str) -> None:
    print(f"\n### {title}\n")
    print_row(*headings)
    print("|---" + "|--:" * (len(headings) - 1) + "|")


def print_row(*cells: str) -> None:
    print("|", " | ".join(cell.replace("|", r"\|") for cell in cells), "|", flush=True)


def usage_cells(usage: Usage) -> list[str]:
    sizes = (usage.tree_bytes, usage.largest_bytes)
    return [f"{usage.wall:.3f}", f"{usage.cpu:.2f}", *(f"{size / 2**20:.0f}" for size in sizes)]


def verdict(met: bool) -> str:
    return "met" if met else "MISSED"
