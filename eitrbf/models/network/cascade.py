"""RBF networks in a row, each correcting the state that the one before it left, and their gradients.

Each unit has a metric of its own, as in the HyperBF networks of Poggio and Girosi: φ_j(h) = f(‖h A_j − c_j‖).
A_j has only `RANK` columns, so a unit is local in a few directions and ignores the others.

Every matrix here is an affine map, (inputs + 1, outputs), whose last row is added to the product.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np

from eitrbf.models.network.layer import RADIAL_FUNCTIONS
from eitrbf.threads import fast_kernel

RANK = 2  # For the same work, one or four directions a unit leave more error.
_STATE = 80  # Values that one stage hands to the next.
_FIRST_OFFSET = 0.7  # The spread of h A_j and of c_j along each direction before training, in widths.
_TINY = 1e-12  # Keeps the slope finite at a centre itself.

# dφ/du from u = −r² / 2 and φ, for the `RADIAL_FUNCTIONS` that a cascade can have. The thin plate grows
# faster than r, so that stages of it overflow.
SLOPES: dict[str, Callable[[np.ndarray, np.ndarray], np.ndarray]] = {
    "gaussian": lambda u, phi: phi,
    "exponential": lambda u, phi: phi / np.sqrt(_TINY - 2 * u),
    "matern": lambda u, phi: phi / (1 + np.sqrt(-2 * u)),
    "multiquadric": lambda u, phi: -1 / phi,
    "inverse_multiquadric": lambda u, phi: phi * phi * phi,
}


class _Pass(NamedTuple):
    """What one stage made of n rows."""

    state: np.ndarray  # (n, size), as it came in
    offsets: np.ndarray  # (n, RANK, k): from each centre
    u: np.ndarray  # (n, k)
    features: np.ndarray  # (n, k)


@dataclass(frozen=True, eq=False)
class Cascade:
    """The inputs become a state. Each stage but the last adds its read-out to it; the last gives the outputs."""

    entry: np.ndarray  # (inputs + 1, size)
    metrics: tuple[np.ndarray, ...]  # (size + 1, RANK × k) for each stage: A above −c
    readouts: tuple[np.ndarray, ...]  # (k + 1, size), and at last (k + 1, outputs)
    radial: str

    @classmethod
    def untrained(
        cls,
        inputs: int,
        units: Sequence[int],
        outputs: int,
        radial: str,
        width: float,
        rng: np.random.Generator,
    ) -> Self:
        """With so many `units` in each stage, for vectors of `inputs` values that have about unit length."""
        entry = np.vstack([rng.standard_normal((inputs, _STATE)), np.zeros(_STATE)])
        metrics = [rng.normal(0, _FIRST_OFFSET / width, (_STATE + 1, RANK * k)) for k in units]
        for metric in metrics:
            metric[:-1] /= np.sqrt(_STATE)
        readouts = [np.zeros((k + 1, _STATE)) for k in units[:-1]] + [np.zeros((units[-1] + 1, outputs))]
        return cls(entry.astype(np.float32), _single(metrics), _single(readouts), radial)

    def rescaled(self, scale: float, shift: float) -> Self:
        """Its outputs times `scale`, plus `shift`."""
        last = scale * self.readouts[-1]
        last[-1] += shift
        return replace(self, readouts=(*self.readouts[:-1], last))

    @property
    def matrices(self) -> list[np.ndarray]:
        return [self.entry, *self.metrics, *self.readouts]

    def predict(self, inputs: np.ndarray) -> np.ndarray:
        """(n, inputs) -> (n, outputs), on the calling thread."""
        return self._forward(inputs)

    def gradients(
        self, inputs: np.ndarray, targets: np.ndarray, weights: np.ndarray
    ) -> tuple[list[np.ndarray], np.ndarray]:
        """Of ½ Σ weight × ‖output − target‖², for each of the `matrices`; and each row's squared error (n,)."""
        passes: list[_Pass] = []
        pull = self._forward(inputs, passes) - targets  # The gradient for what the stage at hand gives.
        errors = np.vecdot(pull, pull)
        pull *= weights[:, None]
        for_metrics: list[np.ndarray] = []
        for_readouts: list[np.ndarray] = []
        for metric, readout, seen in reversed(list(zip(self.metrics, self.readouts, passes, strict=True))):
            for_readouts.insert(0, _affine_gradient(seen.features, pull))
            on_u = pull @ -readout[:-1].T
            on_u *= SLOPES[self.radial](seen.u, seen.features)
            on_offsets = (seen.offsets * on_u[:, None]).reshape(len(inputs), -1)
            for_metrics.insert(0, _affine_gradient(seen.state, on_offsets))
            on_state = on_offsets @ metric[:-1].T
            if seen is not passes[-1]:
                on_state += pull
            pull = on_state
        return [_affine_gradient(inputs, pull), *for_metrics, *for_readouts], errors

    def _forward(self, inputs: np.ndarray, passes: list[_Pass] | None = None) -> np.ndarray:
        """The outputs. Each stage's work is kept only if there are `passes` to add it to, since it fills the cache."""
        state = affine(inputs, self.entry)
        for metric, readout in zip(self.metrics, self.readouts, strict=True):
            offsets = (state @ metric[:-1]).reshape(len(inputs), RANK, -1)
            u = _exponents(offsets, metric[-1].reshape(RANK, -1))
            features = RADIAL_FUNCTIONS[self.radial](u if passes is None else u.copy())
            if passes is not None:
                passes.append(_Pass(state, offsets, u, features))
            result = affine(features, readout)
            if readout is not self.readouts[-1]:
                result += state
            state = result
        return state


def affine(rows: np.ndarray, matrix: np.ndarray) -> np.ndarray:
    """(n, a) and (..., a + 1, b) -> (..., n, b)"""
    result = rows @ matrix[..., :-1, :]
    result += matrix[..., -1:, :]
    return result


@fast_kernel
def _exponents(offsets: np.ndarray, shifts: np.ndarray) -> np.ndarray:
    """Adds the `shifts` (RANK, k) to the `offsets` (n, RANK, k) in place, and gives their u = −r² / 2, (n, k)."""
    rows, _, units = offsets.shape
    u = np.zeros((rows, units), offsets.dtype)
    for row in range(rows):
        for direction in range(RANK):
            for unit in range(units):
                offset = offsets[row, direction, unit] + shifts[direction, unit]
                offsets[row, direction, unit] = offset
                u[row, unit] -= np.float32(0.5) * offset * offset
    return u


def _single(matrices: list[np.ndarray]) -> tuple[np.ndarray, ...]:
    return tuple(matrix.astype(np.float32) for matrix in matrices)


def _affine_gradient(rows: np.ndarray, pull: np.ndarray) -> np.ndarray:
    return np.vstack([rows.T @ pull, np.ones(len(pull), pull.dtype) @ pull])
