import os

import pytest

from streaming.engine import machine

VERSION_2 = {
    "proc/self/cgroup": "0::/a/b\n",
    "sys/fs/cgroup/a/b/cpu.max": "max 100000",
    "sys/fs/cgroup/a/b/memory.max": "max",
    "sys/fs/cgroup/a/cpu.max": "50000 100000",
    "sys/fs/cgroup/memory.max": str(400 << 20),
}
VERSION_1 = {
    "proc/self/cgroup": "3:cpu,cpuacct:/a\n2:memory:/a\n",
    "sys/fs/cgroup/cpu,cpuacct/cpu.cfs_quota_us": "-1",
    "sys/fs/cgroup/cpu,cpuacct/cpu.cfs_period_us": "100000",
    "sys/fs/cgroup/cpu,cpuacct/a/cpu.cfs_quota_us": "100000",
    "sys/fs/cgroup/cpu,cpuacct/a/cpu.cfs_period_us": "100000",
    "sys/fs/cgroup/memory/a/memory.limit_in_bytes": str(400 << 20),
}


@pytest.mark.parametrize("files", [VERSION_1, VERSION_2])
def test_the_smallest_limit_up_the_cgroup_path_counts(work, files):
    for name, text in files.items():
        work.write(name, text)
    assert (machine.default_workers(work.path), machine.default_memory(work.path)) == (1, 100 << 20)


@pytest.mark.skipif(not hasattr(os, "sched_getaffinity"), reason="no affinity masks here")
def test_workers_follow_the_affinity_mask(work):
    work.write("in", "")
    one_core = ["taskset", "-c", str(min(os.sched_getaffinity(0)))]
    assert "on 1 worker " in work.run("-input in -output out", prefix=one_core).stderr


@pytest.mark.parametrize(("mebibytes", "workers"), [(1, 2), (64, 8), (4096, 64)])
def test_a_small_budget_is_not_spread_over_every_core(monkeypatch, mebibytes, workers):
    monkeypatch.setattr(machine, "default_workers", lambda: 64)
    assert machine.workers_within(mebibytes << 20) == workers
