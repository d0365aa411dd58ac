"""Linear difference imaging: matrices H (M, E) with Δσ = (frame − reference) @ H, up to a gain."""

from collections.abc import Iterator
from typing import Literal

import numpy as np

from eitrbf.models.baselines.linearisation import Linearisation

Method = Literal["noser", "jac", "greit", "bp"]
# Each comes with the parameters that made it.
Candidates = Iterator[tuple[dict[str, float], np.ndarray]]
WEIGHTS = np.logspace(-6, 3, 19)


def candidate_inverses(
    method: Method, linearisation: Linearisation, noise: np.ndarray | float = 1.0
) -> Candidates:
    """The method's matrix at each of its settings. `noise` (M,) is each channel's, on any scale."""
    if method == "noser":
        return _noser(linearisation.homogeneous[1], np.reshape(noise, (-1, 1)))
    from eitrbf.models.baselines.pyeit_adapter import pyeit_inverses  # pyEIT takes two seconds to import.

    return pyeit_inverses(method, linearisation, WEIGHTS)


def _noser(jacobian: np.ndarray, noise: np.ndarray) -> Candidates:
    """One Gauss-Newton step: (JᵀJ + weight × diag(JᵀJ)^p)⁻¹ Jᵀ, solved in the smaller space of the data."""
    whitened = jacobian / noise
    for exponent in (0.5, 1.0):
        spread = whitened / (whitened**2).sum(axis=0) ** exponent
        values, vectors = np.linalg.eigh(spread @ whitened.T)
        projected = vectors.T @ spread
        for weight in WEIGHTS:
            matrix = vectors / (values + weight * values.mean()) @ projected
            yield {"weight": weight, "exponent": exponent}, matrix / noise
