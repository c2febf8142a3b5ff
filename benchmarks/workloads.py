"""The headline jobs, and the shell recipes that do the same work."""

from typing import NamedTuple

from benchmarks.bench import CORES

BY_KEY = r"-t $'\t' -k1,1"
BY_LINE = ""


class Workload(NamedTuple):
    title: str
    kind: str  # of input
    size: int  # records, or bytes of English
    mapper: str
    reducer: str
    target: float  # the fastest rival's time over ours
    memory_mib: int = 4096
    options: str = ""  # Hadoop's, so that Hadoop can run the job too
    orders: tuple[str, ...] = (BY_KEY, BY_LINE)  # right options for sort; the first checks outputs
    floor_target: float | None = None  # our time over the floor


SECONDARY = (
    "-D stream.num.map.output.key.fields=2"
    " -D mapreduce.job.output.key.comparator.class"
    "=org.apache.hadoop.mapred.lib.KeyFieldBasedComparator"
    " -D 'mapreduce.partition.keycomparator.options=-k1,1 -k2,2nr'"
)
SORT = Workload("Sort, 100-byte records", "random-keys", 5_000_000, "cat", "cat", 2)
WORDCOUNT = Workload("Word count in C", "english", 160_000_000, "words-c", "sum-c", 2)

WORKLOADS = {
    "wordcount": WORDCOUNT,
    "sort": SORT,
    "sort-256m": SORT._replace(memory_mib=256),
    "secondary": Workload(
        *("Secondary sort", "scores", 4_000_000, "cat", "cat", 2),
        options=SECONDARY,
        orders=(f"{BY_KEY} -k2,2nr",),
    ),
    "aggregate": WORDCOUNT._replace(
        title="Word count by aggregate", mapper="aggregate_words-c", reducer="aggregate", target=3
    ),
    "urls": Workload("URL keys with long shared prefixes", "urls", 3_000_000, "cat", "cat", 1.5),
    "python": Workload(
        *("Word count in Python, 2 reducers", "english", 80_000_000, "words.py", "sum.py", 1.5),
        options="-numReduceTasks 2",
        floor_target=1.3,
    ),
}

# With `--block -1` each core gets one piece of the file, which it reads for itself.
PARALLEL = f"parallel -j {CORES} --pipepart -a in --block -1"
DROP_TYPE = "cut -d : -f 2-"
HASH_SUM = r'''mawk -F "\t" "{ n[\$1] += \$2 } END { for (k in n) print k FS n[k] }"'''


def recipes(work: Workload) -> dict[str, str]:
    """Each rival's name and its command, which reads `in` and writes `out`."""
    mapper, memory = work.mapper, work.memory_mib
    reducer = f"sum-c | {DROP_TYPE}" if work.reducer == "aggregate" else work.reducer
    found = {}
    for order in work.orders:
        # -s spares sort its last-resort comparison of whole lines.
        sort, name = (f"sort -s {order}", "by key") if order else ("sort", "whole lines")
        found[f"m | sort | r, {name}"] = f"{mapper} < in | {sort} | {reducer} > out"
        found[f"sort -S --parallel, {name}"] = (
            f"{mapper} < in | {sort} -S {memory}M --parallel {CORES} | {reducer} > out"
        )
        # A large buffer is not always faster: sort's own small one stays in the cache.
        for buffer, label in [(f"-S {memory // CORES}M", "sort -S"), ("", "sort")]:
            found[f"parallel {label}, sort -m, {name}"] = (
                f'{PARALLEL} "{mapper} | {sort} {buffer} --parallel 1 > run{{#}}"\n'
                f"{sort} -m run* | {reducer} > out"
            )
    if work.reducer == "aggregate":
        finish = f"{HASH_SUM} | {DROP_TYPE} | sort > out"
        found["awk hash table"] = f"{mapper} < in | {finish}"
        found["parallel awk hash tables"] = f"{PARALLEL} '{mapper} | {HASH_SUM}' | {finish}"
    return found


def job_options(work: Workload) -> str:
    return f"{work.options} -mapper {work.mapper} -reducer {work.reducer} -input in -output out"
