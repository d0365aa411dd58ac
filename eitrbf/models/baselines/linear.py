"""One-step classical methods behind the estimator interface."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Literal, Self

import numpy as np
from numpy.typing import ArrayLike

from eitrbf.datasets.settings import DataPlan, DataSettings
from eitrbf.errors import InputError
from eitrbf.models.baselines.calibration import LinearInverse, calibrate
from eitrbf.models.baselines.linearisation import Linearisation
from eitrbf.models.method import Method, require_simulator
from eitrbf.models.task import Task
from eitrbf.seeds import generator

_TUNING_FRAMES = 600
_WEIGHTS = np.logspace(-8, 3, 23)
# Matrices H with Δσ = (frame − reference) @ H up to a gain, each with the parameters that made it.
Candidates = Iterator[tuple[dict[str, float], np.ndarray]]


@dataclass(eq=False, repr=False, kw_only=True)
class LinearBaseline(Method):
    """NOSER, or pyEIT's JAC, GREIT or back-projection.

    Its weight, gain and offset minimise the MSE on training frames at the test noise levels.
    """

    method: Literal["noser", "jac", "greit", "bp"]
    random_state: int
    uses_physics = True

    def check(self, data: DataSettings, plan: DataPlan) -> None:
        require_simulator(data)
        if self.method == "bp" and data.kind == "ktc2023":
            raise InputError("back-projection needs every drive to read the same ring of undriven pairs")

    def fit(self, X: ArrayLike, y: ArrayLike, task: Task) -> Self:
        images = self._training_images(X, y)[:_TUNING_FRAMES]
        linearisation = Linearisation.of(task)
        reference = linearisation.homogeneous[0]
        to_image = linearisation.to_image.T
        changes = task.noisy(slice(_TUNING_FRAMES), generator(self.random_state, "tuning")) - reference
        least = np.inf
        for parameters, matrix in self._candidates(linearisation):
            error, calibration = calibrate(changes @ matrix @ to_image, images, task)
            if error < least:
                least = error
                self.diagnostics_ = parameters
                self.predictor_ = LinearInverse(reference, matrix @ to_image, calibration)
        return self

    def _candidates(self, linearisation: Linearisation) -> Candidates:
        if self.method == "noser":
            return _noser_candidates(linearisation)
        from eitrbf.models.baselines.pyeit_adapter import pyeit_inverses  # pyEIT takes two seconds to import.

        return pyeit_inverses(self.method, linearisation, _WEIGHTS)


def _noser_candidates(linearisation: Linearisation) -> Candidates:
    for exponent in (0.5, 1.0):
        matrix_for = noser(linearisation, exponent)
        for weight in _WEIGHTS:
            yield {"weight": weight, "exponent": exponent}, matrix_for(weight)


def noser(linearisation: Linearisation, exponent: float) -> Callable[[float], np.ndarray]:
    """From a weight to the matrix (M, E) of one Gauss-Newton step: (JᵀJ + weight × diag(JᵀJ)^exponent)⁻¹ Jᵀ.

    It is solved in the smaller space of the data, and the weight is a share of the mean eigenvalue there.
    """
    jacobian = linearisation.homogeneous[1]
    spread = jacobian / (jacobian**2).sum(axis=0) ** exponent
    values, vectors = np.linalg.eigh(spread @ jacobian.T)
    analysis = linearisation.whitening @ vectors
    synthesis = vectors.T @ spread
    return lambda weight: analysis / (values + weight * values.mean()) @ synthesis
