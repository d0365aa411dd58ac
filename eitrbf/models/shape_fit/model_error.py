"""Two sources of error in a frame's model: what the shapes leave out, and electrodes that are not as modelled.

In a basis of its own, each source only adds to the variance of the noise.
"""

from typing import NamedTuple, Self

import numpy as np

from eitrbf.instruments.instrument import Observation, unit_rows
from eitrbf.physics.mesh import Mesh

SOURCES = 2
SHAPES, ELECTRODES = range(SOURCES)
_BESIDE_ELECTRODES = 0.01  # The error of the shapes that goes with any of the electrodes.
# The error of the shapes is that of specks which lie about so far round the objects, but for a share that may be
# anywhere.
_NEAR = 0.1
_ANYWHERE = 0.2
# A wrong outline has more fine detail than specks do. So their principal variances are raised to a power, and a
# share is spread evenly over all directions.
_FLATTENING = 0.7
_WHITE = 0.15


class Errors(NamedTuple):
    """Patterns of what a model may get wrong in a signal."""

    points: np.ndarray  # (p,), as x + iy: all over the body
    specks: np.ndarray  # (p, S): what a small conductor at each adds
    electrodes: np.ndarray  # (q, S): what a fault of the usual size at one electrode adds
    least: float  # The error of the shapes that every frame has, as a share of its change.

    def places(self, changes: np.ndarray, mesh: Mesh) -> np.ndarray:
        """(n, p): each speck's share of the variance, where starting images have those `changes` (n, E)."""
        apart = np.abs((mesh.centroids @ [1, 1j])[:, None] - self.points)
        nearness = (changes**2 * mesh.areas) @ np.exp(-((apart / _NEAR) ** 2) / 2)
        nearness /= nearness.sum(axis=1, keepdims=True) + 1e-300
        return (1 - _ANYWHERE) * nearness + _ANYWHERE / len(self.points)


class Sources(NamedTuple):
    """For one observation of m values."""

    bases: np.ndarray  # (SOURCES, m, m). Along their rows the errors are independent, and have the variance 1
    variances: np.ndarray  # (SOURCES, m): plus these, times the square of the source's size.
    least: float

    @classmethod
    def none(cls, count: int) -> Self:
        return cls(np.tile(np.eye(count), (SOURCES, 1, 1)), np.zeros((SOURCES, count)), 0.0)

    @classmethod
    def of(cls, observation: Observation, empty: np.ndarray, errors: Errors, places: np.ndarray) -> Self:
        """`empty` (S,) is the signal of no object, and `places` (p,) is a row of `Errors.places`."""
        seen, design = observation
        change = max(np.sum((seen - design @ empty) ** 2) - len(seen), 1)
        specks = unit_rows(errors.specks @ design.T) * np.sqrt(places[:, None])
        of_shapes, first = np.linalg.eigh(specks.T @ specks)
        flatter = of_shapes.clip(1e-300) ** _FLATTENING
        of_shapes = change * ((1 - _WHITE) * flatter / flatter.sum() + _WHITE / len(seen))

        whitening = first / np.sqrt(1 + max(_BESIDE_ELECTRODES, errors.least) ** 2 * of_shapes)
        faults = errors.electrodes @ design.T @ whitening
        of_electrodes, second = np.linalg.eigh(faults.T @ faults)
        bases = np.array([first.T, (whitening @ second).T])
        return cls(bases, np.array([of_shapes, of_electrodes.clip(0)]), errors.least)
