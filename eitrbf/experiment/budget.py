"""Estimates of the memory and disk that a job needs."""

from eitrbf.data.settings import SimulatedData
from eitrbf.experiment.job import Job
from eitrbf.resources import require_disk, require_memory

_LIBRARIES = 5e8
_MODEL_AND_PICTURES = 1e6


def check_budget(job: Job, *, memory: bool = True) -> None:
    """Raise an InputError with the estimate if the job cannot fit here."""
    data = job.settings.data
    if not isinstance(data, SimulatedData):
        return
    from eitrbf.data.dataset import split_key

    values, outputs = data.values, data.outputs
    what = f"data.train={data.train}" + (f" with k={job.in_effect['k']}" if "k" in job.in_effect else "")
    # Training frames, their single-precision copy for k-means, and a few blocks of images.
    needed = _LIBRARIES + 12 * data.train * values + 8 * outputs * 4 * min(2000, max(data.sizes.values()))
    if memory:
        require_memory(needed + (job.choices.bytes_needed(data.train, outputs) if job.choices else 0), what)
    missing = sum(
        size
        for split, size in data.sizes.items()
        if not job.cache.holds("split", split_key(data, split, job.settings.seed, job.settings.normalize))
    )
    require_disk(
        missing * data.bytes_per_phantom + _MODEL_AND_PICTURES, job.runs_dir, f"{missing:,} phantoms"
    )
