"""One segmentation from many plausible scenes."""

import numpy as np

from eitrbf.metrics.ktc_score import mask_similarity
from eitrbf.physics.outlines import Scene

_THRESHOLDS = np.array([0.5, 0.4, 0.6, 0.3, 0.7, 0.2, 0.8, 0.1, 1.0])  # The last leaves the class out.
_COARSE = 64  # Pixels a side on which thresholds are compared.


def best_image(scenes: list[Scene], side: int) -> np.ndarray:
    """(side, side) of −1, 0 and 1: each class where enough scenes have it, by the best expected score."""
    masks = np.stack([scene.masks(_COARSE) for scene in scenes])
    chances = masks.mean(axis=0)
    expected = [mask_similarity(masks > 0.5, chances > threshold).mean(axis=0) for threshold in _THRESHOLDS]
    fine = np.asarray(sum(scene.masks(side) for scene in scenes) / len(scenes))
    plastic, metal = np.where(fine > _THRESHOLDS[np.argmax(expected, axis=0), None, None], fine, 0)
    return np.sign(metal - plastic)
