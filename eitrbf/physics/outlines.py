"""Scenes of star-shaped objects.

An object's outline is  z(t) = c + exp(ρ(t)) (√(1 + |e|²) e^{it} + e e^{−it}):  a curve of log radius ρ, stretched
by the complex number e and moved to c. ρ is a Fourier series, added to that of a regular polygon if the object has
sides. Lengths are in radii.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from eitrbf.physics.disc_pixels import pixel_centres
from eitrbf.threads import kernel

# The labels of objects that conduct less and more than the water, which is 0.
PLASTIC = 1
METAL = 2
POINTS = 48  # On each outline.

# An object's values: c, e, the angle of a polygon's first corner, the log of its contrast, the mean of ρ, then the
# cosines and sines of ρ, which may be left out. The contrast is plastic's conductivity or metal's resistivity,
# relative to the water's.
X, Y, STRETCH_X, STRETCH_Y, ANGLE, LOG_CONTRAST, LOG_RADIUS = range(7)
ORDERS = np.arange(2, 9).repeat(2)
MOST_SIDES = 6
_TURN = np.exp(2j * np.pi * np.arange(POINTS) / POINTS)
_MULTIPLES = np.arange(5)  # Of a polygon's number of sides: the orders of its series.
_HIGHEST_ORDER = 12  # That POINTS resolve well.


def corner_radius(sides: np.ndarray) -> np.ndarray:
    """Of regular polygons with the area of the unit disc."""
    return np.sqrt(2 * np.pi / sides / np.sin(2 * np.pi / sides))


def _polygon_series() -> np.ndarray:
    """(MOST_SIDES + 1, multiples): the cosines of ρ for each number of sides, with a corner at t = 0."""
    sides = np.arange(3, MOST_SIDES + 1)[:, None]
    along = np.arange(POINTS) / POINTS  # From one corner to the next.
    radii = corner_radius(sides) * np.cos(np.pi / sides) / np.cos((2 * along - 1) * np.pi / sides)
    cosines = np.fft.rfft(np.log(radii)).real[:, _MULTIPLES] * np.where(_MULTIPLES, 2, 1) / POINTS
    return np.pad(cosines * (sides * _MULTIPLES <= _HIGHEST_ORDER), [(3, 0), (0, 0)])


_POLYGONS = _polygon_series()
_SERIES = np.column_stack([np.ones(POINTS), (_TURN[:, None] ** ORDERS[::2]).view(float)])  # The terms of ρ.


@kernel
def _log_radii(sides: np.ndarray, values: np.ndarray, directions: np.ndarray) -> np.ndarray:
    """ρ of n objects, (n, p), at unit complex numbers (n, p)."""
    logs = np.empty(directions.shape)
    for n in range(len(sides)):
        to_corner = np.exp(-1j * values[n, ANGLE])
        for point in range(directions.shape[1]):
            direction = directions[n, point]
            total = values[n, LOG_RADIUS]
            wave = direction
            for cosine in range(LOG_RADIUS + 1, values.shape[1], 2):
                wave *= direction
                total += values[n, cosine] * wave.real + values[n, cosine + 1] * wave.imag
            if sides[n]:
                step = 1 + 0j
                for _ in range(sides[n]):
                    step *= direction * to_corner
                wave = 1 + 0j
                for multiple in range(_POLYGONS.shape[1]):
                    total += _POLYGONS[sides[n], multiple] * wave.real
                    wave *= step
            logs[n, point] = total
    return logs


@dataclass(frozen=True, eq=False)
class Scene:
    """n objects: labels (n,) of PLASTIC or METAL, sides (n,) with 0 for no polygon, and values (n, P).

    Many scenes are kept with one more axis in front, and the label 0 for an absent object. Indexing picks from them.
    """

    labels: np.ndarray
    sides: np.ndarray
    values: np.ndarray

    def __len__(self) -> int:
        return len(self.labels)

    def __getitem__(self, index: Any) -> Scene:
        return Scene(self.labels[index], self.sides[index], self.values[index])

    def __add__(self, other: Scene) -> Scene:
        return Scene(
            np.concatenate([self.labels, other.labels]),
            np.concatenate([self.sides, other.sides]),
            np.concatenate([self.values, other.values]),
        )

    def each(self) -> list[Scene]:
        """Of many scenes: each without its absent objects."""
        return [self[row, self.labels[row] > 0] for row in range(len(self))]

    def with_values(self, values: np.ndarray) -> Scene:
        return Scene(self.labels, self.sides, values)

    @cached_property
    def centres(self) -> np.ndarray:
        """(n,)"""
        return self.values[..., X] + 1j * self.values[..., Y]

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
        spokes = self.outlines - self.centres[:, None]
        orders = self.sides[:, None] * _MULTIPLES
        sines = np.sin(orders[..., None] * (np.angle(_TURN) - self.values[:, ANGLE, None, None]))
        moves[:, ANGLE] = spokes * np.vecmat(orders * _POLYGONS[self.sides], sines)
        moves[:, LOG_RADIUS:] = spokes[:, None] * _SERIES.T
        return moves

    def depths(self, points: np.ndarray) -> np.ndarray:
        """(p,) or (n, p) -> (n, p): roughly how far each point lies inside each object; negative outside."""
        stretch, along = self._stretch
        offsets = points - self.centres[:, None]
        unstretched = along * offsets - stretch * offsets.conj() + 1e-12
        distances = np.abs(unstretched)
        return self._radii_towards(unstretched / distances) - distances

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
        return self._radii_towards(_TURN)

    def _radii_towards(self, directions: np.ndarray) -> np.ndarray:
        """exp(ρ), (n, p), at unit complex numbers (p,) or (n, p)."""
        directions = np.broadcast_to(directions, (len(self), directions.shape[-1])).copy()
        return np.exp(_log_radii(self.sides.clip(0), np.array(self.values, order="C"), directions))

    @cached_property
    def _stretch(self) -> tuple[np.ndarray, np.ndarray]:
        """e and √(1 + |e|²), both (n, 1)."""
        stretch = self.values[:, STRETCH_X, None] + 1j * self.values[:, STRETCH_Y, None]
        return stretch, np.sqrt(1 + np.abs(stretch) ** 2)
