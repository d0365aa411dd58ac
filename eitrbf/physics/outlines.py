"""Scenes of smooth, star-shaped objects.

An object's outline is  z(t) = c + exp(ρ(t)) (√(1 + |e|²) e^{it} + e e^{−it}):  a curve whose log radius ρ
is a Fourier series, stretched by the complex number e and moved to c. Lengths are in tank radii.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from eitrbf.physics.disc_pixels import pixel_centres

PLASTIC, METAL = 1, 2  # The challenge's classes; water is 0.
POINTS = 48  # On each outline.

# An object's values: c, e, the log of its contrast, the mean of ρ, then the cosines and sines of ρ.
# The contrast is plastic's conductivity or metal's resistivity, relative to the water's.
X, Y, STRETCH_X, STRETCH_Y, LOG_CONTRAST, LOG_RADIUS = range(6)
ORDERS = np.arange(2, 9).repeat(2)
_TURN = np.exp(2j * np.pi * np.arange(POINTS) / POINTS)


def _series(directions: np.ndarray) -> np.ndarray:
    """(n,) unit complex numbers -> (n, terms): the terms of ρ."""
    waves = np.cumprod(np.broadcast_to(directions[:, None], (len(directions), ORDERS[-1])), axis=1)
    terms = waves.view(float)[:, 1:]
    terms[:, 0] = 1
    return terms


_SERIES = _series(_TURN)


@dataclass(frozen=True, eq=False)
class Scene:
    """n objects: labels (n,) of PLASTIC or METAL, styles (n,) of `phantoms/scenes.py`, and values (n, P)."""

    labels: np.ndarray
    styles: np.ndarray
    values: np.ndarray

    def __len__(self) -> int:
        return len(self.labels)

    def __add__(self, other: "Scene") -> "Scene":
        return Scene(
            np.append(self.labels, other.labels),
            np.append(self.styles, other.styles),
            np.vstack([self.values, other.values]),
        )

    def without(self, *objects: int) -> "Scene":
        return Scene(*(np.delete(part, objects, axis=0) for part in (self.labels, self.styles, self.values)))

    def with_values(self, values: np.ndarray) -> "Scene":
        return Scene(self.labels, self.styles, values)

    @cached_property
    def centres(self) -> np.ndarray:
        """(n,)"""
        return self.values[:, X] + 1j * self.values[:, Y]

    @cached_property
    def outlines(self) -> np.ndarray:
        """(n, POINTS), counter-clockwise."""
        stretch, along = self._stretch
        return self.centres[:, None] + self._radii * (along * _TURN + stretch / _TURN)

    @cached_property
    def outline_derivatives(self) -> np.ndarray:
        """(n, P, POINTS): of each outline by each of its object's values."""
        stretch, along = self._stretch
        moves = np.zeros((*self.values.shape, POINTS), complex)
        moves[:, X] = 1
        moves[:, Y] = 1j
        moves[:, STRETCH_X] = self._radii * (stretch.real / along * _TURN + 1 / _TURN)
        moves[:, STRETCH_Y] = self._radii * (stretch.imag / along * _TURN + 1j / _TURN)
        moves[:, LOG_RADIUS:] = (self.outlines - self.centres[:, None])[:, None] * _SERIES.T
        return moves

    def depths(self, points: np.ndarray) -> np.ndarray:
        """(n, points): roughly how far each point lies inside each object; negative outside."""
        stretch, along = self._stretch
        offsets = points - self.centres[:, None]
        unstretched = along * offsets - stretch * offsets.conj() + 1e-12
        distances = np.abs(unstretched)
        terms = _series((unstretched / distances).ravel()).reshape(*offsets.shape, _SERIES.shape[1])
        return np.exp(terms @ self.values[:, LOG_RADIUS:, None])[..., 0] - distances

    def fits(self, wall: float, gap: float) -> bool:
        """Whether all objects lie within the radius `wall`, about `gap` apart or more."""
        if np.abs(self.outlines).max(initial=0) > wall:
            return False
        if len(self) < 2:
            return True
        deepest = self.depths(self.outlines.ravel()).reshape(len(self), len(self), POINTS).max(axis=2)
        np.fill_diagonal(deepest, -np.inf)
        return bool(deepest.max() < -gap)

    def masks(self, side: int) -> np.ndarray:
        """(2, side, side): the share of each pixel that plastic and metal cover."""
        covered = np.clip(0.5 + self.depths(pixel_centres(side).ravel()) * side / 2, 0, 1)
        masks = [covered[self.labels == label].max(axis=0, initial=0) for label in (PLASTIC, METAL)]
        return np.reshape(masks, (2, side, side))

    @cached_property
    def _radii(self) -> np.ndarray:
        return np.exp(self.values[:, LOG_RADIUS:] @ _SERIES.T)

    @cached_property
    def _stretch(self) -> tuple[np.ndarray, np.ndarray]:
        """e and √(1 + |e|²), both (n, 1)."""
        stretch = self.values[:, STRETCH_X, None] + 1j * self.values[:, STRETCH_Y, None]
        return stretch, np.sqrt(1 + np.abs(stretch) ** 2)
