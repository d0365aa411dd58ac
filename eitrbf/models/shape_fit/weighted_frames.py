"""A tank's measured changes, weighted by their noise and by what the model gets wrong."""

import numpy as np

from eitrbf.instruments.usual_changes import UsualChanges
from eitrbf.models.shape_fit.ellipses import unexplained

_MODEL_ERROR = 0.03  # Of each value, and of the frame's RMS.
# An image's change may be scaled within these, since images understate metal.
_AMPLITUDES = (0.8, 1.25)


class WeightedFrames:
    """`changes` and `alive` are (n, M)."""

    def __init__(self, usual: UsualChanges, changes: np.ndarray, alive: np.ndarray) -> None:
        self.changes = changes
        noise = np.nan_to_num(usual.reciprocity.fit(changes, alive).deviation())[:, None]
        mean_square = np.mean(changes**2, axis=1, keepdims=True)
        self._weights = alive / np.sqrt(noise**2 + _MODEL_ERROR**2 * (mean_square + changes**2) + 1e-12)
        # (n,): the χ² of the noise, and of the whole change.
        self.noise = np.sum((noise * self._weights) ** 2, axis=1)
        self.whole = np.sum((changes * self._weights) ** 2, axis=1)
        # The instrument's overall gain is free. This is the direction in which it moves a frame.
        gain = (usual.expected / usual.units + changes) * self._weights
        self._gain = gain / (np.linalg.norm(gain, axis=1, keepdims=True) + 1e-300)

    def residuals(self, simulated: np.ndarray, frames: np.ndarray) -> np.ndarray:
        """(k, M), in standard deviations, for simulated changes (k, M) and the frame (k,) of each."""
        return self._weighted(simulated - self.changes[frames], frames)

    def left_by(self, simulated: np.ndarray) -> np.ndarray:
        """(n,): what a simulated change (n, M) of each frame leaves `unexplained`, at its best amplitude."""
        frames = np.arange(len(simulated))
        own, measured = (self._weighted(each, frames) for each in (simulated, self.changes))
        amplitudes = (np.vecdot(own, measured) / (np.vecdot(own, own) + 1e-300)).clip(*_AMPLITUDES)
        return unexplained(np.sum((amplitudes[:, None] * own - measured) ** 2, axis=1), self.noise)

    def _weighted(self, changes: np.ndarray, frames: np.ndarray) -> np.ndarray:
        weighted = changes * self._weights[frames]
        return weighted - np.vecdot(weighted, self._gain[frames])[:, None] * self._gain[frames]
