"""Scores for images of ventilation. A method that always paints two healthy lungs must not pass them."""

import numpy as np

from eitrbf.phantoms.chest import REGIONS
from eitrbf.physics.mesh import Mesh

# A region's mean ventilation, as a share of that of the best region in the same image.
_LOST = 0.1  # In a truth, below this.
_VENTILATED = 0.4  # In a truth, above this. A region between the two counts for neither score.
_SHOWN_LOST = 0.25  # In an image, below this.


def shares(images: np.ndarray, mesh: Mesh) -> dict[str, np.ndarray]:
    """Of all ventilation in each of the images (..., E), what lies to each side of the body's middle."""
    filled = images.clip(0) * mesh.areas
    total = filled.sum(axis=-1)
    x, y = mesh.centroids.T
    halves = {"right": x <= 0, "left": x > 0, "front": y > 0, "back": y <= 0}
    return {name: filled @ half / np.where(total > 0, total, np.nan) for name, half in halves.items()}


def lung_scores(
    images: np.ndarray, truths: np.ndarray, regions: np.ndarray, mesh: Mesh
) -> dict[str, np.ndarray]:
    """All three are (n, E). Each score is (n,), and NaN where a chest has no such region.

    lost_found: the share of its lost regions that the image shows as lost.
    lost_invented: the same of its ventilated regions.
    side_error: how far the image's left share is from the true one.
    """
    areas = (regions[:, None] == np.arange(1, len(REGIONS) + 1)[:, None]) * mesh.areas
    sizes = areas.sum(axis=2)
    means = (np.einsum("nre,ne->nr", areas, each) / (sizes + 1e-300) for each in (images, truths))
    shown, true = (each / each.max(axis=1, keepdims=True).clip(1e-300) for each in means)

    def shown_lost(among: np.ndarray) -> np.ndarray:
        counts = np.sum(among & (sizes > 0), axis=1)
        return np.sum(among & (sizes > 0) & (shown < _SHOWN_LOST), axis=1) / np.where(counts, counts, np.nan)

    left, true_left = (np.nan_to_num(shares(each, mesh)["left"], nan=0.5) for each in (images, truths))
    return {
        "lost_found": shown_lost(true < _LOST),
        "lost_invented": shown_lost(true > _VENTILATED),
        "side_error": np.abs(left - true_left),
    }
