"""Second moments of features and targets, summed over batches."""

from dataclasses import dataclass

import numpy as np
from scipy import linalg

from eitrbf.models.network.least_squares import Batches


@dataclass(frozen=True)
class Moments:
    """ΦᵀΦ (k, k), ΦᵀY (k, outputs) and each output's ‖y‖², centred if there is an intercept."""

    gram: np.ndarray
    cross: np.ndarray
    target_squares: np.ndarray
    feature_mean: np.ndarray
    target_mean: np.ndarray
    count: int

    def ridge(self, lam: float) -> np.ndarray:
        """The W that minimises ‖Y − ΦW‖² + λ‖W‖², for a λ well above the rounding in the Gram matrix."""
        shifted = self.gram + lam * np.eye(len(self.gram))
        return linalg.cho_solve(linalg.cho_factor(shifted, overwrite_a=True, check_finite=False), self.cross)

    def __sub__(self, part: "Moments") -> "Moments":
        """The moments of the rows that are not in `part`. Only for those without an intercept."""
        sums = (self.gram - part.gram, self.cross - part.cross, self.target_squares - part.target_squares)
        return Moments(*sums, self.feature_mean, self.target_mean, self.count - part.count)

    def mean_squared_error(self, weights: np.ndarray) -> float:
        total = self.target_squares.sum() + np.vdot(weights, self.gram @ weights - 2 * self.cross)
        return float(total / self.count / len(self.target_squares))


class MomentSums:
    """Products are taken in the features' precision and summed in double precision."""

    def __init__(self, intercept: bool) -> None:
        self.intercept, self.count = intercept, 0

    def add(self, features: np.ndarray, targets: np.ndarray) -> None:
        """Features (rows, k), which are overwritten, and targets (rows, outputs)."""
        if not self.count:
            # Sums about a nearby point lose nothing to cancellation when the true means come off.
            self.feature_shift = features.mean(axis=0) * self.intercept
            self.target_shift = targets.mean(axis=0) * self.intercept
            k, outputs = features.shape[1], targets.shape[1]
            self.gram, self.cross = np.zeros((k, k)), np.zeros((k, outputs))
            self.feature_sum, self.target_sum, self.squares = (
                np.zeros(k),
                np.zeros(outputs),
                np.zeros(outputs),
            )
        features -= self.feature_shift
        targets = (targets - self.target_shift).astype(features.dtype, copy=False)
        self.gram += features.T @ features
        self.cross += features.T @ targets
        self.squares += np.einsum("ij,ij->j", targets, targets)
        self.feature_sum += features.sum(axis=0)
        self.target_sum += targets.sum(axis=0)
        self.count += len(features)

    def moments(self) -> Moments:
        features, targets = (
            total * self.intercept / self.count for total in (self.feature_sum, self.target_sum)
        )
        return Moments(
            self.gram - np.outer(self.feature_sum, features),
            self.cross - np.outer(self.feature_sum, targets),
            self.squares - self.target_sum * targets,
            self.feature_shift + features,
            self.target_shift + targets,
            self.count,
        )


def sum_moments(batches: Batches, intercept: bool) -> Moments:
    sums = MomentSums(intercept)
    for features, targets in batches:
        sums.add(features, targets)
    return sums.moments()
