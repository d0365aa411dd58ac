"""The memory, cores and disk that this process may use, and the refusal of work that cannot fit."""

import os
import shutil
from collections.abc import Iterator
from functools import cache
from pathlib import Path

import psutil

from eitrbf.errors import InputError

_OWN_GROUPS = Path("/proc/self/cgroup")
_GROUPS = Path("/sys/fs/cgroup")
_MEBIBYTE = 2**20  # Slurm's unit.


def require_memory(needed: float, what: str) -> None:
    total, whose = memory_limit()
    if needed > total:
        raise InputError(
            f"{what} needs about {needed / 1e9:,.1f} GB of memory, and this {whose} has {total / 1e9:,.1f}"
        )


def require_disk(needed: float, folder: Path, what: str) -> None:
    existing = next(path for path in (folder.absolute(), *folder.absolute().parents) if path.exists())
    free = shutil.disk_usage(existing).free
    if needed > free:
        raise InputError(
            f"{what} needs about {needed / 1e9:,.2f} GB of disk in {folder}, which has {free / 1e9:,.2f} free"
        )


@cache
def memory_limit() -> tuple[int, str]:
    """In bytes, and what sets it."""
    limits = [(psutil.virtual_memory().total, "machine")]
    if per_node := _variable("SLURM_MEM_PER_NODE"):
        limits.append((per_node * _MEBIBYTE, "Slurm job"))
    elif per_core := _variable("SLURM_MEM_PER_CPU"):
        limits.append((per_core * (_variable("SLURM_CPUS_ON_NODE") or 1) * _MEBIBYTE, "Slurm job"))
    for folder in _control_groups("memory"):
        for size in _numbers(folder, "memory.max", "memory.limit_in_bytes"):
            limits.append((size, "container or job"))
    return min(limits, key=lambda limit: limit[0])


@cache
def core_limit() -> int | None:
    """What a container or Slurm allows, if less than the cores that libraries see and would fill."""
    limits = []
    if cores := _variable("SLURM_CPUS_PER_TASK") or _variable("SLURM_CPUS_ON_NODE"):
        limits.append(cores)
    for folder in _control_groups("cpu"):
        match _numbers(folder, "cpu.max", "cpu.cfs_quota_us", "cpu.cfs_period_us"):
            case [quota, period]:
                limits.append(-(-quota // period))
    visible = os.process_cpu_count() or 1
    return min((cores for cores in limits if cores < visible), default=None)


def thread_count() -> int:
    """The cores that we may use, or fewer where NUMBA_NUM_THREADS says so, as joblib does for its workers."""
    cores = core_limit() or os.process_cpu_count() or 1
    return min(cores, _variable("NUMBA_NUM_THREADS") or cores)


def _variable(name: str) -> int:
    """A whole number from the environment, or 0 if there is none."""
    text = os.environ.get(name, "")
    return int(text) if text.isdecimal() else 0


def _control_groups(controller: str) -> Iterator[Path]:
    """The folders of Linux's groups that hold this process, in versions 1 and 2. Each may set a limit."""
    if not _OWN_GROUPS.exists():
        return
    for line in _OWN_GROUPS.read_text().splitlines():
        _, controllers, path = line.split(":", 2)
        if not controllers or controller in controllers.split(","):
            own = Path(path.lstrip("/"))
            yield from (_GROUPS / controllers / group for group in (own, *own.parents))


def _numbers(folder: Path, *names: str) -> list[int]:
    """In those of the files that are there. "max" and −1, which stand for no limit, are left out."""
    readable = [folder / name for name in names if os.access(folder / name, os.R_OK)]
    return [int(word) for path in readable for word in path.read_text().split() if word.isdecimal()]
