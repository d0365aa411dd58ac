"""A quick guess at the weights of a sparse read-out, for all outputs at once.

It is the alternating direction method of multipliers (ADMM). A step is one matrix product, and some dozens of
them get nearly every sign right. The last digits would take thousands, so `active_set.py` finds those.
"""

import numpy as np
from scipy import linalg

_ROUNDS = 4  # Each fits the penalty ρ anew to the size of the weights.
_STEPS_PER_ROUND = 15
STEPS = _ROUNDS * _STEPS_PER_ROUND
_RELAXATION = 1.8
_LEAST_PENALTY = 1000 * np.finfo(float).eps  # As a share of the Gram matrix's trace: above its rounding.


def guessed_weights(gram: np.ndarray, cross: np.ndarray, threshold: float, weights: np.ndarray) -> np.ndarray:
    """Nearer than `weights` (outputs, k) to the least ½ wᵀGw − cᵀw + t‖w‖₁, for each row c of `cross`."""
    identity = np.eye(len(gram))
    pull = threshold * np.sign(weights)
    for _ in range(_ROUNDS):
        if not weights.any():
            break
        # It converges fastest where a step shrinks a weight by about its own size.
        penalty = max(threshold / np.abs(weights[weights != 0]).mean(), _LEAST_PENALTY * np.trace(gram))
        shrinkage = threshold / penalty
        inverse = linalg.inv(gram + penalty * identity, overwrite_a=True, check_finite=False, assume_a="pos")
        ridge = cross @ inverse
        inverse *= penalty
        excess = pull / penalty
        for _ in range(_STEPS_PER_ROUND):
            unshrunk = weights + excess + _RELAXATION * (ridge + (weights - excess) @ inverse - weights)
            excess = unshrunk.clip(-shrinkage, shrinkage)
            weights = unshrunk - excess
        pull = penalty * excess
    return weights
