"""SOAP (Vyas et al., 2024): Adam along the principal axes of a matrix's gradients.

Radial features are nearly collinear, so plain Adam crawls along all but their few strongest directions.
"""

import numpy as np

# The shares of the running means that each update keeps.
_KEPT_GRADIENT = 0.9
_KEPT_SQUARE = 0.99
_KEPT_SCATTER = 0.95
# In steps. The axes drift slowly, and finding them costs as much as many steps.
_SCATTER_EVERY = 4
_AXES_EVERY = 100
_EARLY_AXES = (1, 4, 10, 20, 50)
_TINY = 1e-12


class Soap:
    """Improves one `matrix` in place."""

    def __init__(self, matrix: np.ndarray) -> None:
        self._matrix = matrix
        self._steps = 0
        self._scatters = [np.zeros((side, side), matrix.dtype) for side in matrix.shape]
        self._left, self._right = (np.eye(side, dtype=matrix.dtype) for side in matrix.shape)
        # Of the gradient along those axes.
        self._mean = np.zeros_like(matrix)
        self._square = np.zeros_like(matrix)

    def step(self, gradient: np.ndarray, rate: float) -> None:
        self._steps += 1
        if self._steps % _SCATTER_EVERY == 0 or self._steps <= _EARLY_AXES[-2]:
            for scatter, rows in zip(self._scatters, (gradient, gradient.T), strict=True):
                scatter *= _KEPT_SCATTER
                scatter += rows @ rows.T
        if self._steps % _AXES_EVERY == 0 or self._steps in _EARLY_AXES:
            self._find_axes()
        along = self._left.T @ gradient @ self._right
        self._mean += (1 - _KEPT_GRADIENT) * (along - self._mean)
        self._square += (1 - _KEPT_SQUARE) * (along * along - self._square)
        # Both means start from zero, which this makes up for.
        rate *= (1 - _KEPT_SQUARE**self._steps) ** 0.5 / (1 - _KEPT_GRADIENT**self._steps)
        self._matrix -= self._left @ (rate * self._mean / (np.sqrt(self._square) + _TINY)) @ self._right.T

    def _find_axes(self) -> None:
        mean = self._left @ self._mean @ self._right.T
        self._left, self._right = (np.linalg.eigh(scatter)[1] for scatter in self._scatters)
        self._mean = self._left.T @ mean @ self._right
