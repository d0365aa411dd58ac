"""An exact solver for one output of the Lasso or Elastic Net: min ½ wᵀGw − cᵀw + t‖w‖₁.

On a guessed support with guessed signs s the optimum solves G w = c − t s. Weights whose gradient
exceeds t join the support; a weight that would change sign on the way to that optimum leaves it.
The objective falls at every step. Unlike coordinate descent, collinear features do not slow it.

The support's Cholesky factor is kept as the rows of `factor`: G[support, support] = factor factorᵀ.
"""

import numpy as np

from eitrbf.threads import fast_kernel

_EPSILON = np.finfo(np.float64).eps


@fast_kernel
def solve_outputs(
    gram: np.ndarray, cross: np.ndarray, threshold: float, budget: float, weights: np.ndarray
) -> None:
    """Improve weights (outputs, k) in place for cross (outputs, k), in about `budget` multiply-adds each."""
    factor = np.empty(gram.shape)
    for output in range(len(cross)):
        _solve(gram, cross[output], threshold, budget, weights[output], factor)


@fast_kernel
def _solve(
    gram: np.ndarray, c: np.ndarray, threshold: float, budget: float, w: np.ndarray, factor: np.ndarray
) -> None:
    k = len(c)
    size = 0
    support = np.empty(k, np.int64)
    sign = np.zeros(k)
    pull = np.empty(k)
    goal = np.empty(k)
    for j in range(k):  # A warm start.
        if w[j] != 0:
            sign[j] = np.sign(w[j])
            support[size] = j
            _append(gram, factor, support, size)
            size += 1
    batch = 1
    best = np.inf
    while budget > 0:
        # Walk towards the optimum on this support, dropping each weight that reaches zero.
        before = size
        while size:
            _optimum(factor, support, size, c, threshold, sign, goal)
            step = 1.0
            leaving = -1
            for i in range(size):
                j = support[i]
                if goal[i] * sign[j] <= 0 and (leaving < 0 or w[j] / (w[j] - goal[i]) <= step):
                    step = w[j] / (w[j] - goal[i]) if w[j] else 0.0
                    leaving = i
            for i in range(size):
                w[support[i]] += step * (goal[i] - w[support[i]])
            budget -= size * size
            if leaving < 0:
                break
            w[support[leaving]] = sign[support[leaving]] = 0
            _remove(factor, support, size, leaving)
            size -= 1

        objective = 0.0
        for j in range(k):
            pull[j] = c[j]
        for j in support[:size]:
            weight = w[j]
            objective -= weight * (c[j] - threshold * sign[j]) / 2
            for other in range(k):
                pull[other] -= weight * gram[j, other]
        budget -= k * (size + 20)
        if objective >= best and batch == 1:  # Only rounding is left to gain.
            return
        # Let more join at once while they tend to stay.
        stayed = 2 * (before - size) < batch
        batch = 1 if objective >= best else min(2 * batch, 1 + size // 2) if stayed else max(1, batch // 2)
        best = min(best, objective)

        joined = 0
        for _ in range(batch):
            j = -1
            strongest = threshold * (1 + 1e-10)
            for other in range(k):
                if abs(pull[other]) > strongest and sign[other] == 0:
                    j = other
                    strongest = abs(pull[other])
            if j < 0:
                break
            support[size] = j
            sign[j] = np.sign(pull[j])
            _append(gram, factor, support, size)
            budget -= k + size * size / 2
            size = size + 1
            joined = joined + 1
        if not joined:
            return


@fast_kernel
def _dot(factor: np.ndarray, row: int, vector: np.ndarray, length: int) -> float:
    total = 0.0
    for i in range(length):
        total += factor[row, i] * vector[i]
    return total


@fast_kernel
def _append(gram: np.ndarray, factor: np.ndarray, support: np.ndarray, size: int) -> None:
    """Extend the factor by the row of support[size]."""
    j = support[size]
    row = factor[size]
    for i in range(size):
        row[i] = (gram[j, support[i]] - _dot(factor, i, row, i)) / factor[i, i]
    # A feature in the span of the others gets a tiny pivot: the long step that follows swaps it in.
    row[size] = np.sqrt(max(gram[j, j] - _dot(factor, size, row, size), 4 * _EPSILON * gram[j, j]))


@fast_kernel
def _remove(factor: np.ndarray, support: np.ndarray, size: int, place: int) -> None:
    """Delete a row, and restore the triangle with Givens rotations."""
    for i in range(place, size - 1):
        support[i] = support[i + 1]
        for column in range(i + 2):
            factor[i, column] = factor[i + 1, column]
    for i in range(place, size - 1):
        length = np.sqrt(factor[i, i] ** 2 + factor[i, i + 1] ** 2)
        cos, sin = factor[i, i] / length, factor[i, i + 1] / length
        for row in range(i, size - 1):
            left = factor[row, i]
            right = factor[row, i + 1]
            factor[row, i] = cos * left + sin * right
            factor[row, i + 1] = cos * right - sin * left


@fast_kernel
def _optimum(
    factor: np.ndarray,
    support: np.ndarray,
    size: int,
    c: np.ndarray,
    threshold: float,
    sign: np.ndarray,
    goal: np.ndarray,
) -> None:
    for i in range(size):
        goal[i] = (c[support[i]] - threshold * sign[support[i]] - _dot(factor, i, goal, i)) / factor[i, i]
    for i in range(size - 1, -1, -1):
        goal[i] = value = goal[i] / factor[i, i]
        for earlier in range(i):
            goal[earlier] -= value * factor[i, earlier]
