"""Random chests, and one breath of each: the organs, and how the lungs fill.

The front is up and the subject's left is at positive x. Organs are laid out in half widths and half depths of the body.
The ranges are wide, so that they hold adults, infants and pigs, and belts at any height.
"""

from typing import NamedTuple

import numpy as np

from eitrbf.errors import InputError
from eitrbf.physics.wall import Wall

REGIONS = ("right front", "right back", "left front", "left back")  # Of the lungs, numbered from 1.
_RIGHT_FRONT = 1
_LEFT_FRONT = 3
_OUTLINE = (0.8, 2.4)  # The standard chest is a superellipse of this depth over width, and this exponent.
_CORNERS_PER_ELECTRODE = 8
_EDGE = 0.06  # The width over which one tissue gives way to the next.

# Each is drawn uniformly. An organ has its middle x and y, and its two half axes.
_LUNG = ((0.3, 0.58), (-0.3, 0.25), (0.25, 0.48), (0.45, 0.8))
_HEART = ((-0.05, 0.25), (0.15, 0.55), (0.15, 0.35), (0.15, 0.38))
_SPINE = ((-0.03, 0.03), (-0.78, -0.6), (0.1, 0.2), (0.15, 0.25))
_LUNG_TILT = (-0.1, 0.35)  # In radians, with the fronts towards each other.
_LUNG_DIFFERENCE = 0.07  # The standard deviation between a subject's two lungs, in each of those numbers.
_BELT_TURN = 0.08  # The standard deviation of the organs' turn against the electrodes, in radians.
_WALL = (0.07, 0.3)  # Its thickness, in radii.
_MEDIASTINUM = (0.0, 0.14)  # Half of its width.
# Conductivities, against that of soft tissue.
_IN_LUNG = (0.2, 0.7)
_IN_LOST_LUNG = (0.1, 1.2)  # From trapped air to collapse.
_IN_HEART = (1.2, 2.2)
_IN_SPINE = (0.15, 0.6)
_IN_WALL = (0.4, 1.2)
_PATCHINESS = 0.15  # The standard deviation of the logarithm of all of them, from place to place.

_DEPTH = (0.05, 0.3)  # The share by which a breath lowers the conductivity of an average part of the lungs.
_DEEPEST = 0.6
# Standard deviations of the logarithm of that share: between the sides, from back to front, and from place to place.
_SIDES = 0.2
_GRAVITY = 0.6
_UNEVENNESS = 0.25
_LOST_SHARES = {
    "none": 0.5,
    "region": 0.17,
    "lung": 0.12,
    "both backs": 0.07,
    "both fronts": 0.02,
    "patch": 0.12,
}
_PATCH = ((-0.2, 0.2), (-0.5, 0.5), (0.2, 0.45))  # Its x and y from the middle of a lung, and its radius.
# Where a lost front or back ends: standard deviations of that line's height, of its slope, and of the slope that is
# the same in both lungs; and a range for the width over which the air runs out.
_BORDER = (0.12, 0.15, 0.35)
_BORDER_WIDTH = (0.06, 0.5)
# What else changes with a breath, as standard deviations against its depth: the heart, and all tissue.
_HEARTBEAT = 0.25
_ELSEWHERE = 0.1
_WAVES = 12  # In a random field.
_WAVENUMBER = 2.5


def chest_wall() -> Wall:
    """In radii."""
    depth, exponent = _OUTLINE
    angles = np.linspace(0, 2 * np.pi, 200, endpoint=False)
    circle = np.column_stack([np.sin(angles), np.cos(angles)])
    wall = Wall.of(circle / np.linalg.norm(circle, exponent, axis=1, keepdims=True) * [1, depth])
    return Wall.as_given(wall.loops[0])


def wall_through(places: np.ndarray) -> Wall:
    """A smooth outline through a belt's electrodes (L, 2), which follow each other round it."""
    from scipy.interpolate import CubicSpline

    spline = CubicSpline(np.arange(len(places) + 1), np.vstack([places, places[0]]), bc_type="periodic")
    try:
        return Wall.of(spline(np.arange(_CORNERS_PER_ELECTRODE * len(places)) / _CORNERS_PER_ELECTRODE))
    except InputError as error:
        raise InputError(
            f"no chest passes through the {len(places)} electrodes in their order. List them as they follow each other "
            "round the belt, or give the outline too"
        ) from error


class Breaths(NamedTuple):
    """The first four are (n, P)."""

    exhaled: np.ndarray  # The conductivity.
    inhaled: np.ndarray
    ventilation: np.ndarray  # The share by which the air lowers it.
    regions: np.ndarray  # The number of the lung's region there, or 0.
    depths: np.ndarray  # (n,): from 0 to 1, which is the deepest breath.


