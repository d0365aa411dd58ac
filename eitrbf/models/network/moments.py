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

    def __sub__(self, part: Moments) -> Moments:
        """The moments of the rows that are not in `part`. Only for those without an intercept."""
        sums = (self.gram - part.gram, self.cross - part.cross, self.target_squares - part.target_squares)
        return Moments(*sums, self.feature_mean, self.target_mean, self.count - part.count)

    def mean_squared_error(self, weights: np.ndarray) -> float:
        total = self.target_squares.sum() + np.vdot(weights, self.gram @ weights - 2 * self.cross)
        return float(total / self.count / len(self.target_squares))


class MomentSums:
    """Products are taken in the features' precision and summed in double precision."""

    count = 0

    def add(self, features: np.ndarray, targets: np.ndarray) -> None:
        """Features (rows, k) and targets (rows, outputs)."""
        if not self.count:
            k = features.shape[1]
            outputs = targets.shape[1]
            self.gram = np.zeros((k, k))
            self.cross = np.zeros((k, outputs))
            self.squares = np.zeros(outputs)
        targets = targets.astype(features.dtype, copy=False)
        self.gram += features.T @ features
        self.cross += features.T @ targets
        self.squares += np.einsum("ij,ij->j", targets, targets)
        self.count += len(features)

    def moments(self) -> Moments:
        """About zero."""
        means = np.zeros(len(self.gram)), np.zeros(len(self.squares))
        return Moments(self.gram.copy(), self.cross.copy(), self.squares.copy(), *means, self.count)


def sum_moments(batches: Batches, intercept: bool) -> Moments:
    """Overwrites the features."""
    sums = MomentSums()
    if not intercept:
        for features, targets in batches:
            sums.add(features, targets)
        return sums.moments()
    feature_sum = target_sum = np.zeros(1)
    for features, targets in batches:
        if not sums.count:  # Sums about a nearby point lose nothing when the true means come off.
            feature_shift = features.mean(axis=0)
            target_shift = targets.mean(axis=0)
        features -= feature_shift
        targets = targets - target_shift
        sums.add(features, targets)
        feature_sum = feature_sum + features.sum(axis=0)
        target_sum = target_sum + targets.sum(axis=0)
    feature_mean = feature_sum / sums.count
    target_mean = target_sum / sums.count
    return Moments(
        sums.gram - np.outer(feature_sum, feature_mean),
        sums.cross - np.outer(feature_sum, target_mean),
        sums.squares - target_sum * target_mean,
        feature_shift + feature_mean,
        target_shift + target_mean,
        sums.count,
    )
