"""A Tikhonov read-out that takes its rows in batches, with λ chosen on held-out rows."""

import numpy as np
from scipy.linalg import lapack

from eitrbf.models.network.layer import HiddenLayer, Network
from eitrbf.models.network.moments import Moments, MomentSums

_SHARES = 10.0 ** np.array([-2, -4, -5, -6])  # λ, as a share of the mean of the Gram matrix's diagonal.


class RidgeReadout:
    def __init__(self, layer: HiddenLayer) -> None:
        self.layer = layer
        self.sums = MomentSums()
        self.means: tuple[np.ndarray, np.ndarray] | None = None
        self.before_held_out: Moments | None = None

    def add(self, inputs: np.ndarray, targets: np.ndarray, is_held_out: bool) -> None:
        """Inputs (n, d) and targets (n, P). Held-out rows come last; they choose λ, then join the rest."""
        if is_held_out and self.before_held_out is None:
            self.before_held_out = self.sums.moments()
        features = self.layer(inputs)
        if self.means is None:  # Near enough: these wide functions can make up a small constant.
            self.means = features.mean(axis=0), targets.mean(axis=0)
        features -= self.means[0]
        self.sums.add(features, targets - self.means[1])

    def network(self) -> tuple[Network, float, float]:
        """The network, its λ, and the held-out MSE of the targets."""
        assert self.means is not None and self.before_held_out is not None
        whole = self.sums.moments()
        held_out = whole - self.before_held_out
        best = 0.0
        least = np.inf
        for lam in _SHARES * (float(np.diag(whole.gram).mean()) or 1.0):
            error = held_out.mean_squared_error(_safe_ridge(self.before_held_out, lam))
            if error >= least:
                break
            best = lam
            least = error
        feature_mean, target_mean = self.means
        weights = np.ascontiguousarray(_safe_ridge(whole, best), np.float32)
        return Network(self.layer, weights, target_mean - feature_mean @ weights), float(best), float(least)


def _safe_ridge(moments: Moments, lam: float) -> np.ndarray:
    """Single precision leaves the Gram matrix with small negative eigenvalues. A λ that barely outweighs
    them gives huge weights, so it is raised until a third of it would do.
    """
    identity = np.eye(len(moments.gram))
    while lapack.dpotrf(moments.gram + lam / 3 * identity, overwrite_a=True, clean=False)[1] and lam < np.inf:
        lam *= 3
    return moments.ridge(lam)
