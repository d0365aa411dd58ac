"""The prior, the physics and the likelihood of some frames, for many scenes at a time."""

from dataclasses import dataclass, fields
from typing import Any, NamedTuple, Protocol, Self

import numpy as np

from eitrbf.instruments.instrument import Observation
from eitrbf.models.shape_fit.likelihood import Likelihood, Unexplained
from eitrbf.models.shape_fit.model_error import Errors
from eitrbf.models.shape_fit.prior import Prior
from eitrbf.phantoms.contrast import Quantity
from eitrbf.physics.mesh import Mesh
from eitrbf.physics.outlines import Scene

_NUDGE = 1e-4  # For the derivatives of the crowding.


class Physics(Protocol):
    """From k scenes to their signals of S values, and to their images on the mesh."""

    @property
    def mesh(self) -> Mesh: ...

    @property
    def quantity(self) -> Quantity: ...

    @property
    def empty(self) -> np.ndarray:
        """(S,): the signal of no object."""

    @property
    def errors(self) -> Errors: ...

    def observe(self, frame: np.ndarray, missing: np.ndarray) -> Observation: ...

    def signals(self, scenes: Scene) -> np.ndarray:
        """(k, S), with NaN for a scene that cannot be solved."""

    def slopes(self, scenes: Scene, signals: np.ndarray, free: np.ndarray) -> np.ndarray:
        """The derivatives of their `signals` by the values that `free` (k, K, P) marks: a row for each of those."""

    def mesh_errors(self, scenes: Scene) -> np.ndarray:
        """(k, S): what a much finer mesh would add to their signals. It is zero where that has no bias."""

    def images(self, scenes: Scene) -> np.ndarray:
        """(k, E)"""

    def changes(self, images: np.ndarray) -> np.ndarray:
        """Images (n, E) with their background at 0, and conductors above it."""


@dataclass(eq=False)
class Trials:
    """k scenes and how they explain their frames. Indexing picks some, or puts others in their place."""

    frames: np.ndarray  # (k,), ascending
    kinds: np.ndarray  # (k, K)
    values: np.ndarray  # (k, K, P)
    signals: np.ndarray  # (k, S)
    # Those of a `Misfit`.
    logs: np.ndarray
    residuals: np.ndarray
    weights: np.ndarray
    likeliest: np.ndarray

    def __len__(self) -> int:
        return len(self.frames)

    def __getitem__(self, rows: Any) -> Self:
        return type(self)(*(getattr(self, field.name)[rows] for field in fields(self)))

    def __setitem__(self, rows: Any, others: Self) -> None:
        for field in fields(self):
            getattr(self, field.name)[rows] = getattr(others, field.name)


class Linearisation(NamedTuple):
    """By the D = K × P values, each in standard deviations of its prior."""

    slopes: np.ndarray  # (k, D, R): of the residuals
    curvature: np.ndarray  # (k, D, D): Gauss and Newton's, of minus the log posterior
    push: np.ndarray  # (k, D): the gradient of half the squared crowding


@dataclass(frozen=True, eq=False)
class Posterior:
    prior: Prior
    physics: Physics
    likelihood: Likelihood

    def tried(self, frames: np.ndarray, kinds: np.ndarray, values: np.ndarray) -> Trials:
        signals = self.physics.signals(self.prior.scenes(kinds, values))
        is_solved = np.isfinite(signals[:, 0])
        signals[~is_solved] = self.physics.empty
        misfit = self.likelihood.misfit(signals, frames)
        misfit.logs[~is_solved] = -np.inf
        return Trials(frames, kinds, values, signals, *misfit)

    def unexplained(self, trial: Trials) -> Unexplained:
        """That of the likelihood, for one trial."""
        return self.likelihood.unexplained(trial.residuals, int(trial.likeliest), int(trial.frames))

    def log_prior(self, kinds: np.ndarray, values: np.ndarray, *, is_smoothed: bool = False) -> np.ndarray:
        prior = self.prior
        of_values = prior.log_gaussians if is_smoothed else prior.log_densities
        crowding = prior.room.crowding(prior.scenes(kinds, values))
        logs = prior.log_arrangement(kinds, values) + of_values(kinds, values).sum(axis=(1, 2))
        return logs - np.vecdot(crowding, crowding) / 2

    def linearised(self, trials: Trials) -> Linearisation:
        prior = self.prior
        scenes = prior.scenes(trials.kinds, trials.values)
        free = prior.free[trials.kinds]
        spreads = prior.gaussians[1][trials.kinds][free][:, None]
        rows, columns = np.nonzero(free.reshape(len(trials), -1))
        by_signal = self.physics.slopes(scenes, trials.signals, free)
        slopes = np.zeros((len(trials), free[0].size, trials.residuals.shape[1]))
        slopes[rows, columns] = spreads * self.likelihood.project(by_signal, trials.frames[rows])

        # Most places are empty, and add only the prior's 1 to the diagonal.
        used = np.unique(columns)
        weighted = slopes[:, used] * np.sqrt(trials.weights[:, None])
        curvature = np.tile(np.eye(free[0].size), (len(trials), 1, 1))
        curvature[:, used[:, None], used] += weighted @ weighted.mT

        crowding = prior.room.crowding(scenes)
        is_crowded = crowding.sum(axis=1)[rows] > 0
        if not is_crowded.any():
            return Linearisation(slopes, curvature, np.zeros(slopes.shape[:2]))
        rows = rows[is_crowded]
        columns = columns[is_crowded]
        nudged = scenes[rows]
        nudged.values.reshape(len(rows), free[0].size)[np.arange(len(rows)), columns] += _NUDGE
        pushes = np.zeros((*slopes.shape[:2], crowding.shape[1]))
        pushes[rows, columns] = spreads[is_crowded] * (prior.room.crowding(nudged) - crowding[rows]) / _NUDGE
        return Linearisation(slopes, curvature + pushes @ pushes.mT, np.matvec(pushes, crowding))

    def gradient(self, trials: Trials, slopes: np.ndarray) -> np.ndarray:
        """(k, D): of minus the log posterior but for the crowding, with `slopes` that may be of a scene nearby."""
        pulls = self.prior.pulls(trials.kinds, trials.values).reshape(slopes.shape[:2])
        return np.matvec(slopes, trials.weights * trials.residuals) + pulls

    def stepped(self, trials: Trials, steps: np.ndarray) -> np.ndarray:
        """Their values after `steps` (k, D)."""
        spreads = self.prior.gaussians[1][trials.kinds] * self.prior.free[trials.kinds]
        return trials.values + spreads * steps.reshape(spreads.shape)
