"""From a starting image to the mean and the variance of the images that a frame leaves open."""

from dataclasses import dataclass, replace
from typing import Any, NamedTuple, Self

import numpy as np
from scipy.special import softmax

from eitrbf.errors import InputError
from eitrbf.models.own import predict
from eitrbf.models.shape_fit.chains import Chains
from eitrbf.models.shape_fit.decision import best_image
from eitrbf.models.shape_fit.fit import Fit, origins
from eitrbf.models.shape_fit.learning import learn_prior, widened
from eitrbf.models.shape_fit.likelihood import Likelihood
from eitrbf.models.shape_fit.mesh_error import expected_mesh_errors
from eitrbf.models.shape_fit.model_error import Sources
from eitrbf.models.shape_fit.posterior import Physics, Posterior
from eitrbf.models.shape_fit.prior import Prior
from eitrbf.models.shape_fit.search import find_modes
from eitrbf.physics.disc_pixels import blurred_onto_mesh
from eitrbf.physics.outlines import Scene
from eitrbf.readers.ktc2023 import SIDE
from eitrbf.seeds import generator
from eitrbf.threads import in_processes, row_blocks

# The usual fits, chains, and steps of each. The more kinds of object there are, the more modes matter.
_EFFORTS = {"conductivity": (3, 4, 60), "contrast": (30, 6, 80), "classes": (150, 8, 40)}
_FRAMES_AT_A_TIME = 20  # Enough to hide Python's share of each step, and few enough to stay in the cache.
_WORTH_A_PROCESS = 6  # Frames. A short series is halved down to this, so that a second core helps.
_STEPS_PER_DRAW = 5
_SETTLING = 0.1  # The share of its steps that come before any.
_TEMPERATURE = 1.5  # Evidence is divided by this to share the chains among the modes, since it is rough.
_LIKELY = 0.5  # A frame whose chance of the mesh's error is higher is searched again.
_HEDGE = 0.3  # The most of an image that its start gets for the shapes' flaws, which no chain shows.
_FAR = 0.1  # That halves at this squared distance between the two, against the variance within the image.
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
    chains: int
    steps: int  # Of each chain. With none, the best scene is the image.
    seed: int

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
        usual_fits, chains, usual_steps = _EFFORTS[physics.quantity]
        effort = usual_fits if fits is None else fits, chains, usual_steps if steps is None else steps
        return cls(start, widened(prior), physics, *effort, seed)

    @property
    def tells_uncertainty(self) -> bool:
        return self.steps > 0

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
        half = int(np.clip(-(-len(frames) // 2), _WORTH_A_PROCESS, _FRAMES_AT_A_TIME))
        blocks = row_blocks(len(frames), 1 if is_segmented else half)
        tasks = [(frames[rows], missing[rows], starts[rows]) for rows in blocks]
        parts = in_processes(sampler.refined, tasks, "Fitting shapes")
        return Estimates(*map(np.concatenate, zip(*parts, strict=True)))

    def refined(self, frames: np.ndarray, missing: np.ndarray, starts: np.ndarray) -> Estimates:
        """For a few frames and their starting images, or for one that is to be segmented."""
        physics = self.physics
        posterior, modes = self._searched(frames, missing, physics.changes(starts))
        shares, residuals = np.transpose([posterior.unexplained(best.trial) for best, *_ in modes])
        draws = self._draws(posterior, modes)
        means, variances, doubts = _moments(physics, draws, len(frames))
        variances += doubts  # Draws are nearer to their own mean than to the posterior's, by so much.
        if physics.quantity == "classes":
            pixels = best_image([scene for scenes in draws for scene in scenes.each()], SIDE)
            images = blurred_onto_mesh(pixels[None], physics.mesh)
        elif self.steps:
            trust = _trust_in_start(starts, means, doubts)
            images = means + trust * (starts - means)
            doubts *= 1 - trust
        else:
            images = means
        is_fitted = shares < _MOST_UNEXPLAINED
        images = np.where(is_fitted[:, None], images, starts)
        variances += np.where(is_fitted[:, None], doubts, (starts - means) ** 2)
        return Estimates(images, variances, residuals, is_fitted)

    def _searched(
        self, frames: np.ndarray, missing: np.ndarray, changes: np.ndarray
    ) -> tuple[Posterior, list[list[Fit]]]:
        """The frames' posterior, and the modes of each, best first."""
        physics = self.physics
        observations = list(map(physics.observe, frames, missing, strict=True))
        sources = [
            Sources.of(observation, physics.empty, physics.errors, places)
            for observation, places in zip(
                observations, physics.errors.places(changes, physics.mesh), strict=True
            )
        ]
        likelihood = Likelihood(observations, physics.empty, sources)
        posterior = Posterior(self.prior, physics, likelihood)
        modes = find_modes(posterior, dict(enumerate(changes)), self.fits, self.seed)

        errors, chances = expected_mesh_errors(posterior, [best for best, *_ in modes.values()])
        posterior = replace(posterior, likelihood=likelihood.with_errors(errors))
        if again := {frame: changes[frame] for frame in modes if chances[frame] > _LIKELY}:
            modes |= find_modes(posterior, again, self.fits, self.seed)
        return posterior, list(modes.values())

    def _draws(self, posterior: Posterior, modes: list[list[Fit]]) -> list[Scene]:
        """Scenes (frames × chains) at each of several times."""
        fits = []
        for of_frame in modes:
            shares = softmax([mode.log_evidence / _TEMPERATURE for mode in of_frame])
            chosen = np.searchsorted(shares.cumsum(), (np.arange(self.chains) + 0.5) / self.chains)
            fits += [of_frame[index if self.steps else 0] for index in chosen]
        trials = posterior.tried(*origins(fits))
        chains = Chains(posterior, trials, generator(self.seed, "shape chains"), self.chains)
        return list(chains.run(self.steps, 1 + self.steps // _STEPS_PER_DRAW, int(_SETTLING * self.steps)))


def _trust_in_start(starts: np.ndarray, means: np.ndarray, doubts: np.ndarray) -> np.ndarray:
    """(n, 1): its share of the image. The scenes' mean is off by chance, and the start by its own flaws."""
    distances = np.mean((starts - means) ** 2, axis=1, keepdims=True) + 1e-300
    for_chance = np.minimum(doubts.mean(axis=1, keepdims=True) / distances, 1)
    far = _FAR * means.var(axis=1, keepdims=True)
    return for_chance + (1 - for_chance) * _HEDGE * far / (far + distances)


def _moments(physics: Physics, draws: list[Scene], count: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The mean image of each of `count` frames, its variance, and the variance of that mean. All are (count, E)."""
    images = np.array([physics.images(scenes) for scenes in draws])
    images = images.reshape(len(draws), count, -1, images.shape[-1])
    by_chain = images.mean(axis=0, dtype=float)
    doubts = by_chain.var(axis=1, ddof=1) / by_chain.shape[1]
    return by_chain.mean(axis=1), images.var(axis=(0, 2), dtype=float), doubts
