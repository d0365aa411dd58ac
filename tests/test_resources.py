import os

import pytest
from numba.core import caching

from eitrbf import InputError, resources
from eitrbf.resources import thread_count
from eitrbf.threads import kernel


@pytest.fixture
def groups(tmp_path, monkeypatch):
    """Stands in for Linux's control groups, on a machine with 64 cores."""
    monkeypatch.setattr(resources, "_OWN_GROUPS", tmp_path / "own")
    monkeypatch.setattr(resources, "_GROUPS", tmp_path)
    monkeypatch.setattr(os, "process_cpu_count", lambda: 64)
    monkeypatch.delenv("NUMBA_NUM_THREADS", raising=False)
    for name in [name for name in os.environ if name.startswith("SLURM_")]:
        monkeypatch.delenv(name)

    def write(files):
        for name, text in files.items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_text(text)
        resources.memory_limit.cache_clear()
        resources.core_limit.cache_clear()

    yield write
    write({})


@pytest.mark.parametrize(
    "files",
    [
        {"own": "0::/\n", "memory.max": "1000000000\n", "cpu.max": "250000 100000\n"},
        {
            "own": "0::/job/step\n",
            "job/memory.max": "1000000000\n",
            "job/cpu.max": "300000 100000\n",
            "job/step/memory.max": "max\n",
            "job/step/cpu.max": "max 100000\n",
        },
        {
            "own": "4:memory:/docker/1\n2:cpu,cpuacct:/docker/1\n",
            "memory/memory.limit_in_bytes": "1000000000\n",
            "cpu,cpuacct/cpu.cfs_quota_us": "300000\n",
            "cpu,cpuacct/cpu.cfs_period_us": "100000\n",
        },
    ],
)
def test_a_containers_limits_count(groups, files):
    groups(files)
    assert thread_count() == 3
    resources.require_memory(0.9e9, "it")
    with pytest.raises(InputError, match=r"container or job has 1\.0"):
        resources.require_memory(1.1e9, "it")


def test_a_slurm_jobs_limits_count(groups, monkeypatch):
    groups({"own": "1:cpu:/\n", "cpu/cpu.cfs_quota_us": "-1\n", "cpu/cpu.cfs_period_us": "100000\n"})
    assert thread_count() == 64
    monkeypatch.setenv("SLURM_CPUS_ON_NODE", "4")
    monkeypatch.setenv("SLURM_MEM_PER_CPU", "100")
    groups({})
    assert thread_count() == 4
    assert resources.memory_limit() == (400 * 2**20, "Slurm job")


def test_kernels_work_with_nowhere_to_keep_them(monkeypatch):
    def refuse(locator):
        raise PermissionError

    monkeypatch.setattr(caching._CacheLocator, "ensure_cache_path", refuse)

    @kernel
    def double(x):
        return 2 * x

    assert double(2) == 4
