"""From a frame to a few numbers that hold all it says about the objects, each with noise of variance 1."""

from dataclasses import dataclass

import numpy as np
from scipy import linalg

from eitrbf.data.ktc2023.noise import SCALE_DRIFT, Noise

_WEAKEST = 0.1  # A direction is dropped if the objects' usual signal in it is below this share of the noise.
_TYPICAL = 8  # Scenes whose errors are averaged when the target is not yet known.


@dataclass(frozen=True)
class Observation:
    """values (m,) = design (m, 528) @ the objects' change of resistance + standard normal noise."""

    values: np.ndarray
    design: np.ndarray


class Whitener:
    """For the values that the mask `kept` picks. `changes` (n, 528) are those of simulated scenes.

    `projection` (m, kept values) and `design` (m, 528) suit any target; `observe` does better for one.
    The m directions are uncorrelated over scenes, where their signals have the sizes `strengths`.
    """

    def __init__(self, noise: Noise, kept: np.ndarray, changes: np.ndarray) -> None:
        self.noise, self.kept = noise, kept
        self._response = noise.instrument.response[kept]
        variances, axes = linalg.eigh(changes.T @ changes / len(changes))
        self._usual = axes * np.sqrt(np.abs(variances))
        covariance = np.mean([noise.covariance(change, kept) for change in changes[:_TYPICAL]], axis=0)
        root, directions, self.strengths = self._directions(covariance)
        self.projection = linalg.solve_triangular(root, directions, lower=True, trans="T").T
        self.design = self.projection @ self._response

        # The best linear estimates of the change of resistance and of the scale's drift.
        signal = self._response @ self._usual
        wanted = np.column_stack([signal @ self._usual.T, SCALE_DRIFT**2 * noise.by_scale[kept]])
        self._estimator = linalg.solve(covariance + signal @ signal.T, wanted, assume_a="pos").T

    def observe(self, difference: np.ndarray) -> Observation:
        """Whiten a target's frame minus the empty tank's, (2356,), for the errors of that very target."""
        estimates = self._estimator @ difference[self.kept]
        change, gain = estimates[:-1], 1 + estimates[-1] / self.noise.instrument["scale"][0]
        root, directions, _ = self._directions(self.noise.covariance(change, self.kept))
        whitened = linalg.solve_triangular(root, difference[self.kept], lower=True)
        values = directions.T @ whitened
        # What no object could cause shows whether this frame is noisier than expected.
        excess = np.sqrt(max(1, (whitened @ whitened - values @ values) / (len(whitened) - len(values))))
        design = directions.T @ linalg.solve_triangular(root, self._response, lower=True)
        return Observation(values / excess, design * gain / excess)

    def _directions(self, covariance: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The Cholesky factor, and the principal directions and sizes of the signals that it whitens."""
        root = linalg.cholesky(covariance, lower=True)
        signal = linalg.solve_triangular(root, self._response @ self._usual, lower=True)
        directions, strengths, _ = linalg.svd(signal, full_matrices=False)
        return root, directions[:, strengths > _WEAKEST], strengths[strengths > _WEAKEST]
