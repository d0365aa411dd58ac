"""How well a scene's signal explains a frame, given the noise and a model that may be wrong.

Nobody knows how wrong, so the likelihood is a mixture over the sizes of the sources in `model_error.py`.
"""

from collections.abc import Sequence
from copy import copy
from itertools import pairwise
from typing import NamedTuple, Self

import numpy as np

from eitrbf.instruments.instrument import Observation
from eitrbf.models.shape_fit.model_error import ELECTRODES, SHAPES, SOURCES, Sources

# The error of the shapes as a share of the frame's change, and that of the electrodes against their patterns.
_SIZES = np.array([[0, 0.002, 0.005, 0.01, 0.02, 0.04, 0.08], [0.003, 0.01, 0.03, 0.1, 0.3, 1, 3]])
_EXACT = 0.8  # The chance of the first size, before the frame is seen. The others share the rest.
NOISE = 1.15  # The RMS residual that noise of an estimated level seldom passes.


class Misfit(NamedTuple):
    logs: np.ndarray  # (k,): the log likelihood
    residuals: np.ndarray  # (k, R): the prediction less the frame, in both bases
    weights: np.ndarray  # (k, R). The gradient of `logs` by the residuals is −weights × residuals.
    likeliest: np.ndarray  # (k,): the source and size of error that explain them best, as a flat index


class Unexplained(NamedTuple):
    share: float  # Of the frame's change: what neither the scene, the noise nor the electrodes explain.
    residual: float  # The RMS of what the scene leaves, against the noise.


class Likelihood:
    """Of n frames. Methods take signals (k, S) and the frame (k,) of each, in ascending order.

    `empty` (S,) is the signal of no object. Without each frame's `sources` of error, the model and the level of the
    noise are exact.
    """

    def __init__(
        self, observations: Sequence[Observation], empty: np.ndarray, sources: Sequence[Sources] | None = None
    ) -> None:
        self._is_exact = sources is None
        self._empty = empty
        self._counts = np.array([len(each.values) for each in observations])
        shape = len(observations), SOURCES, self._counts.max()
        values = np.zeros(shape)
        designs = np.zeros((*shape, len(empty)))
        self._precisions = np.ones((len(observations), *_SIZES.shape, shape[2]))
        shares = np.full(_SIZES.shape, (1 - _EXACT) / (_SIZES.size - 1))
        shares[SHAPES, 0] = _EXACT
        self._offsets = np.tile(np.log(shares), (len(observations), 1, 1))
        for frame, (seen, design) in enumerate(observations):
            count = len(seen)
            bases, variances, least = sources[frame] if sources else Sources.none(count)
            values[frame, :, :count] = bases @ seen
            designs[frame, :, :count] = bases @ design
            sizes = _SIZES.copy()
            sizes[SHAPES] = np.hypot(sizes[SHAPES], least)
            self._precisions[frame, ..., :count] = 1 / (1 + sizes[..., None] ** 2 * variances[:, None])
            self._offsets[frame] += np.linalg.slogdet(bases)[1][:, None]
        self._values = values.reshape(len(values), -1)
        self._designs = designs.reshape(len(values), -1, len(empty))
        self._offsets += np.log(self._precisions).sum(axis=3) / 2

    def __len__(self) -> int:
        return len(self._counts)

    def with_errors(self, errors: np.ndarray) -> Self:
        """For signals that lack those known `errors` (n, S)."""
        other = copy(self)
        other._values = self._values - self.project(errors, np.arange(len(self)))
        return other

    def project(self, signals: np.ndarray, frames: np.ndarray) -> np.ndarray:
        """(k, S) -> (k, R): what they add to the residuals."""
        projected = np.empty((len(signals), self._values.shape[1]))
        for frame, (start, stop) in enumerate(pairwise(np.searchsorted(frames, np.arange(len(self) + 1)))):
            if stop > start:
                np.matmul(signals[start:stop], self._designs[frame].T, out=projected[start:stop])
        return projected

    def misfit(self, signals: np.ndarray, frames: np.ndarray) -> Misfit:
        residuals = self.project(signals, frames) - self._values[frames]
        precisions = self._precisions[frames]
        squares = np.matvec(precisions, residuals.reshape(len(frames), SOURCES, precisions.shape[3]) ** 2)
        # A misfit above the noise counts as more noise. Poor scenes then stay simple, and flaws of the
        # model cannot pay for objects that are not there.
        counts = self._counts[frames, None, None]
        excess = np.ones(squares.shape) if self._is_exact else np.maximum(squares / counts, 1)
        logs = self._offsets[frames] - (squares / excess + counts * np.log(excess)) / 2
        highest = logs.max(axis=(1, 2), keepdims=True)
        chances = np.exp(logs - highest)
        total = chances.sum(axis=(1, 2), keepdims=True)
        weights = np.vecmat(chances / total / excess, precisions).reshape(residuals.shape)
        likeliest = logs.reshape(len(frames), _SIZES.size).argmax(axis=1)
        return Misfit((highest + np.log(total)).ravel(), residuals, weights, likeliest)

    def unexplained(self, residuals: np.ndarray, likeliest: int, frame: int) -> Unexplained:
        """The first two arguments are of one scene's `Misfit`."""
        source, size = divmod(likeliest, _SIZES.shape[1])
        precisions = self._precisions[frame, source, size if source == ELECTRODES else 0]
        whole = self._designs[frame] @ self._empty - self._values[frame]
        left, change = (precisions @ each.reshape(SOURCES, -1)[source] ** 2 for each in (residuals, whole))
        count = self._counts[frame]
        share = max(left - NOISE**2 * count, 0) / max(change - count, 1)
        plain = residuals.reshape(SOURCES, -1)[SHAPES]
        return Unexplained(np.sqrt(share), np.sqrt(plain @ plain / count))
