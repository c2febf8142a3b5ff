"""The real command on the loopback cluster."""

import random
from collections import Counter
from contextlib import contextmanager
from pathlib import Path

from tests.conformance.runner import parse_counters
from tests.jobs import wait_until


class Rig:
    def __init__(self, cluster, work):
        self.cluster, self.work = cluster, work
        self.option = f"-cluster {cluster.address}"
        self.scratches = [node.scratch for node in cluster.nodes]
        self.marks = work.path.parent / "marks"  # where tasks leave word for the test
        self.marks.mkdir()
        work.env |= cluster.environment

    def run(self, arguments, status=0):
        return self.work.run(f"{arguments} {self.option} -cmdenv MARKS={self.marks}", status)

    @contextmanager
    def running(self, arguments):
        with self.work.start(f"{arguments} {self.option} -cmdenv MARKS={self.marks}") as process:
            try:
                yield process
            finally:
                process.kill()

    def both(self, arguments):
        """Run it here and on the cluster, which must agree in files, bytes and counters."""
        here = self.work.run(f"{arguments} -output here")
        there = self.run(f"{arguments} -output out")
        assert self.files("out") == self.files("here")
        assert of_records(there.stderr) == of_records(here.stderr)
        return there

    def files(self, name):
        paths = [path for path in (self.work / name).rglob("*") if path.is_file()]
        return {path.relative_to(self.work / name): path.read_bytes() for path in paths}

    def mark(self, name):
        """Wait for a task to write it."""
        path = self.marks / name
        wait_until(lambda: path.exists() and path.read_text().endswith("\n"), 60)
        return path.read_text().strip()

    def node_with(self, path):
        return next(node for node in self.cluster.nodes if Path(path).is_relative_to(node.scratch))

    def wait_until_clean(self):
        def litter():
            left = [path for folder in self.scratches for path in folder.glob("streaming-*")]
            return left + self.work.litter()

        wait_until(lambda: not litter(), 20)


def of_records(stderr):
    """The counters, less those that tell where the map output was."""
    counters = parse_counters(stderr)
    counters.pop("Shuffle", None)
    counters["Map-Reduce Framework"].pop("Spilled bytes", None)
    return counters


def write_words(work, files, lines=200):
    """Seeded text in `text/`. Returns the sorted lines of its word count."""
    rng, counts = random.Random(files), Counter()
    for number in range(files):
        rows = [[f"w{rng.randrange(500)}" for _ in range(5)] for _ in range(lines)]
        counts.update(word for row in rows for word in row)
        work.write(f"text/{number:03}", "".join(" ".join(row) + "\n" for row in rows))
    return sorted(f"{word}\t{count}".encode() for word, count in counts.items())
