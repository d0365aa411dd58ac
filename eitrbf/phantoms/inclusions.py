"""Random phantoms: inclusions in a background of conductivity 1.

Phantoms are an array (n, inclusions, 7) with the columns below. An inclusion is the unit disc
(SIDES = 0), or the regular polygon inscribed in it with a corner on the x axis, stretched by A along
x and B along y, turned by ANGLE radians counter-clockwise, and moved to (X, Y). Unused rows have
A = 0. The inclusions of a phantom do not overlap.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from eitrbf.errors import InputError

COLUMNS = ("x", "y", "a", "b", "angle", "sides", "conductivity")
X, Y, A, B, ANGLE, SIDES, CONDUCTIVITY = range(len(COLUMNS))
WallDistance = Callable[[np.ndarray], np.ndarray]
_MOST_ATTEMPTS = 5000
_SOLID = 0.85  # The strength |σ − 1| / (σ + 1) from which an object acts as metal or plastic does.
_SOLID_SHARE = 0.7
# In a tank: a share of the phantoms, how many objects they have, and the radii of those.
_CROWDS = (
    (0.04, 1, (0.35, 0.58)),
    (0.24, 1, (0.05, 0.35)),
    (0.32, 2, (0.07, 0.33)),
    (0.30, 3, (0.08, 0.27)),
    (0.10, 4, (0.07, 0.2)),
)


def disc_wall_distance(points: np.ndarray) -> np.ndarray:
    return 1 - np.hypot(points[..., 0], points[..., 1])


@dataclass(frozen=True)
class PhantomFamily:
    """Ranges are drawn uniformly. An ellipse draws each semi-axis from `radius`; a polygon has
    3 to 6 sides and the area of the circle. A share `resistive` of the inclusions has the inverse
    of its drawn conductivity.
    """

    shapes: Sequence[str] = ("circle",)
    radius: tuple[float, float] = (0.1, 0.25)
    conductivity: tuple[float, float] = (10.0, 20.0)
    resistive: float = 0.0
    clearance: float = 0.05

    def draw(
        self, counts: np.ndarray, rng: np.random.Generator, wall_distance: WallDistance = disc_wall_distance
    ) -> np.ndarray:
        """One phantom for each entry of `counts` (n,), with that many inclusions."""
        size = (len(counts), int(counts.max()))
        phantoms = np.zeros((*size, len(COLUMNS)))
        shape = np.asarray(self.shapes)[rng.integers(len(self.shapes), size=size)]
        a, b = rng.uniform(*self.radius, (2, *size))
        sides = rng.integers(3, 7, size)
        a *= np.where(shape == "polygon", np.sqrt(2 * np.pi / sides / np.sin(2 * np.pi / sides)), 1)
        phantoms[..., A] = a
        phantoms[..., B] = np.where(shape == "ellipse", b, a)
        phantoms[..., ANGLE] = rng.uniform(0, 2 * np.pi, size)
        phantoms[..., SIDES] = np.where(shape == "polygon", sides, 0)
        sign = np.where(rng.random(size) < self.resistive, -1, 1)
        phantoms[..., CONDUCTIVITY] = rng.uniform(*self.conductivity, size) ** sign
        phantoms[np.arange(size[1]) >= counts[:, None]] = 0
        place(phantoms, rng, self.clearance, wall_distance)
        return phantoms


def place(
    phantoms: np.ndarray,
    rng: np.random.Generator,
    clearance: float,
    wall_distance: WallDistance = disc_wall_distance,
) -> None:
    """Give the inclusions centres that are uniform over the area, apart, and clear of the wall.

    Only centres are drawn again after a clash, so sizes keep their distribution. The body must lie
    within [−1, 1]².
    """
    radii = phantoms[..., [A, B]].max(axis=2)
    first, second = np.triu_indices(phantoms.shape[1], 1)
    waiting = radii > 0
    for _ in range(_MOST_ATTEMPTS):
        rows, columns = np.nonzero(waiting)
        if not len(rows):
            return
        phantoms[rows, columns, :2] = centres = rng.uniform(-1, 1, (len(rows), 2))
        waiting[rows, columns] = wall_distance(centres) < radii[rows, columns] + clearance
        rows = np.unique(rows)
        rows = rows[~waiting[rows].any(axis=1)]
        centres = phantoms[rows, :, :2]
        r = radii[rows]
        gaps = np.linalg.norm(centres[:, first] - centres[:, second], axis=2) - r[:, first] - r[:, second]
        clashing = rows[((gaps < 0) & (r[:, first] * r[:, second] > 0)).any(axis=1)]
        waiting[clashing] = radii[clashing] > 0
    raise InputError(
        f"{phantoms.shape[1]} inclusions of radius up to {radii.max():.2f} do not fit in the body"
    )


def tank_phantoms(count: int, rng: np.random.Generator) -> np.ndarray:
    """One to four objects. Most are as metal or plastic are; the rest have any weaker contrast."""
    crowds = rng.choice(len(_CROWDS), count, p=[share for share, _, _ in _CROWDS])
    phantoms = np.zeros((count, _CROWDS[-1][1], len(COLUMNS)))
    for crowd in np.unique(crowds):
        (_, objects, radii) = _CROWDS[crowd]
        rows = crowds == crowd
        singles = np.ones(rows.sum() * objects, int)
        shapes = PhantomFamily(("circle", "circle", "ellipse", "polygon"), radii).draw(singles, rng)
        # A triangle of a circle's area reaches much further, and several would not fit.
        shapes[..., [A, B]] = np.minimum(shapes[..., [A, B]], 1.25 * radii[1])
        phantoms[rows, :objects] = shapes.reshape(-1, objects, len(COLUMNS))
    place(phantoms, rng, clearance=0.02)
    shape = phantoms.shape[:2]
    is_solid = rng.random(shape) < _SOLID_SHARE
    strength = np.where(is_solid, rng.uniform(_SOLID, 0.99, shape), rng.uniform(0.02, _SOLID, shape))
    phantoms[..., CONDUCTIVITY] = ((1 + strength) / (1 - strength)) ** rng.choice([-1, 1], shape)
    return phantoms
