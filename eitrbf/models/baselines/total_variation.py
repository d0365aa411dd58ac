"""Iterated Gauss-Newton with a total variation penalty."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse

from eitrbf.datasets.settings import DataPlan, DataSettings
from eitrbf.models.baselines.banded import PenalisedLeastSquares
from eitrbf.models.baselines.calibration import Calibration, calibrate
from eitrbf.models.baselines.linearisation import Linearisation
from eitrbf.models.method import Method, require_simulator
from eitrbf.models.task import Task
from eitrbf.phantoms.contrast import contrast
from eitrbf.seeds import generator
from eitrbf.threads import for_blocks
from eitrbf.validation import Count

_TUNING_FRAMES = 24
_FIRST_WEIGHT = -7  # In half decades, as are the next.
_WEIGHT_RANGE = range(-20, 5)
_SMOOTHING = 0.02  # |t| becomes √(t² + this²).
_REWEIGHTINGS = 3  # For each Jacobian, which costs more than they do together.
_ANCHOR = 1.0  # Weight of ∫|s| beside the total variation. It holds the background at 1.
_STEPS = 2.0 ** np.arange(1.5, -2.5, -0.5)  # Tried together, in one batch of the solver.
_LOG_LIMIT = 7.0


@dataclass(frozen=True, eq=False)
class TotalVariationInverse:
    """Minimises ‖whitened misfit of eˢ‖² / M + weight × (Σ_edges length |Δs| + ∫|s|) over s = log σ.

    Each of the `iterations` linearises the frame, solves that problem by so many `reweightings` of a quadratic
    penalty (lagged diffusivity), and searches along the line to its solution.
    """

    linearisation: Linearisation
    gives_contrast: bool
    weight: float
    iterations: int
    calibration: Calibration
    reweightings: int = 1

    def predict(self, frames: np.ndarray) -> np.ndarray:
        return self.calibration(self.changes(frames))

    def changes(self, frames: np.ndarray) -> np.ndarray:
        """(n, M) -> σ − 1 or its contrast, (n, E)"""
        logs = np.empty((len(frames), len(self.linearisation.mesh.triangles)))

        def solve(rows: slice) -> None:
            logs[rows] = self._solve(frames[rows.start])

        for_blocks(solve, len(frames), 1)
        changes = contrast(np.exp(logs)) if self.gives_contrast else np.expm1(logs)
        return changes @ self.linearisation.to_image.T

    @cached_property
    def _penalty(self) -> tuple[sparse.csr_array, np.ndarray]:
        """The penalty is sizes · |terms @ s|: jumps across edges, then the values themselves."""
        mesh = self.linearisation.mesh
        values = sparse.eye_array(len(mesh.triangles), format="csr")
        terms = sparse.vstack(
            [values[mesh.neighbours[:, 0]] - values[mesh.neighbours[:, 1]], values], format="csr"
        )
        return terms, self.weight * np.append(mesh.edge_lengths(mesh.interior_edges), _ANCHOR * mesh.areas)

    @cached_property
    def _least_squares(self) -> PenalisedLeastSquares:
        return PenalisedLeastSquares(self._penalty[0])

    def _solve(self, frame: np.ndarray) -> np.ndarray:
        linearisation = self.linearisation
        terms, sizes = self._penalty
        sizes = len(frame) * sizes
        # The penalty starts nearly quadratic, or the first steps would barely move.
        smoothings = np.maximum(_SMOOTHING, 0.5 ** np.arange(self.iterations * self.reweightings))
        log = np.zeros(terms.shape[1])
        for iteration, in_turn in enumerate(smoothings.reshape(self.iterations, -1)):
            predicted, jacobian = linearisation.at(np.exp(log)) if iteration else linearisation.homogeneous
            jacobian = jacobian * np.exp(log)
            targets = (frame - predicted) @ linearisation.whitening + jacobian @ log
            goal = log
            for smoothing in in_turn:
                weights = sizes / 2 / np.hypot(terms @ goal, smoothing)
                goal = self._least_squares.solve(jacobian, targets, weights)

            trials = np.clip(log + _STEPS[:, None] * (goal - log), -_LOG_LIMIT, _LOG_LIMIT)
            voltages = linearisation.model.voltages((linearisation.to_fine @ np.exp(trials).T).T)
            misfits = (linearisation.scaling(voltages) - frame) @ linearisation.whitening
            penalties = sizes @ np.sqrt((terms @ trials.T) ** 2 + in_turn[-1] ** 2)
            log = trials[np.argmin(np.vecdot(misfits, misfits) + penalties)]
        return log


@dataclass(eq=False, repr=False, kw_only=True)
class TotalVariation(Method):
    """Its weight, gain and offset minimise the MSE on training frames at the test noise levels."""

    iterations: Count
    random_state: int
    uses_physics = True

    def check(self, data: DataSettings, plan: DataPlan) -> None:
        require_simulator(data)

    def fit(self, X: ArrayLike, y: ArrayLike, task: Task) -> Self:
        images = self._training_images(X, y)[:_TUNING_FRAMES]
        frames = task.noisy(slice(_TUNING_FRAMES), generator(self.random_state, "tuning"))
        linearisation = Linearisation.of(task)
        gives_contrast = task.quantity != "conductivity"
        errors = {}
        inverses = {}
        best = _FIRST_WEIGHT
        # Downhill, until both neighbours of the best weight have been tried.
        while untried := [
            step for step in (best, best - 1, best + 1) if step in _WEIGHT_RANGE and step not in errors
        ]:
            for step in untried:
                inverse = TotalVariationInverse(
                    linearisation,
                    gives_contrast,
                    10 ** (step / 2),
                    self.iterations,
                    Calibration(1, 0),
                    _REWEIGHTINGS,
                )
                errors[step], calibration = calibrate(inverse.changes(frames), images, task)
                inverses[step] = replace(inverse, calibration=calibration)
            best = min(errors, key=errors.__getitem__)
        self.predictor_ = inverses[best]
        self.diagnostics_ = {"weight": inverses[best].weight}
        return self
