"""From a frame to a few numbers that hold all it says about the objects, each with noise of variance 1."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from scipy import linalg

from eitrbf.instruments.instrument import Observation
from eitrbf.instruments.ktc2023.electronics import Electronics
from eitrbf.instruments.ktc2023.errors import SCALE_DRIFT, ErrorModel
from eitrbf.instruments.ktc2023.patterns import VALUES

_WEAKEST = 0.1  # A direction is dropped if the objects' usual signal in it is below this share of the noise.
_TYPICAL = 8  # Scenes whose errors are averaged when the target is not yet known.


@dataclass(frozen=True, eq=False)
class Whitener:
    """What is known of a target's frame minus the empty tank's, in volts, before it is measured."""

    electronics: Electronics
    usual: np.ndarray  # (528, 528): changes of resistance are usual @ a standard normal vector
    typical: np.ndarray  # (_TYPICAL, 528): a few such changes

    @classmethod
    def of(cls, electronics: Electronics, changes: np.ndarray) -> Self:
        """`changes` (n, 528) are those of simulated scenes."""
        variances, axes = linalg.eigh(changes.T @ changes / len(changes))
        return cls(electronics, axes * np.sqrt(np.abs(variances)), np.array(changes[:_TYPICAL]))

    @cached_property
    def errors(self) -> ErrorModel:
        return ErrorModel(self.electronics)

    @cached_property
    def error_covariance(self) -> np.ndarray:
        """(2356, 2356), for a typical target."""
        return self.errors.covariance(self.typical, np.ones(VALUES, bool))

    @cached_property
    def covariance(self) -> np.ndarray:
        """(2356, 2356): of the objects' signal and the errors together."""
        return self.error_covariance + self._signal @ self._signal.T

    @cached_property
    def projection(self) -> np.ndarray:
        """(2356, m): whitens any whole frame. `observe` does better for one."""
        root, directions = _directions(self.error_covariance, self._signal)
        return linalg.solve_triangular(root, directions, lower=True, trans="T")

    def observe(self, difference: np.ndarray, kept: np.ndarray) -> Observation:
        """Whiten the values of `difference` (2356,) that the mask picks, for the errors of that very target.

        The signal is the objects' change of resistance, (528,).
        """
        difference = difference[kept]
        # The best linear estimates of the change of resistance and of the scale's drift.
        weights = linalg.cho_solve(linalg.cho_factor(self.covariance[kept][:, kept]), difference)
        change = self.usual @ (weights @ self._signal[kept])
        gain = 1 + SCALE_DRIFT**2 * weights @ self.errors.by_scale[kept] / self.electronics["scale"][0]

        root, directions = _directions(self.errors.covariance(change[None], kept), self._signal[kept])
        whitened = linalg.solve_triangular(root, difference, lower=True)
        values = directions.T @ whitened
        # What no object could cause shows whether this frame is noisier than expected.
        excess = np.sqrt(max(1, (whitened @ whitened - values @ values) / (len(whitened) - len(values))))
        design = directions.T @ linalg.solve_triangular(root, self.electronics.response[kept], lower=True)
        return Observation(values / excess, design * gain / excess)

    @cached_property
    def _signal(self) -> np.ndarray:
        return self.electronics.response @ self.usual


def _directions(covariance: np.ndarray, signal: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The Cholesky factor, and the principal directions of the signals that it whitens."""
    root = linalg.cholesky(covariance, lower=True)
    directions, strengths, _ = linalg.svd(linalg.solve_triangular(root, signal, lower=True), False)
    return root, directions[:, strengths > _WEAKEST]
