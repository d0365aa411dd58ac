"""A fitted RBF network: the hidden layer and its linear read-out."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.special import xlogy

from eitrbf.progress import progress
from eitrbf.threads import for_blocks, row_blocks

_VALUES_PER_BATCH = 8_200_000
_VALUES_PER_TASK = 500_000  # Features that one thread makes at a time, so that they stay in its cache.


def _root(u: np.ndarray) -> np.ndarray:
    """r / b, in place. Rounding can leave u just above zero."""
    return np.sqrt(np.abs(np.multiply(u, 2, out=u), out=u), out=u)


def _matern(u: np.ndarray) -> np.ndarray:
    """(1 + r/b) exp(−r/b): Matérn's function of order 3/2."""
    decay = np.negative(_root(u))
    u += 1
    return np.multiply(u, np.exp(decay, out=decay), out=u)


def _multiquadric(u: np.ndarray) -> np.ndarray:
    """√(1 + r²/b²)"""
    u *= -2
    u += 1
    return np.sqrt(u, out=u)


# Each takes u = −r² / 2b², and may overwrite it.
RADIAL_FUNCTIONS: dict[str, Callable[[np.ndarray], np.ndarray]] = {
    "gaussian": lambda u: np.exp(u, out=u),
    "exponential": lambda u: np.exp(np.negative(_root(u), out=u), out=u),
    "matern": _matern,
    "multiquadric": _multiquadric,
    "inverse_multiquadric": lambda u: 1 / _multiquadric(u),
    "thin_plate": lambda u: xlogy(np.abs(u), 2 * np.abs(u)),
}


@dataclass(frozen=True, eq=False)
class HiddenLayer:
    """φ_j(x) = f(‖x − c_j‖ / b_j) for centres (k, d) and widths (k,), in the centres' precision."""

    centres: np.ndarray
    widths: np.ndarray
    radial: str = "gaussian"

    def __call__(self, inputs: np.ndarray) -> np.ndarray:
        """(n, d) -> (n, k)"""
        features = np.empty((len(inputs), len(self.centres)), self.centres.dtype)

        def fill(rows: slice) -> None:
            features[rows] = self.block(inputs[rows])

        for_blocks(fill, len(inputs), self.rows_per_task)
        return features

    def block(self, inputs: np.ndarray) -> np.ndarray:
        """The features of a few rows, on the calling thread."""
        origin, matrix = self._exponent
        lifted = np.empty((len(inputs), len(matrix)), matrix.dtype)
        shifted = np.subtract(inputs, origin, out=lifted[:, :-2])
        lifted[:, -2] = np.vecdot(shifted, shifted)
        lifted[:, -1] = 1
        return RADIAL_FUNCTIONS[self.radial](lifted @ matrix)

    def batches(self, inputs: np.ndarray, targets: np.ndarray) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """Features and targets in batches, so that a fit's memory does not grow with the samples."""
        for rows in progress(
            row_blocks(len(inputs), max(2048, min(8192, _VALUES_PER_BATCH // len(self.centres)))), "Fitting"
        ):
            yield self(inputs[rows]), targets[rows]

    @property
    def rows_per_task(self) -> int:
        return int(np.clip(_VALUES_PER_TASK // max(1, len(self.centres)), 128, 1024))

    @cached_property
    def _exponent(self) -> tuple[np.ndarray, np.ndarray]:
        """An origin and a matrix with u = [x, ‖x‖², 1] @ matrix. A near origin keeps small distances exact."""
        origin = self.centres.sum(axis=0) / max(1, len(self.centres))
        shifted = self.centres - origin
        rows = [2 * shifted.T, -np.ones(len(shifted)), -np.vecdot(shifted, shifted)]
        return origin, np.ascontiguousarray(np.vstack(rows) / (2 * self.widths**2), self.centres.dtype)


@dataclass(frozen=True, eq=False)
class Network:
    """y = φ(x) @ weights + intercept, for weights (k, outputs)."""

    layer: HiddenLayer
    weights: np.ndarray
    intercept: np.ndarray

    def predict(self, inputs: np.ndarray) -> np.ndarray:
        """(n, d) -> (n, outputs)"""
        outputs = np.empty((len(inputs), len(self.intercept)), self.weights.dtype)

        def fill(rows: slice) -> None:
            np.matmul(self.layer.block(inputs[rows]), self.weights, out=outputs[rows])
            outputs[rows] += self.intercept

        for_blocks(fill, len(inputs), self.layer.rows_per_task)
        return outputs

    def pruned(self) -> Network:
        """The same function without the centres that no output uses."""
        used = self.weights.any(axis=1)
        layer = self.layer
        smaller = HiddenLayer(layer.centres[used], layer.widths[used], layer.radial)
        return Network(smaller, self.weights[used], self.intercept)
