"""The shape search behind the estimator interface."""

from dataclasses import dataclass
from typing import Annotated, Any, Self

import numpy as np
from numpy.typing import ArrayLike
from pydantic import Field
from sklearn.utils.validation import validate_data

from eitrbf.datasets.settings import DataPlan, DataSettings
from eitrbf.errors import InputError
from eitrbf.instruments.ktc2023.instrument import KtcInstrument
from eitrbf.models.fitting import fit_predictor
from eitrbf.models.method import Method
from eitrbf.models.shape_fit.predictor import ShapeSearch
from eitrbf.models.task import Task

_ONLY_KTC = "it fits shapes through the calibrated model of KTC2023's tank, so it needs data=ktc2023"


@dataclass(eq=False, repr=False, kw_only=True)
class ShapeFit(Method):
    """`conf/model/shape_fit.yaml` explains the parameters."""

    start: Any
    fits: Annotated[int, Field(ge=0, le=100_000, strict=True)]
    average: bool
    random_state: int

    def check(self, data: DataSettings, plan: DataPlan) -> None:
        if data.kind != "ktc2023":
            raise InputError(_ONLY_KTC)

    @property
    def takes_training_noise(self) -> bool:
        return getattr(self.start, "takes_training_noise", True)

    def fit(self, X: ArrayLike, y: ArrayLike, task: Task) -> Self:
        instrument = task.instrument
        if not isinstance(instrument, KtcInstrument):
            raise InputError(_ONLY_KTC)
        start = fit_predictor(self.start, np.asarray(X), self._training_images(X, y), task)
        tank = instrument.whitener, float(instrument.scaling.units), task.geometry.image_mesh
        self.predictor_ = ShapeSearch(start, *tank, self.fits, self.average, self.random_state)
        return self

    def predict(self, X: ArrayLike, missing: np.ndarray | None = None) -> np.ndarray:
        images, residuals = self.predictor_.search(validate_data(self, X, reset=False), missing)
        self.diagnostics_ = {"residual": residuals, "worst_residual": residuals.max()}
        return images
