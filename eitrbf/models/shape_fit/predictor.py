"""From a starting image to the mean and the variance of the images that a frame leaves open."""

from dataclasses import dataclass, replace
from typing import Any, NamedTuple, Self

import numpy as np
from scipy.special import softmax

from eitrbf.errors import InputError
from eitrbf.models.own import predict
from eitrbf.models.shape_fit.chains import Chains
from eitrbf.models.shape_fit.decision import best_image
from eitrbf.models.shape_fit.fit import Fit
from eitrbf.models.shape_fit.learning import learn_prior, widened
from eitrbf.models.shape_fit.likelihood import Likelihood
from eitrbf.models.shape_fit.posterior import Physics, Posterior
from eitrbf.models.shape_fit.prior import Prior
from eitrbf.models.shape_fit.search import find_modes
from eitrbf.physics.disc_pixels import blurred_onto_mesh
from eitrbf.physics.outlines import Scene
from eitrbf.readers.ktc2023 import SIDE
from eitrbf.seeds import generator
from eitrbf.threads import in_processes, row_blocks

_FITS = {"conductivity": 6, "contrast": 30, "classes": 75}  # The more kinds of object, the more to try.
_STEPS = 80
CHAINS = 6
FRAMES_AT_A_TIME = 40  # Enough to hide Python's share of each step.
_DRAWS = 12  # From each chain.
_SETTLING = 0.1  # The share of its steps that come before any.
_NEAR = 0.1  # The shapes' errors lie about so far round the objects of the starting image.
_TEMPERATURE = 1.5  # Evidence is divided by this to share the chains among the modes, since it is rough.
_MOST_UNEXPLAINED = 0.25  # Shapes that leave more of the change are not what the body holds.


class Estimates(NamedTuple):
    images: np.ndarray  # (n, E)
    variances: np.ndarray  # (n, E): the squared error to be expected of them
    residuals: np.ndarray  # (n,): the RMS of what the best scene leaves, against the noise
    is_fitted: np.ndarray  # (n,): false where the starting image was kept

    def answer(self, return_std: bool) -> np.ndarray | tuple[np.ndarray, np.ndarray]:
        """As scikit-learn's `predict` gives it."""
        return (self.images, np.sqrt(self.variances)) if return_std else self.images


@dataclass(frozen=True, eq=False)
class ShapeSampler:
    start: Any  # The predictor of the starting image.
    prior: Prior
    physics: Physics
    fits: int
    steps: int  # Of each chain. With none, the best scene is the image.
    seed: int

    tells_uncertainty = True

    @classmethod
    def of(
        cls,
        start: Any,
        objects: np.ndarray,
        physics: Physics,
        fits: int | None = None,
        steps: int | None = None,
        seed: int = 0,
    ) -> Self:
        """With the prior of those `objects`. None is the usual effort."""
        prior, _ = learn_prior(objects, physics.mesh)
        fits = _FITS[physics.quantity] if fits is None else fits
        return cls(start, widened(prior), physics, fits, _STEPS if steps is None else steps, seed)

    def predict(self, frames: np.ndarray, missing: np.ndarray | None = None, return_std: bool = False) -> Any:
        return self.estimate(frames, missing).answer(return_std)

    def estimate(self, frames: np.ndarray, missing: np.ndarray | None = None) -> Estimates:
        is_segmented = self.physics.quantity == "classes"
        if missing is None or not np.size(missing):
            if is_segmented:
                raise InputError(
                    f"shape_fit must be told which values were filled in: pass missing={frames.shape} booleans"
                )
            missing = np.zeros(frames.shape, bool)
        if np.shape(missing) != frames.shape:
            raise InputError(f"missing must have the frames' shape, {frames.shape}, not {np.shape(missing)}")
        missing = np.asarray(missing, bool)
        starts = np.asarray(predict(self.start, frames, missing), float)
        sampler = replace(self, start=None)  # Other processes do not need it.
        blocks = row_blocks(len(frames), 1 if is_segmented else FRAMES_AT_A_TIME)
        tasks = [(frames[rows], missing[rows], starts[rows]) for rows in blocks]
        parts = in_processes(sampler.refined, tasks, "Fitting shapes")
        return Estimates(*map(np.concatenate, zip(*parts, strict=True)))

    def refined(self, frames: np.ndarray, missing: np.ndarray, starts: np.ndarray) -> Estimates:
        """For a few frames and their starting images."""
        physics = self.physics
        observations = list(map(physics.observe, frames, missing))
        changes = physics.changes(starts)
        apart = np.abs((physics.mesh.centroids @ [1, 1j])[:, None] - physics.errors.points)
        nearness = (changes**2 * physics.mesh.areas) @ np.exp(-((apart / _NEAR) ** 2) / 2)
        likelihood = Likelihood(observations, physics.empty, physics.errors, nearness)
        posterior = Posterior(self.prior, physics, likelihood)
        modes = find_modes(posterior, changes, self.fits, self.seed)
        shares, residuals = np.transpose([posterior.unexplained(best.trial) for best, *_ in modes])
        draws = self._draws(posterior, modes)
        means, variances, doubts = _moments(physics, draws, len(frames))
        if physics.quantity == "classes":
            by_frame = zip(*(scenes.each() for scenes in draws), strict=True)
            images = blurred_onto_mesh(
                best_image([each for chain in by_frame for each in chain], SIDE)[None], physics.mesh
            )
        else:
            # The chains' mean is off by chance, and the start by its own flaws. This mixture errs least.
            distances = np.sum((starts - means) ** 2, axis=1, keepdims=True) + 1e-300
            trust = np.minimum(doubts.sum(axis=1, keepdims=True) / distances, 1)
            images = means + trust * (starts - means)
        is_fitted = shares < _MOST_UNEXPLAINED
        images = np.where(is_fitted[:, None], images, starts)
        variances += np.where(is_fitted[:, None], doubts, (starts - means) ** 2)
        return Estimates(images, variances, residuals, is_fitted)

    def _draws(self, posterior: Posterior, modes: list[list[Fit]]) -> list[Scene]:
        """Scenes (frames × CHAINS) at each of several times."""
        origins = []
        for of_frame in modes:
            shares = softmax([mode.log_evidence / _TEMPERATURE for mode in of_frame])
            chosen = np.searchsorted(shares.cumsum(), (np.arange(CHAINS) + 0.5) / CHAINS)
            origins += [of_frame[index if self.steps else 0].trial for index in chosen]
        frames, kinds, values = (
            np.array([getattr(trial, name) for trial in origins]) for name in ("frames", "kinds", "values")
        )
        chains = Chains(
            posterior, posterior.tried(frames, kinds, values), generator(self.seed, "shape chains"), CHAINS
        )
        return list(chains.run(self.steps, _DRAWS if self.steps else 1, int(_SETTLING * self.steps)))


def _moments(physics: Physics, draws: list[Scene], count: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The mean image of each of `count` frames, its variance, and the variance of that mean. All are (count, E)."""
    images = np.array([physics.images(scenes) for scenes in draws]).reshape(len(draws), count, CHAINS, -1)
    by_chain = images.mean(axis=0)
    return by_chain.mean(axis=1), images.var(axis=(0, 2)), by_chain.var(axis=1, ddof=1) / CHAINS
