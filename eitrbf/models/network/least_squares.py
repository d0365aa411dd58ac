"""The read-out with no penalty or Tikhonov's, by a QR factorisation that takes the rows in batches.

Wide Gaussians have condition numbers near 1e9. The Gram matrix would square that past what doubles hold.
"""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
from scipy import linalg
from scipy.linalg import lapack

from eitrbf.threads import row_blocks

Batches = Iterable[tuple[np.ndarray, np.ndarray]]  # Features (rows, k) with targets (rows, outputs).
_PANEL = 64


@dataclass(frozen=True)
class Triangle:
    """R (k, k) and QᵀY (k, outputs) of the features Φ = QR, centred if there is an intercept."""

    r: np.ndarray
    projected: np.ndarray
    feature_mean: np.ndarray
    target_mean: np.ndarray

    def ridge(self, lam: float) -> np.ndarray:
        """The W (k, outputs) that minimises ‖Y − ΦW‖² + λ‖W‖²; the smallest one if there are many."""
        r = self.r
        projected = self.projected
        k = len(self.r)
        if lam > 0:
            penalty = np.sqrt(lam) * np.eye(k, order="F")
            r, projected = _absorb(r.copy("F"), projected.copy("F"), penalty, np.zeros_like(projected), k)
        if lapack.dtrcon(r)[0] * linalg.norm(r, 1) > self.rounding:
            return linalg.solve_triangular(r, projected, check_finite=False)
        # Pivoted QR always ends, where the iterations of an SVD can fail on features that underflow.
        cut = self.rounding / (np.linalg.norm(r, axis=0).max() or 1.0)
        return linalg.lstsq(r, projected, cut, check_finite=False, lapack_driver="gelsy")[0]

    @property
    def rounding(self) -> float:
        """The floor under the singular values, which rounding in the features before centring sets."""
        return 100 * np.finfo(float).eps * max(np.abs(self.r).max(), np.linalg.norm(self.feature_mean))

    def excess_squares(self, weights: np.ndarray) -> float:
        """‖Y − ΦW‖² − ‖Y‖²"""
        fitted = self.r @ weights
        return float(np.vdot(fitted, fitted - 2 * self.projected))


def triangularise(batches: Batches, intercept: bool) -> Triangle:
    r = projected = np.empty((0, 0))
    # LAPACK's panels are slow once they outgrow the cache.
    pieces = ((f[rows], t[rows]) for f, t in batches for rows in row_blocks(len(f), 2048))
    for features, targets in pieces:
        ones = 1 if intercept else 0  # A first column of ones centres all the others.
        block = np.ones((len(features), ones + features.shape[1]), order="F")
        block[:, ones:] = features
        if not r.size:
            r = np.zeros((block.shape[1],) * 2, order="F")
            projected = np.zeros((len(r), targets.shape[1]), order="F")
        r, projected = _absorb(r, projected, block, np.array(targets, float, order="F"), 0)
    if not intercept:
        return Triangle(r, projected, np.zeros(len(r)), np.zeros(projected.shape[1]))
    return Triangle(np.asfortranarray(r[1:, 1:]), projected[1:], r[0, 1:] / r[0, 0], projected[0] / r[0, 0])


def _absorb(
    r: np.ndarray, projected: np.ndarray, rows: np.ndarray, targets: np.ndarray, triangular_rows: int
) -> tuple[np.ndarray, np.ndarray]:
    """R and QᵀY once `rows` and `targets` are stacked below. Overwrites all four."""
    r, vectors, factors, _ = lapack.dtpqrt(triangular_rows, min(_PANEL, len(r)), r, rows, True, True)
    projected, _, _ = lapack.dtpmqrt(
        triangular_rows, vectors, factors, projected, targets, "L", "T", True, True
    )
    return r, projected
