"""The Lasso and Elastic Net read-outs, with a certificate of how near the optimum they are."""

from dataclasses import dataclass
from functools import partial

import numpy as np

from eitrbf.models.network import splitting
from eitrbf.models.network.active_set import solve_outputs
from eitrbf.models.network.moments import Moments
from eitrbf.progress import progress
from eitrbf.threads import for_blocks, row_blocks

GAP_TOLERANCE = 1e-6  # As a share of the objective at W = 0.
# Multiply-adds for all outputs together. Work, not time, so that every machine stops at the same point.
WORK_LIMIT = 1.5e11
_SHARING_OUTPUTS = 576  # Each further output brings its own share, so that finer images are fitted as well.
_QUICK_WORK = 30  # Times k². It takes about as long as a guess and its last steps.
_OUTPUTS_PER_BLOCK = 96  # For one step of the progress bar.
_OUTPUTS_PER_TASK = 6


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

    # Small supports are soon found one weight at a time. For large ones a guess is cheaper, if enough outputs
    # share its inverse.
    quick = min(budget, _QUICK_WORK * len(gram) ** 2)
    slow = _solve(gram, cross, lam1 / 2, quick, weights, np.arange(len(cross)))
    if len(gram) <= splitting.STEPS * len(slow):
        weights[slow] = splitting.guessed_weights(gram, cross[slow], lam1 / 2, weights[slow])
    _solve(gram, cross, lam1 / 2, budget, weights, slow)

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


def _solve(
    gram: np.ndarray,
    cross: np.ndarray,
    threshold: float,
    budget: float,
    weights: np.ndarray,
    outputs: np.ndarray,
) -> np.ndarray:
    """Improves those rows of `weights`, and gives the ones for which the `budget` was too small."""
    is_solved = np.ones(len(cross), bool)

    def solve(chosen: np.ndarray, part: slice) -> None:
        rows = chosen[part]
        improved = weights[rows]
        is_solved[rows] = solve_outputs(gram, cross[rows], threshold, budget, improved)
        weights[rows] = improved

    for block in progress(row_blocks(len(outputs), _OUTPUTS_PER_BLOCK), "Solving"):
        for_blocks(partial(solve, outputs[block]), len(outputs[block]), _OUTPUTS_PER_TASK)
    return np.flatnonzero(~is_solved)
