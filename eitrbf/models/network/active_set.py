"""An exact solver for one output of the Lasso or Elastic Net: min ½ wᵀGw − cᵀw + t‖w‖₁.

On a guessed support with guessed signs s the optimum solves G w = c − t s. Weights whose gradient
exceeds t join the support; a weight that would change sign on the way to that optimum leaves it.
The objective falls at every step. Unlike coordinate descent, collinear features do not slow it.

The support's Cholesky factor is upper, G[support, support] = factorᵀ factor, so that all work runs along rows.
`half` is factor⁻ᵀ (c − t s) on the support, and is kept up to date with it.
"""

import numpy as np

from eitrbf.threads import fast_kernel

_EPSILON = np.finfo(np.float64).eps
_JOINING = 16  # Weights that are taken through the factor together, so that it is read once for them.


@fast_kernel
def solve_outputs(
    gram: np.ndarray, cross: np.ndarray, threshold: float, budget: float, weights: np.ndarray
) -> np.ndarray:
    """Improve weights (outputs, k) in place for cross (outputs, k), in about `budget` multiply-adds each.

    Tells for each output whether that was enough.
    """
    factor = np.empty(gram.shape)
    is_solved = np.empty(len(cross), np.bool_)
    for output in range(len(cross)):
        is_solved[output] = _solve(gram, cross[output], threshold, budget, weights[output], factor)
    return is_solved


@fast_kernel
def _solve(
    gram: np.ndarray, c: np.ndarray, threshold: float, budget: float, w: np.ndarray, factor: np.ndarray
) -> bool:
    k = len(c)
    size = 0
    support = np.empty(k, np.int64)
    sign = np.zeros(k)
    pull = np.empty(k)
    half = np.empty(k)
    goal = np.empty(k)
    for j in range(k):  # A warm start.
        if w[j] != 0:
            sign[j] = np.sign(w[j])
            support[size] = j
            size += 1
    if size**3 / 6 > budget:
        return False
    _extend(gram, c - threshold * sign, factor, half, support[:size], 0)
    batch = 1
    best = np.inf
    while budget > 0:
        # Walk towards the optimum on this support, dropping each weight that reaches zero.
        before = size
        while size:
            _optimum(factor, half, size, goal)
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
            _remove(factor, half, support[:size], leaving)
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
            return True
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
            budget -= k + size * size / 2
            size = size + 1
            joined = joined + 1
        if not joined:
            return True
        _extend(gram, c - threshold * sign, factor, half, support[:size], size - joined)
    return False


@fast_kernel
def _dot(one: np.ndarray, other: np.ndarray) -> float:
    total = 0.0
    for i in range(len(one)):
        total += one[i] * other[i]
    return total


@fast_kernel
def _extend(
    gram: np.ndarray, right: np.ndarray, factor: np.ndarray, half: np.ndarray, support: np.ndarray, known: int
) -> None:
    """From the first `known` members of the support to all. `right` (k,) is c − t s."""
    columns = np.empty((_JOINING, len(support)))
    for first in range(known, len(support), _JOINING):
        last = min(first + _JOINING, len(support))
        for new in range(first, last):
            for i in range(new + 1):
                columns[new - first, i] = gram[support[new], support[i]]
        _substitute(factor, first, columns[: last - first])
        for new in range(first, last):
            column = columns[new - first]
            for i in range(first, new):
                column[i] = (column[i] - _dot(columns[i - first, :i], column)) / factor[i, i]
            # A feature in the span of the others gets a tiny pivot: the long step that follows swaps it in.
            column[new] = np.sqrt(max(column[new] - _dot(column[:new], column), 4 * _EPSILON * column[new]))
            for i in range(new + 1):
                factor[i, new] = column[i]
            half[new] = (right[support[new]] - _dot(column[:new], half)) / column[new]


@fast_kernel
def _substitute(factor: np.ndarray, size: int, vectors: np.ndarray) -> None:
    """Each of the `vectors` becomes factor⁻ᵀ times itself, in its first `size` values. Four rows act in a pass."""
    for top in range(0, size, 4):
        bottom = min(top + 4, size)
        for which in range(len(vectors)):  # Rows that come from iterating would not vectorise.
            vector = vectors[which]
            for i in range(top, bottom):
                for above in range(top, i):
                    vector[i] -= vector[above] * factor[above, i]
                vector[i] /= factor[i, i]
            if bottom < size:
                a, b, c, d = vector[top], vector[top + 1], vector[top + 2], vector[top + 3]
                rest = vector[bottom:size]
                first, second = factor[top, bottom:], factor[top + 1, bottom:]
                third, fourth = factor[top + 2, bottom:], factor[top + 3, bottom:]
                for j in range(len(rest)):
                    rest[j] -= a * first[j] + b * second[j] + c * third[j] + d * fourth[j]


@fast_kernel
def _remove(factor: np.ndarray, half: np.ndarray, support: np.ndarray, place: int) -> None:
    """Delete a column, and restore the triangle with Givens rotations."""
    size = len(support)
    for row in range(size):
        moved = factor[row, max(place, row - 1) : size]
        for i in range(len(moved) - 1):
            moved[i] = moved[i + 1]
    for i in range(place, size - 1):
        support[i] = support[i + 1]
        upper = factor[i, i : size - 1]
        lower = factor[i + 1, i : size - 1]
        length = np.sqrt(upper[0] ** 2 + lower[0] ** 2)
        cos, sin = upper[0] / length, lower[0] / length
        for j in range(len(upper)):
            upper[j], lower[j] = cos * upper[j] + sin * lower[j], cos * lower[j] - sin * upper[j]
        half[i], half[i + 1] = cos * half[i] + sin * half[i + 1], cos * half[i + 1] - sin * half[i]


@fast_kernel
def _optimum(factor: np.ndarray, half: np.ndarray, size: int, goal: np.ndarray) -> None:
    for i in range(size - 1, -1, -1):
        goal[i] = (half[i] - _dot(factor[i, i + 1 : size], goal[i + 1 :])) / factor[i, i]
