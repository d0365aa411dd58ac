"""One-step classical methods behind the estimator interface."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from eitrbf.models.baselines.calibration import Calibration, calibrate
from eitrbf.models.baselines.inverses import Method, candidate_inverses
from eitrbf.models.baselines.linearisation import Linearisation
from eitrbf.models.choices import ModelChoices
from eitrbf.models.estimator import Reconstructor
from eitrbf.models.task import Task
from eitrbf.seeds import generator

_TUNING_FRAMES = 600


@dataclass(frozen=True, eq=False)
class LinearInverse:
    reference: np.ndarray  # (M,)
    matrix: np.ndarray  # (M, E)
    calibration: Calibration

    def predict(self, frames: np.ndarray) -> np.ndarray:
        return self.calibration((frames - self.reference) @ self.matrix)


class LinearBaseline(Reconstructor):
    """NOSER, or pyEIT's JAC, GREIT or back-projection.

    Its weight, gain and offset minimise the MSE on training frames at the test noise levels.
    """

    class Choices(ModelChoices):
        method: Method

    def __init__(self, method: Method = "noser", random_state: int = 0) -> None:
        self.method, self.random_state = method, random_state

    def fit(self, X: ArrayLike, y: ArrayLike, task: Task) -> Self:
        images = self._training_set(X, y)[1][:_TUNING_FRAMES]
        normalize = task.instrument.normalize
        linearisation = Linearisation(task.geometry.simulator, task.geometry.image_mesh, normalize)
        reference = linearisation.homogeneous[0]
        changes = task.noisy(slice(_TUNING_FRAMES), generator(self.random_state, "tuning")) - reference
        best = np.inf
        for parameters, matrix in candidate_inverses(self.method, linearisation, task.channel_noise):
            error, calibration = calibrate(changes @ matrix, images, normalize)
            if error < best:
                best, self.diagnostics_ = error, parameters
                self.predictor_ = LinearInverse(reference, matrix, calibration)
        return self