class Chests:
    """Draws them at these `points` (P, 2), in radii."""

    def __init__(self, wall: Wall, points: np.ndarray) -> None:
        self.wall = wall
        self.points = points
        self._from_wall = wall.distance(points).astype(np.float32)

    def draw(self, count: int, rng: np.random.Generator) -> Breaths:
        def uniform(limits: tuple[float, float]) -> np.ndarray:
            return rng.uniform(*limits, (count, 1)).astype(np.float32)

        def normal(deviation: float) -> np.ndarray:
            return rng.normal(0, deviation, (count, 1)).astype(np.float32)

        across, along = (self.points / self.wall.reach).T.astype(np.float32)
        x, y = _turned(across, along, normal(_BELT_TURN))
        heart = _oval(x, y, *map(uniform, _HEART))
        spine = _oval(x, y, *map(uniform, _SPINE))
        cavity = _step(self._from_wall - uniform(_WALL))
        side = np.sign(x)
        shared = [*map(uniform, _LUNG), uniform(_LUNG_TILT)]
        middle, height, width, length, tilt = (each + side * normal(_LUNG_DIFFERENCE / 2) for each in shared)
        lungs = _oval(*_turned(np.abs(x) - middle, y - height, tilt), 0, 0, width, length)
        lungs *= cavity * _step(np.abs(x) - uniform(_MEDIASTINUM)) * (1 - heart) * (1 - spine)

        divide = np.sum(lungs * y, axis=1, keepdims=True) / (lungs.sum(axis=1, keepdims=True) + 1e-9)
        lost = _lost(x, y - divide, middle, rng)
        exhaled = uniform(_IN_WALL) * (1 - cavity) + cavity
        in_lung = uniform(_IN_LUNG) * (1 - lost) + uniform(_IN_LOST_LUNG) * lost
        for organ, inside in [(lungs, in_lung), (heart, uniform(_IN_HEART)), (spine, uniform(_IN_SPINE))]:
            exhaled += organ * (inside - exhaled)
        exhaled *= np.exp(_PATCHINESS * self._field(count, rng))

        depth = uniform(_DEPTH)
        logs = side * normal(_SIDES) + (y - divide) * normal(_GRAVITY) + _UNEVENNESS * self._field(count, rng)
        ventilation = lungs * (1 - lost) * np.minimum(depth * np.exp(logs), _DEEPEST)
        others = depth * (normal(_HEARTBEAT) * heart + normal(_ELSEWHERE) * self._field(count, rng))
        front = np.where(x > 0, _LEFT_FRONT, _RIGHT_FRONT)
        regions = np.where(lungs > 0.5, np.where(y < divide, front + 1, front), 0).astype(np.int8)
        inhaled = exhaled * (1 - ventilation) * np.exp(others)
        return Breaths(exhaled, inhaled, ventilation, regions, depth[:, 0] / _DEPTH[1])

    def _field(self, count: int, rng: np.random.Generator) -> np.ndarray:
        """(count, P): smooth, with a standard deviation of 1."""
        phases = rng.normal(0, _WAVENUMBER, (_WAVES, 2)) @ self.points.T
        waves = np.vstack([np.cos(phases), np.sin(phases)]) / np.sqrt(_WAVES)
        return (rng.standard_normal((count, len(waves))) @ waves).astype(np.float32)


def _lost(x: np.ndarray, y: np.ndarray, middle: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """(n, P): 1 where no air comes. y is from the lungs' own middle, and `middle` is how far each lies to its side."""
    count = len(x)
    kinds = rng.choice(list(_LOST_SHARES), count, p=list(_LOST_SHARES.values()))[:, None]
    side, end = rng.choice(np.array([-1, 1], np.float32), (2, count, 1))
    shift, slant, fall = rng.normal(0, _BORDER, (count, 1, 3)).astype(np.float32).transpose(2, 0, 1)
    sharpness = _EDGE / rng.uniform(*_BORDER_WIDTH, (count, 1)).astype(np.float32)
    ahead = sharpness * (y - shift - slant * x - fall * (np.abs(x) - middle))
    offset, height, radius = (rng.uniform(*limits, (count, 1)).astype(np.float32) for limits in _PATCH)
    shapes = {
        "region": _step(side * x) * _step(end * ahead),
        "lung": _step(side * x),
        "both backs": _step(-ahead),
        "both fronts": _step(ahead),
        "patch": _oval(x, y, side * middle + offset, height, radius, radius),
    }
    return np.select([kinds == kind for kind in shapes], list(shapes.values()))


def _turned(x: np.ndarray, y: np.ndarray, angle: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    cos, sin = np.cos(angle), np.sin(angle)
    return cos * x + sin * y, cos * y - sin * x


def _oval(x: np.ndarray, y: np.ndarray, *shape: np.ndarray | float) -> np.ndarray:
    middle_x, middle_y, half_x, half_y = shape
    radii = np.sqrt(((x - middle_x) / half_x) ** 2 + ((y - middle_y) / half_y) ** 2)
    return _step((1 - radii) * np.minimum(half_x, half_y))


def _step(inside: np.ndarray) -> np.ndarray:
    """From 0 to 1 across an edge, for the distance inside it."""
    return (0.5 + inside / _EDGE).clip(0, 1)
