"""Random generators, one for each step, so that no step disturbs another."""

import hashlib

import numpy as np


def generator(seed: int, *step: str | int) -> np.random.Generator:
    """The generator of a named step, such as generator(0, "noise", "test")."""
    return np.random.default_rng([seed, *hashlib.sha256(repr(step).encode()).digest()[:16]])


def log_uniform(limits: tuple[float, float], shape: tuple[int, ...], rng: np.random.Generator) -> np.ndarray:
    return np.exp(rng.uniform(np.log(limits[0]), np.log(limits[1]), shape))
