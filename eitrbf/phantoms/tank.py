"""What simulated tanks hold: solid objects, gels, large bodies and smooth changes."""

from typing import NamedTuple

import numpy as np

from eitrbf.phantoms.contrast import from_strength
from eitrbf.phantoms.inclusions import (
    ANGLE,
    COLUMNS,
    CONDUCTIVITY,
    SIDES,
    SMOOTH,
    A,
    B,
    PhantomFamily,
    X,
    Y,
    place,
)
from eitrbf.physics.wall import Wall
from eitrbf.seeds import log_uniform


class _Crowd(NamedTuple):
    share: float  # Of the phantoms.
    objects: int
    radii: tuple[float, float]
    solid: float  # The share of its objects that act as metal or plastic does. The others are weaker.


_CROWDS = (
    _Crowd(0.09, 1, (0.35, 0.75), 0.6),
    _Crowd(0.15, 1, (0.05, 0.35), 0.9),
    _Crowd(0.14, 1, (0.15, 0.45), 0.0),
    _Crowd(0.20, 2, (0.07, 0.33), 0.85),
    _Crowd(0.07, 2, (0.15, 0.38), 0.2),
    _Crowd(0.20, 3, (0.08, 0.27), 0.8),
    _Crowd(0.07, 4, (0.07, 0.2), 0.8),
)
_SMOOTH_SHARE = 0.08
_SMOOTH_RADII = (0.4, 1.4)
_SMOOTH_PEAKS = (0.2, 3.0)
# The strength |σ − 1| / (σ + 1) of each kind of object.
_SOLID = (0.85, 0.99)
_WEAK = (0.05, 0.75)
_CLEARANCE = 0.02
_SMOOTH_CLEARANCE = 0.1  # Of a bump's middle.
_LONGEST = 0.85  # Half axis. A triangle of a circle's area reaches much further than the circle.


def tank_phantoms(count: int, rng: np.random.Generator, wall: Wall | None = None) -> np.ndarray:
    """(count, 4, 7). Within a wall, sizes are against the largest circle in it, so that all fit."""
    kinds = rng.choice(len(_CROWDS) + 1, count, p=[*(crowd.share for crowd in _CROWDS), _SMOOTH_SHARE])
    phantoms = np.zeros((count, _CROWDS[-1].objects, len(COLUMNS)))
    for kind in np.unique(kinds):
        rows = kinds == kind
        if kind < len(_CROWDS):
            drawn = _objects(_CROWDS[kind], rows.sum(), rng, wall)
        else:
            drawn = _smooth(rows.sum(), rng, wall)
        phantoms[rows, : drawn.shape[1]] = drawn
    return phantoms


def _objects(crowd: _Crowd, count: int, rng: np.random.Generator, wall: Wall | None) -> np.ndarray:
    shape = count, crowd.objects
    family = PhantomFamily(("circle", "circle", "ellipse", "polygon"), crowd.radii)
    phantoms = family.shapes_only(shape, rng)
    phantoms[..., [A, B]] = np.minimum(phantoms[..., [A, B]], min(1.2 * crowd.radii[1], _LONGEST))
    depth = wall.depth if wall else 1
    phantoms[..., [A, B]] *= depth
    place(phantoms, rng, _CLEARANCE * depth, wall)
    is_solid = rng.random(shape) < crowd.solid
    strength = np.where(is_solid, rng.uniform(*_SOLID, shape), rng.uniform(*_WEAK, shape))
    phantoms[..., CONDUCTIVITY] = from_strength(strength * rng.choice([-1, 1], shape))
    return phantoms


def _smooth(count: int, rng: np.random.Generator, wall: Wall | None) -> np.ndarray:
    """One or two wide bumps, as salt or warmth makes when it spreads."""
    shape = count, 2
    phantoms = np.zeros((*shape, len(COLUMNS)))
    if wall:
        phantoms[..., A] = 1e-6  # Its middle alone must be inside.
        place(phantoms, rng, _SMOOTH_CLEARANCE * wall.depth, wall)
    else:
        centres = (
            (1 - _SMOOTH_CLEARANCE) * np.sqrt(rng.random(shape)) * np.exp(2j * np.pi * rng.random(shape))
        )
        phantoms[..., X] = centres.real
        phantoms[..., Y] = centres.imag
    phantoms[..., A] = rng.uniform(*_SMOOTH_RADII, shape)
    phantoms[..., B] = phantoms[..., A] * rng.uniform(0.7, 1, shape)
    phantoms[..., ANGLE] = rng.uniform(0, 2 * np.pi, shape)
    phantoms[..., SIDES] = SMOOTH
    changes = log_uniform(_SMOOTH_PEAKS, shape, rng) - 1
    is_pair = rng.random(count) < 0.5
    changes[is_pair] /= 2  # Two hollows on each other must leave some conductivity.
    phantoms[..., CONDUCTIVITY] = 1 + changes
    phantoms[~is_pair, 1] = 0
    return phantoms
