"""From frames to inputs in which distance means something."""

from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True, eq=False)
class Encoder:
    """Principal components c_i with variances s_i², in units where the noise has the variance level².

    Input i is gain_i c_i s_i² / (s_i² + level²): partly whitened, and damped where noise dominates.
    With `shrink`, the vector's length then shrinks to its square root, because an inclusion at the wall
    gives a hundred times the signal of one at the centre. The last input is the level itself.
    """

    analysis: np.ndarray  # (M, r): c = frame @ analysis − centre
    centre: np.ndarray  # (r,)
    variances: np.ndarray  # (r,)
    gains: np.ndarray  # (r,)
    # level² = ‖frame @ disagreement‖² + floor² + ‖model_error × frame‖².
    # Without reciprocal pairs the matrix has no columns.
    disagreement: np.ndarray
    floor: float
    level_gain: float
    model_error: float = 0.0
    shrink: bool = True

    def __call__(self, frames: np.ndarray) -> np.ndarray:
        """(n, M) -> (n, r + 1), in single precision."""
        errors = frames @ self.disagreement
        squared_level = np.vecdot(errors, errors)[:, None] + self.floor**2
        squared_level += self.model_error**2 * np.vecdot(frames, frames)[:, None]
        kept = self.variances / (self.variances + squared_level)
        inputs = (frames @ self.analysis - self.centre) * self.gains * kept
        if self.shrink:
            inputs /= (np.vecdot(inputs, inputs)[:, None] + 0.01) ** 0.25
        return np.hstack([inputs, self.level_gain * np.sqrt(squared_level)]).astype(np.float32)
