"""A run's scores for each phantom, or each measured case. Paired comparisons are made of these.

Where a data set's overall score is no plain mean of its cases, it is the mean of METRIC × METRIC_weight. Cases with the
same `scene` show the same objects.
"""

import io
from collections.abc import Mapping

import numpy as np

FILE = "scores.npz"


def to_bytes(by_split: Mapping[str, Mapping[str, np.ndarray]], levels: list[float]) -> bytes:
    """It holds `levels`, and as "SPLIT.METRIC" an array (levels, n) for each."""
    arrays: dict = {
        f"{split}.{metric}": values.astype(np.float32)
        for split, metrics in by_split.items()
        for metric, values in metrics.items()
    }
    np.savez(file := io.BytesIO(), levels=levels, **arrays)
    return file.getvalue()


def from_bytes(content: bytes) -> Mapping[str, np.ndarray]:
    """Each array is read when it is asked for."""
    return np.load(io.BytesIO(content), allow_pickle=False)
