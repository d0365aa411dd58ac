"""The constant predictor."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from eitrbf.models.method import Method


@dataclass(frozen=True, eq=False)
class Constant:
    image: np.ndarray

    def predict(self, frames: np.ndarray) -> np.ndarray:
        return np.tile(self.image, (len(frames), 1))


class MeanImage(Method):
    """Answers every frame with the mean training image. A method near it has learnt almost nothing."""

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        self.predictor_ = Constant(self._training_images(X, y).mean(axis=0, dtype=float))
        return self
