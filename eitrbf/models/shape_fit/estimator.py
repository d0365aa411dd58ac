"""The shape search behind the estimator interface."""

from dataclasses import dataclass
from typing import Annotated, Any, Self

import numpy as np
from numpy.typing import ArrayLike
from pydantic import Field
from sklearn.utils.validation import validate_data

from eitrbf.datasets.settings import DataPlan, DataSettings
from eitrbf.errors import InputError
from eitrbf.instruments.instrument import channel_units
from eitrbf.instruments.ktc2023.instrument import KtcInstrument
from eitrbf.models.fitting import fit_predictor
from eitrbf.models.method import Method
from eitrbf.models.shape_fit.predictor import ShapeSearch
from eitrbf.models.shape_fit.tank_predictor import EllipseSearch
from eitrbf.models.task import Task

_NEEDS_A_TANK = "it fits shapes through the model of a water tank, so it needs data=tank, kit4 or ktc2023"
_SEARCH: dict[str, Any] = {"fits": 300, "average": True}  # The defaults on KTC2023.


@dataclass(eq=False, repr=False, kw_only=True)
class ShapeFit(Method):
    """`conf/model/shape_fit.yaml` explains the parameters."""

    start: Any
    fits: Annotated[int, Field(ge=0, le=100_000, strict=True)] | None
    average: bool | None
    random_state: int

    def check(self, data: DataSettings, plan: DataPlan) -> None:
        if data.kind not in ("tank", "kit4", "ktc2023"):
            raise InputError(_NEEDS_A_TANK)
        if data.kind != "ktc2023" and self._search_settings():
            raise InputError("model.fits and model.average belong to the search on data=ktc2023")

    @property
    def takes_training_noise(self) -> bool:
        return getattr(self.start, "takes_training_noise", True)

    @property
    def reads_noise(self) -> bool:
        return getattr(self.start, "reads_noise", False)

    def fit(self, X: ArrayLike, y: ArrayLike, task: Task) -> Self:
        instrument = task.instrument
        geometry = task.geometry
        if task.quantity == "conductivity" or geometry.forward is None:
            raise InputError(_NEEDS_A_TANK)
        start = fit_predictor(self.start, np.asarray(X), self._training_images(X, y), task)
        units = instrument.scaling.units
        if isinstance(instrument, KtcInstrument):
            tank = instrument.whitener, float(units), geometry.image_mesh
            search = _SEARCH | self._search_settings()
            self.predictor_: Any = ShapeSearch(
                start, *tank, search["fits"], search["average"], self.random_state
            )
        else:
            scale = float(np.median(units / channel_units(geometry.reference)))
            self.predictor_ = EllipseSearch(
                start, geometry.simulator, geometry.image_mesh, scale, geometry.is_disc
            )
        return self

    def predict(self, X: ArrayLike, missing: np.ndarray | None = None) -> np.ndarray:
        frames = validate_data(self, X, reset=False)
        if isinstance(self.predictor_, EllipseSearch):
            return self.predictor_.predict(frames, missing)
        images, residuals = self.predictor_.search(frames, missing)
        self.diagnostics_ = {"residual": residuals, "worst_residual": residuals.max()}
        return images

    def _search_settings(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in _SEARCH if getattr(self, name) is not None}
