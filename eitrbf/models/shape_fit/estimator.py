"""The fit of shapes behind the estimator interface."""

from dataclasses import dataclass
from typing import Annotated, Any, Self

import numpy as np
from numpy.typing import ArrayLike
from pydantic import Field
from sklearn.utils.validation import check_is_fitted, validate_data

from eitrbf.datasets.settings import DataPlan, DataSettings
from eitrbf.errors import InputError
from eitrbf.instruments.ktc2023.instrument import KtcInstrument
from eitrbf.models.fitting import fit_predictor
from eitrbf.models.limit import Limit
from eitrbf.models.method import Method, require_simulator
from eitrbf.models.predictions import Predictions
from eitrbf.models.shape_fit.boundary_elements import BoundaryElements
from eitrbf.models.shape_fit.finite_elements import FiniteElements
from eitrbf.models.shape_fit.learning import usual_objects
from eitrbf.models.shape_fit.posterior import Physics
from eitrbf.models.shape_fit.predictor import ShapeSampler
from eitrbf.models.task import Task
from eitrbf.phantoms.objects import from_phantoms

_NO_SHAPES = "it fits objects in a uniform body, and a chest holds none"


@dataclass(eq=False, repr=False, kw_only=True)
class ShapeFit(Method):
    """`conf/model/shape_fit.yaml` explains the parameters."""

    start: Any
    fits: Annotated[int, Field(ge=0, le=100_000, strict=True)] | None
    steps: Annotated[int, Field(ge=1, le=5000, strict=True)] | None = None
    average: bool | None
    random_state: int
    uses_physics = True
    scores_train = False  # It would take twice as long as all the other splits.

    def check(self, data: DataSettings, plan: DataPlan) -> None:
        require_simulator(data)
        if data.kind == "chest":
            raise InputError(_NO_SHAPES)
        if isinstance(self.start, Limit | Predictions):
            raise InputError("its start must be a method that can be fitted")
        if self.average is False and self.steps is not None:
            raise InputError("model.steps has no effect with model.average=false")

    @property
    def takes_training_noise(self) -> bool:
        return getattr(self.start, "takes_training_noise", True)

    @property
    def tells_uncertainty(self) -> bool:
        return self.average is not False

    @property
    def reads_noise(self) -> bool:
        return getattr(self.start, "reads_noise", False)

    def fit(self, X: ArrayLike, y: ArrayLike, task: Task) -> Self:
        if task.quantity == "ventilation":
            raise InputError(_NO_SHAPES)
        physics = _physics(task)
        start = fit_predictor(self.start, np.asarray(X), self._training_images(X, y), task)
        steps = 0 if self.average is False else self.steps
        self.predictor_ = ShapeSampler.of(start, _objects(task), physics, self.fits, steps, self.random_state)
        return self

    def predict(self, X: ArrayLike, missing: np.ndarray | None = None, return_std: bool = False) -> Any:
        """With `return_std`, the images and the standard deviation of each element."""
        check_is_fitted(self, "predictor_")
        if return_std and not self.tells_uncertainty:
            raise InputError("return_std needs the average over scenes, so leave out average=false")
        found = self.predictor_.estimate(validate_data(self, X, reset=False, dtype=np.float64), missing)
        self.diagnostics_ = {"residual": found.residuals, "worst_residual": found.residuals.max()}
        return found.answer(return_std)


def _physics(task: Task) -> Physics:
    instrument = task.instrument
    mesh = task.geometry.image_mesh
    if isinstance(instrument, KtcInstrument):
        return BoundaryElements(instrument.whitener, float(instrument.scaling.units), mesh)
    return FiniteElements.of(task.geometry.simulator, instrument, mesh, task.quantity)


def _objects(task: Task) -> np.ndarray:
    if task.objects.size:
        return task.objects
    if task.phantoms.size:
        return from_phantoms(task.phantoms)
    return usual_objects(task.geometry.image_mesh)
