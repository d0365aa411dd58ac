"""The Lasso and Elastic Net read-outs, with a certificate of how near the optimum they are."""

from dataclasses import dataclass

import numpy as np

from eitrbf.models.network.active_set import solve_outputs
from eitrbf.models.network.moments import Moments
from eitrbf.progress import progress
from eitrbf.threads import for_blocks, row_blocks

GAP_TOLERANCE = 1e-6  # As a share of the objective at W = 0.
# Multiply-adds for all outputs together. Work, not time, so that every machine stops at the same point.
WORK_LIMIT = 1.5e11
_SHARING_OUTPUTS = 576  # Each further output brings its own share, so that finer images are fitted as well.


def work_per_output(outputs: int) -> float:
    return WORK_LIMIT / min(outputs, _SHARING_OUTPUTS)


@dataclass(frozen=True)
class SparseFit:
    weights: np.ndarray  # (k, outputs)
    objective: float
    duality_gap: float  # The objective is at most this far above the optimum.
    converged: bool


def elastic_net(
    moments: Moments, lam1: float, lam2: float, start: np.ndarray | None = None, work: float | None = None
) -> SparseFit:
    """Minimise ‖Y − ΦW‖² + λ₁ Σ|W_ij| + λ₂‖W‖², from W = `start` or zero. λ₁ must be positive.

    `work` is each output's limit, if not the usual one.
    """
    gram = moments.gram.copy()
    gram.flat[:: len(gram) + 1] += lam2
    cross = np.ascontiguousarray(moments.cross.T)
    weights = np.zeros_like(cross) if start is None else start.T.copy()
    budget = work or work_per_output(len(cross))

    def solve(cross: np.ndarray, weights: np.ndarray) -> None:
        for_blocks(
            lambda rows: solve_outputs(gram, cross[rows], lam1 / 2, budget, weights[rows]), len(cross), 6
        )

    for outputs in progress(row_blocks(len(cross), 96), "Solving"):
        solve(cross[outputs], weights[outputs])

    # The dual point is the residual, scaled down until no feature pulls harder than λ₁ / 2.
    used = weights.any(axis=0)
    pull = cross - weights[:, used] @ gram[used]
    residual_target = moments.target_squares - np.vecdot(weights, cross)
    residual_squares = residual_target - np.vecdot(weights, pull)
    scale = lam1 / np.maximum(2 * np.abs(pull).max(axis=1), lam1)
    objective = np.sum(residual_squares + lam1 * np.abs(weights).sum(axis=1))
    gap = max(0.0, objective - np.sum(2 * scale * residual_target - scale**2 * residual_squares))
    converged = gap <= GAP_TOLERANCE * moments.target_squares.sum()
    return SparseFit(weights.T, float(objective), float(gap), bool(converged))
