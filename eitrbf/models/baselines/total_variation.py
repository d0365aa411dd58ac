"""Iterated Gauss-Newton with a total variation penalty."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse
from scipy.linalg import cho_factor, cho_solve

from eitrbf.data.geometry import Geometry
from eitrbf.data.noise import Instrument
from eitrbf.data.settings import Setup
from eitrbf.models.baselines.calibration import Calibration, calibrate
from eitrbf.models.baselines.linearisation import Linearisation
from eitrbf.models.choices import Count, ModelChoices
from eitrbf.models.estimator import Reconstructor
from eitrbf.models.task import Task
from eitrbf.progress import progress
from eitrbf.seeds import generator
from eitrbf.threads import for_blocks

_TUNING_FRAMES = 24
_WEIGHTS = np.logspace(-2, -5, 7)
_SMOOTHING = 0.02  # |t| becomes √(t² + this²).
_ANCHOR = 1.0  # Weight of ∫|s| beside the total variation. It holds the background at 1.
_STEPS = 2.0 ** np.arange(1.5, -2.5, -0.5)  # Tried together, in one batch of the solver.
_LOG_LIMIT = 7.0


@dataclass(frozen=True, eq=False)
class TotalVariationInverse:
    """Minimises mean((V(eˢ) − frame) / noise)² + weight × (Σ_edges length |Δs| + ∫|s|) over s = log σ."""

    setup: dict[str, Any]
    normalize: bool
    noise: np.ndarray  # (M,): each channel's standard deviation at level 1
    weight: float
    iterations: int
    calibration: Calibration

    def predict(self, frames: np.ndarray) -> np.ndarray:
        return self.calibration(self.changes(frames))

    def changes(self, frames: np.ndarray) -> np.ndarray:
        """(n, M) -> σ − 1, (n, E)"""
        logs = np.empty((len(frames), len(self._linearisation.mesh.triangles)))

        def solve(rows: slice) -> None:
            logs[rows] = self._solve(frames[rows.start])

        for_blocks(solve, len(frames), 1)
        return np.expm1(logs)

    @cached_property
    def _linearisation(self) -> Linearisation:
        geometry = Geometry(Setup(**self.setup))
        return Linearisation(geometry.simulator, geometry.image_mesh, self.normalize)

    @cached_property
    def _penalty(self) -> tuple[sparse.csr_array, np.ndarray]:
        """The penalty is sizes · |terms @ s|: jumps across edges, then the values themselves."""
        mesh = self._linearisation.mesh
        values = sparse.eye_array(len(mesh.triangles), format="csr")
        terms = sparse.vstack(
            [values[mesh.neighbours[:, 0]] - values[mesh.neighbours[:, 1]], values], format="csr"
        )
        return terms, self.weight * np.append(mesh.edge_lengths(mesh.interior_edges), _ANCHOR * mesh.areas)

    def _solve(self, frame: np.ndarray) -> np.ndarray:
        linearisation, (terms, sizes) = self._linearisation, self._penalty
        scale = self.noise * np.sqrt(len(frame))
        log = np.zeros(terms.shape[1])
        for iteration in range(self.iterations):
            predicted, jacobian = linearisation.at(np.exp(log)) if iteration else linearisation.homogeneous
            jacobian = jacobian * np.exp(log) / scale[:, None]
            # Lagged diffusivity. It starts nearly quadratic, or the first steps would barely move.
            smoothing = max(_SMOOTHING, 0.5**iteration)
            curvature = terms.T @ (terms * (sizes / 2 / np.hypot(terms @ log, smoothing))[:, None])
            downhill = jacobian.T @ ((frame - predicted) / scale) - curvature @ log
            step = cho_solve(cho_factor(jacobian.T @ jacobian + curvature, check_finite=False), downhill)

            trials = np.clip(log + _STEPS[:, None] * step, -_LOG_LIMIT, _LOG_LIMIT)
            voltages = linearisation.model.voltages(np.exp(trials) @ linearisation.to_fine.T)
            misfits = (Instrument(normalize=self.normalize).scaled(voltages) - frame) / scale
            log = trials[np.argmin((misfits**2).sum(axis=1) + np.hypot(trials @ terms.T, smoothing) @ sizes)]
        return log


class TotalVariation(Reconstructor):
    """Its weight, gain and offset minimise the MSE on training frames at the test noise levels."""

    class Choices(ModelChoices):
        iterations: Count

    def __init__(self, iterations: int = 10, random_state: int = 0) -> None:
        self.iterations, self.random_state = iterations, random_state

    def fit(self, X: ArrayLike, y: ArrayLike, task: Task) -> Self:
        images = self._training_set(X, y)[1][:_TUNING_FRAMES]
        frames = task.noisy(slice(_TUNING_FRAMES), generator(self.random_state, "tuning"))
        setup, normalize = task.geometry.setup.setup_fields(), task.instrument.normalize

        def inverse(weight: float, calibration: Calibration) -> TotalVariationInverse:
            return TotalVariationInverse(
                setup, normalize, task.channel_noise, weight, self.iterations, calibration
            )

        fits = {
            float(weight): calibrate(inverse(weight, Calibration(1, 0)).changes(frames), images, normalize)
            for weight in progress(_WEIGHTS, "Choosing the weight")
        }
        weight = min(fits, key=lambda weight: fits[weight][0])
        self.predictor_, self.diagnostics_ = inverse(weight, fits[weight][1]), {"weight": weight}
        return self
