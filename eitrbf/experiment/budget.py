"""Refuses, with the estimate, jobs that cannot fit in memory or on disk."""

from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

from eitrbf.data.settings import SimulatedData
from eitrbf.experiment.job import Job
from eitrbf.fingerprint import digest
from eitrbf.resources import require_disk, require_memory

_LIBRARIES = 5e8
_ONE_RUN = 1e6


def check_memory(job: Job) -> None:
    data = job.settings.data
    if not isinstance(data, SimulatedData):
        return
    # Training frames, their single-precision copy for k-means, and a few blocks of images.
    needed = (
        _LIBRARIES + 12 * data.train * data.values + 32 * data.outputs * min(2000, max(data.sizes.values()))
    )
    # A user's model gets its own copy of the images.
    needed += (
        job.choices.bytes_needed(data.train, data.outputs) if job.choices else 8 * data.train * data.outputs
    )
    require_memory(
        needed, f"data.train={data.train}" + (f" with k={job.in_effect['k']}" if "k" in job.in_effect else "")
    )


def check_disk(jobs: Sequence[Job]) -> None:
    """For all the data that the jobs have yet to simulate."""
    from eitrbf.data.dataset import split_key

    missing: dict[Path, dict[str, int]] = defaultdict(dict)
    for job in jobs:
        data = job.settings.data
        if isinstance(data, SimulatedData):
            for split, size in data.sizes.items():
                key = split_key(data, split, job.settings.seed, job.settings.normalize)
                missing[job.runs_dir][digest(key)] = (
                    size * data.bytes_per_phantom * (not job.cache.holds("split", key))
                )
    for folder, sizes in missing.items():
        require_disk(sum(sizes.values()) + _ONE_RUN, folder, "the simulated data")
