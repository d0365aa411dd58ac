"""The RBF network that maps a whitened frame to the chance of plastic and of metal at each pixel."""

import numpy as np
from scipy import ndimage
from scipy.spatial.distance import pdist

from eitrbf.models.kmeans import kmeans
from eitrbf.models.ktc2023.whitening import Whitener
from eitrbf.models.moments import sum_moments
from eitrbf.models.network import HiddenLayer, Network

_WHITENING = 0.3  # 0 keeps the signals' sizes, and 1 makes them equal.
THRESHOLD = 0.4  # The images are blurred, so one half would shrink or lose small objects.
_WIDTH = 2.0  # In median distances between centres.
_PENALTY = 1e-7  # For each sample.


class MaskNetwork:
    """Trained on `changes` (n, 528) with fresh noise, and their `masks` (n, 2, side, side)."""

    def __init__(
        self,
        whitener: Whitener,
        changes: np.ndarray,
        masks: np.ndarray,
        centres: int,
        rng: np.random.Generator,
    ) -> None:
        self._whitener, self._shape = whitener, masks.shape[1:]
        strengths = whitener.strengths
        # The first factor damps the directions where noise dominates.
        self._scales = strengths**2 / (strengths**2 + 4) / strengths**_WHITENING
        values = changes @ whitener.design.T
        inputs = ((values + rng.standard_normal(values.shape)) * self._scales).astype(np.float32)
        points = kmeans(inputs, centres, rng)
        layer = HiddenLayer(points, np.full(centres, _WIDTH * np.median(pdist(points))), "exponential")
        moments = sum_moments(layer.batches(inputs, masks.reshape(len(masks), -1)), intercept=True)
        weights = moments.ridge(_PENALTY * len(inputs))
        self._network = Network(layer, weights, moments.target_mean - moments.feature_mean @ weights)

    def predict(self, difference: np.ndarray, side: int) -> np.ndarray:
        """A target's frame minus the empty tank's, (2356,) -> (2, side, side), each from 0 to 1."""
        values = self._whitener.projection @ difference[self._whitener.kept]
        masks = self._network.predict(values[None] * self._scales).reshape(self._shape)
        zoom = side / self._shape[-1]
        return np.clip([ndimage.zoom(mask, zoom, mode="nearest", grid_mode=True) for mask in masks], 0, 1)


def classify(chances: np.ndarray, thresholds: np.ndarray | float = 0.5) -> np.ndarray:
    """(2, side, side) -> (side, side): the likelier class where one passes its threshold, else water."""
    passed = chances * (chances > np.reshape(thresholds, (-1, 1, 1)))
    return np.where(passed.any(axis=0), 1 + passed.argmax(axis=0), 0).astype(np.uint8)
