"""Refuses, with the estimate, jobs that cannot fit in memory or on disk."""

from collections.abc import Sequence

from eitrbf.datasets.settings import DataPlan
from eitrbf.experiment.job import Job
from eitrbf.resources import require_disk, require_memory

_LIBRARIES = 5e8
_ONE_RUN = 2e7
_PHANTOM_VALUES = 3 * 7


def data_bytes(plan: DataPlan) -> float:
    return 8 * (plan.train + sum(plan.tests.values())) * (plan.values + plan.outputs + _PHANTOM_VALUES)


def check_memory(job: Job) -> None:
    plan = job.plan
    # Training frames, their single-precision copy for k-means, and a few blocks of images.
    block = min(2000, max(plan.train, *plan.tests.values()))
    needed = _LIBRARIES + 12 * plan.train * plan.values + 32 * plan.outputs * block
    # A user's model gets its own copy of the images.
    needed += (
        job.method.bytes_needed(plan.train, plan.outputs) if job.method else 8 * plan.train * plan.outputs
    )
    with_k = f" with k={job.in_effect['k']}" if "k" in job.in_effect else ""
    require_memory(needed, f"data.train={plan.train}{with_k}")


def check_disk(jobs: Sequence[Job]) -> None:
    """For the data that the jobs simulate, less what the cache holds already and so may serve."""
    folder = jobs[0].runs_dir
    plans = {
        (job.settings.data, job.settings.seed, job.settings.normalize): job.plan
        for job in jobs
        if job.settings.data.kind != "file"
    }
    whole = folder.glob("cache/split-*[!t]/*.bin")  # Not a ".draft", which another sweep may rename.
    cached = sum(path.stat().st_size for path in whole)
    needed = max(0, sum(map(data_bytes, plans.values())) - cached) + _ONE_RUN
    require_disk(needed, folder, "the simulated data")
