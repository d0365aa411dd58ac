"""One segmentation from many plausible scenes."""

from collections.abc import Callable

import numpy as np

from eitrbf.data.ktc2023.shapes import Scene
from eitrbf.models.ktc2023.network import classify

Similarity = Callable[[np.ndarray, np.ndarray], np.ndarray]  # Of masks (..., side, side), which broadcast.
_THRESHOLDS = np.array([0.5, 0.4, 0.6, 0.3, 0.7, 0.2, 0.8, 0.1, 1.0])  # The last leaves the class out.
_COARSE = 64  # Pixels a side on which thresholds are compared.


def best_segmentation(scenes: list[Scene], similarity: Similarity, side: int) -> np.ndarray:
    """(side, side): each class where enough scenes have it, with the threshold that is most like them all."""
    masks = np.stack([scene.masks(_COARSE) for scene in scenes])
    chances = masks.mean(axis=0)
    expected = [similarity(masks > 0.5, chances > threshold).mean(axis=0) for threshold in _THRESHOLDS]
    fine = sum(scene.masks(side) for scene in scenes) / len(scenes)
    return classify(np.asarray(fine), _THRESHOLDS[np.argmax(expected, axis=0)])
