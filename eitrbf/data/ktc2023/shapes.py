"""Scenes of smooth, star-shaped objects, and how likely each is before any measurement.

An object's outline is  z(t) = c + exp(ρ(t)) (√(1 + |e|²) e^{it} + e e^{−it}):  a curve whose log radius ρ
is a Fourier series, stretched by the complex number e and moved to c. Lengths are in tank radii.
"""

from dataclasses import dataclass
from functools import cached_property
from math import lgamma

import numpy as np

PLASTIC, METAL = 1, 2  # The challenge's classes; water is 0.
POINTS = 48  # On each outline.
MOST_OBJECTS = 5

# An object's values: c, e, the log of its contrast, the mean of ρ, then the cosines and sines of ρ.
# The contrast is plastic's conductivity or metal's resistivity, relative to the water's.
X, Y, STRETCH_X, STRETCH_Y, LOG_CONTRAST, LOG_RADIUS = range(6)
_ORDERS = np.arange(2, 9).repeat(2)
_TURN = np.exp(2j * np.pi * np.arange(POINTS) / POINTS)


def _spreads(stretch: float, roughness: float, decay: float) -> np.ndarray:
    # The stretch already does most of what order 2 can do.
    harmonics = roughness * np.where(_ORDERS == 2, 0.4, (3 / _ORDERS) ** decay)
    return np.array([0.55, 0.55, stretch, stretch, 1.2, 0.4, *harmonics])


# Each style is a Gaussian about one mean: round, oval, angular and lobed.
MEAN = np.array([0, 0, 0, 0, np.log(0.01), np.log(0.22), *np.zeros(len(_ORDERS))])
SPREADS = np.array(
    [_spreads(0.01, 0.004, 1), _spreads(0.25, 0.02, 1.5), _spreads(0.15, 0.11, 2), _spreads(0.2, 0.22, 1.5)]
)
STYLE_SHARES = np.array([0.25, 0.1, 0.45, 0.2])
COUNT_SHARES = np.array([0.01, 0.29, 0.38, 0.26, 0.05, 0.01])  # Of scenes with 0 to MOST_OBJECTS objects.


def _series(directions: np.ndarray) -> np.ndarray:
    """(n,) unit complex numbers -> (n, terms): the terms of ρ."""
    waves = np.cumprod(np.broadcast_to(directions[:, None], (len(directions), _ORDERS[-1])), axis=1)
    terms = waves.view(float)[:, 1:]
    terms[:, 0] = 1
    return terms


_SERIES = _series(_TURN)


@dataclass(frozen=True, eq=False)
class Scene:
    """n objects: labels (n,) of PLASTIC or METAL, styles (n,) that index SPREADS, and values (n, P)."""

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
        moves[:, X], moves[:, Y] = 1, 1j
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

    def log_share(self) -> float:
        """The log prior probability of this many objects with these labels and styles, in any order."""
        return float(
            np.log(COUNT_SHARES[len(self)])
            + lgamma(len(self) + 1)
            + np.log(STYLE_SHARES[self.styles] / 2).sum()
        )

    @cached_property
    def _radii(self) -> np.ndarray:
        return np.exp(self.values[:, LOG_RADIUS:] @ _SERIES.T)

    @cached_property
    def _stretch(self) -> tuple[np.ndarray, np.ndarray]:
        """e and √(1 + |e|²), both (n, 1)."""
        stretch = self.values[:, STRETCH_X, None] + 1j * self.values[:, STRETCH_Y, None]
        return stretch, np.sqrt(1 + np.abs(stretch) ** 2)


EMPTY = Scene(np.zeros(0, int), np.zeros(0, int), np.zeros((0, len(MEAN))))


def pixel_centres(side: int) -> np.ndarray:
    """(side, side) over the tank's bounding square, row 0 on top."""
    steps = (2 * np.arange(side) + 1) / side - 1
    return steps - 1j * steps[:, None]


def disc(label: int, style: int, centre: complex, radius: float) -> Scene:
    """One round object, which `style` lets deform."""
    values = MEAN.copy()
    values[[X, Y, LOG_RADIUS]] = centre.real, centre.imag, np.log(radius)
    return Scene(np.array([label]), np.array([style]), values[None])


def draw_style(rng: np.random.Generator) -> int:
    return int(rng.choice(len(SPREADS), p=STYLE_SHARES))


def draw_scene(rng: np.random.Generator) -> Scene:
    """A scene from the prior, its objects apart and clear of the wall."""
    scene, count = EMPTY, rng.choice(len(COUNT_SHARES), p=COUNT_SHARES)
    for _ in range(15 * count):  # A crowded tank may end up with fewer objects.
        style = draw_style(rng)
        values = MEAN + SPREADS[style] * rng.standard_normal((1, len(MEAN)))
        larger = scene + Scene(rng.integers(PLASTIC, METAL + 1, 1), np.array([style]), values)
        if larger.fits(wall=0.95, gap=0.04):
            scene = larger
        if len(scene) == count:
            break
    return scene
