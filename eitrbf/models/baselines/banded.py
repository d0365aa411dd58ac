"""Least squares with fewer equations than unknowns, under a sparse quadratic penalty.

The x that minimises ‖J x − y‖² + xᵀ C x is C⁻¹ Jᵀ (I + J C⁻¹ Jᵀ)⁻¹ y. With C = Uᵀ U and Z = U⁻ᵀ Jᵀ that is
U⁻¹ Z (I + Zᵀ Z)⁻¹ y, so the one dense system has the size of y.

The unknowns are put in an order that makes C banded. A band (E, width) holds entry (i, i + d) at [i, d].
"""

import numpy as np
from numba.extending import register_jitable
from scipy import sparse
from scipy.sparse.csgraph import reverse_cuthill_mckee

from eitrbf.threads import fast_kernel


class PenalisedLeastSquares:
    """For penalties Σ weights × (terms @ x)², where `terms` (T, E) has full column rank."""

    def __init__(self, terms: sparse.csr_array) -> None:
        links = abs(terms).T @ abs(terms)
        self._order = reverse_cuthill_mckee(links.tocsr(), symmetric_mode=True)
        rows, columns = sparse.triu(links[self._order][:, self._order]).coords
        ordered = terms[:, self._order]
        self._to_entries = (ordered[:, rows] * ordered[:, columns]).T  # From the weights to those of C.
        self._places = rows, columns - rows
        self._width = (columns - rows).max() + 1

    def solve(self, jacobian: np.ndarray, targets: np.ndarray, weights: np.ndarray) -> np.ndarray:
        """x (E,) for J (R, E), y (R,) and positive weights (T,)."""
        band = np.zeros((len(self._order), self._width))
        band[self._places] = self._to_entries @ weights
        reduced = jacobian.T[self._order]
        _eliminate(band, reduced)
        gram = reduced.T @ reduced + np.eye(len(targets))
        solution = np.empty(len(band))
        solution[self._order] = _back_substitute(band, reduced @ np.linalg.solve(gram, targets))
        return solution


@fast_kernel
def _eliminate(band: np.ndarray, columns: np.ndarray) -> None:
    """In place: C's band becomes U's, and the `columns` (E, R) become U⁻ᵀ times them."""
    size, width = band.shape
    for i in range(size):
        pivot_row = band[i]
        solved = columns[i]
        scale = 1 / np.sqrt(pivot_row[0])
        pivot_row *= scale
        solved *= scale
        for d in range(1, min(width, size - i)):
            factor = pivot_row[d]
            if factor != 0:
                _subtract(band[i + d], factor, pivot_row[d:])
                _subtract(columns[i + d], factor, solved)


@register_jitable(inline="always")
def _subtract(target: np.ndarray, factor: float, source: np.ndarray) -> None:
    for k in range(len(source)):
        target[k] -= factor * source[k]


@fast_kernel
def _back_substitute(band: np.ndarray, vector: np.ndarray) -> np.ndarray:
    """U⁻¹ times the `vector` (E,), in place."""
    size, width = band.shape
    for i in range(size - 1, -1, -1):
        rest = vector[i]
        for d in range(1, min(width, size - i)):
            rest -= band[i, d] * vector[i + d]
        vector[i] = rest / band[i, 0]
    return vector
