"""What the built-in methods share."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.utils.validation import check_is_fitted, validate_data

from eitrbf.datasets.settings import DataPlan, DataSettings
from eitrbf.errors import InputError


@dataclass(eq=False, repr=False, kw_only=True)
class Method(RegressorMixin, BaseEstimator):
    """A subclass is a dataclass of its parameters, whose types are checked before a sweep starts.

    `fit` leaves a `predictor_` that `saved/model.py` can store, and perhaps `diagnostics_` to be logged.
    """

    def in_effect(self, samples: int, is_paper: bool) -> dict[str, Any]:
        """The parameters for so many training samples: None filled in, those with no effect left out."""
        return self.get_params(deep=False)

    def check(self, data: DataSettings, plan: DataPlan) -> None:
        """Raise `InputError` with the reason if this method cannot work on that data."""

    def input_files(self) -> list[Path]:
        """Those whose contents shape its images."""
        return []

    def bytes_needed(self, samples: int, outputs: int) -> float:
        """Memory for a fit, beyond the training set."""
        return 0

    @property
    def takes_training_noise(self) -> bool:
        """False for a method that ignores the training frames or makes its own noisy ones."""
        return False

    @property
    def reads_noise(self) -> bool:
        """Whether one fit serves every level that is usual for the instrument."""
        return False

    def predict(self, X: ArrayLike) -> np.ndarray:
        check_is_fitted(self, "predictor_")
        return self.predictor_.predict(validate_data(self, X, reset=False, dtype=np.float64))

    def _training_images(self, X: ArrayLike, y: ArrayLike) -> np.ndarray:
        return validate_data(self, X, y, multi_output=True, y_numeric=True, dtype=np.float64)[1]


def require_simulator(data: DataSettings) -> None:
    if data.kind == "file":
        raise InputError("it needs the physics of the body, and a file of arrays has no electrodes")


def is_built_in(kind: object) -> bool:
    """For a class. A user's subclass is not built in, since it may predict in its own way."""
    return isinstance(kind, type) and issubclass(kind, Method) and kind.__module__.startswith("eitrbf.")
