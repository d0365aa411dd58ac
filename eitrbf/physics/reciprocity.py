"""Swapping drive and pair leaves a voltage as it was. What breaks that rule is the instrument's error."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from eitrbf.physics.protocol import Protocol


def by_pattern(alive: np.ndarray) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """The rows of `alive` (n, M) that are equal, and their mask, so that they share one factorisation."""
    groups: dict[bytes, list[int]] = {}
    for row, mask in enumerate(alive):
        groups.setdefault(mask.tobytes(), []).append(row)
    return ((np.array(rows), alive[rows[0]]) for rows in groups.values())


@dataclass(frozen=True)
class ReciprocalFit:
    fitted: np.ndarray  # (n, M): the nearest values that a body can give, also where none was measured
    residual: np.ndarray  # (n, M), zero for dead channels
    spare: np.ndarray  # (n,): how many more values there are than a body can set freely

    def deviation(self, units: np.ndarray | float = 1.0) -> np.ndarray:
        """(n,): the standard deviation of independent errors that leave this residual. NaN if none can."""
        freedom = np.where(self.spare > 1, self.spare, np.nan)
        return np.linalg.norm(self.residual * units, axis=1) / np.sqrt(freedom)


class Reciprocity:
    """The frames senseᵀ R currents of all symmetric matrices R, for values divided by `units` (M,).

    With the adjacent pattern, fitting one means averaging each value with its reciprocal.
    """

    def __init__(self, protocol: Protocol, units: np.ndarray) -> None:
        i, j = np.triu_indices(len(protocol.currents))
        sense = protocol.sense
        currents = protocol.driven / units[:, None]
        design = sense[:, i] * currents[:, j] + sense[:, j] * currents[:, i]
        values, vectors = np.linalg.eigh(design.T @ design)
        kept = values > 1e-10 * values[-1]
        self.basis = design @ (vectors[:, kept] / np.sqrt(values[kept]))

    def fit(self, values: np.ndarray, alive: np.ndarray) -> ReciprocalFit:
        fitted = np.empty(values.shape)
        spare = np.empty(len(values))
        for rows, mask in by_pattern(alive):
            seen = self.basis[mask]
            gram = seen.T @ seen
            inverse = np.linalg.inv(gram + 1e-8 * np.eye(len(gram)))
            fitted[rows] = values[rows][:, mask] @ seen @ inverse @ self.basis.T
            spare[rows] = len(seen) - np.vdot(inverse, gram)
        return ReciprocalFit(fitted, np.where(alive, values - fitted, 0), spare)
