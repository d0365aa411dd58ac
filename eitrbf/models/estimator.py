"""What the built-in methods share."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.utils.validation import check_is_fitted, validate_data


class Reconstructor(RegressorMixin, BaseEstimator):
    """`fit` leaves a `predictor_` that `saved.py` can store, and perhaps `diagnostics_` to be logged."""

    predictor_: Any

    def predict(self, X: ArrayLike) -> np.ndarray:
        check_is_fitted(self, "predictor_")
        return self.predictor_.predict(validate_data(self, X, reset=False, dtype=np.float64))

    def _training_set(self, X: ArrayLike, y: ArrayLike) -> tuple[np.ndarray, np.ndarray]:
        return validate_data(self, X, y, multi_output=True, y_numeric=True, dtype=np.float64)
