"""Random phantoms: inclusions in a background of conductivity 1.

Phantoms are an array (n, inclusions, 7) with the columns below. An inclusion is the unit disc
(SIDES = 0), or the regular polygon inscribed in it with a corner on the x axis, stretched by A along
x and B along y, turned by ANGLE radians counter-clockwise, and moved to (X, Y). Unused rows have
A = 0. The inclusions of a phantom do not overlap.

A SMOOTH inclusion has its conductivity only in the middle, and fades as (1 − r²)² towards the rim of its disc.
Such inclusions may overlap and reach through the wall, and a phantom that has one has no other kind.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from eitrbf.errors import InputError
from eitrbf.physics.outlines import MOST_SIDES, corner_radius
from eitrbf.physics.wall import Wall

COLUMNS = ("x", "y", "a", "b", "angle", "sides", "conductivity")
X, Y, A, B, ANGLE, SIDES, CONDUCTIVITY = range(len(COLUMNS))
_MOST_ATTEMPTS = 5000
# To see whether a family fits, so many phantoms are drawn, and so many of the most crowded are placed.
_DRAWN_IN_TRIAL = 2000
_PLACED_IN_TRIAL = 10
SMOOTH = -1  # As the number of sides.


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

    def draw(self, counts: np.ndarray, rng: np.random.Generator, wall: Wall | None = None) -> np.ndarray:
        """One phantom for each entry of `counts` (n,), with that many inclusions. No wall is the unit disc."""
        size = (len(counts), int(counts.max()))
        phantoms = self.shapes_only(size, rng)
        sign = np.where(rng.random(size) < self.resistive, -1, 1)
        phantoms[..., CONDUCTIVITY] = rng.uniform(*self.conductivity, size) ** sign
        phantoms[np.arange(size[1]) >= counts[:, None]] = 0
        place(phantoms, rng, self.clearance, wall)
        return phantoms

    def check_fit(self, count: int, wall: Wall | None) -> None:
        """Raises at once what `draw` would raise after a long search, for phantoms of so many inclusions."""
        rng = np.random.default_rng(0)
        phantoms = self.shapes_only((_DRAWN_IN_TRIAL, count), rng)
        crowding = (phantoms[..., [A, B]].max(axis=2) ** 2).sum(axis=1)
        crowded = phantoms[np.argsort(crowding)[-_PLACED_IN_TRIAL:]]
        place(crowded, rng, self.clearance, wall, _MOST_ATTEMPTS // 2)

    def shapes_only(self, size: tuple[int, int], rng: np.random.Generator) -> np.ndarray:
        """(*size, 7): inclusions that have no place and no conductivity yet."""
        phantoms = np.zeros((*size, len(COLUMNS)))
        shape = np.asarray(self.shapes)[rng.integers(len(self.shapes), size=size)]
        a, b = rng.uniform(*self.radius, (2, *size))
        sides = rng.integers(3, MOST_SIDES + 1, size)
        a *= np.where(shape == "polygon", corner_radius(sides), 1)
        phantoms[..., A] = a
        phantoms[..., B] = np.where(shape == "ellipse", b, a)
        phantoms[..., ANGLE] = rng.uniform(0, 2 * np.pi, size)
        phantoms[..., SIDES] = np.where(shape == "polygon", sides, 0)
        return phantoms


def place(
    phantoms: np.ndarray,
    rng: np.random.Generator,
    clearance: float,
    wall: Wall | None = None,
    attempts: int = _MOST_ATTEMPTS,
) -> None:
    """Give the inclusions centres that are uniform over the area, apart, and clear of the wall.

    Only centres are drawn again after a clash, so sizes keep their distribution.
    """
    reach = np.maximum(wall.reach - clearance, 1) if wall else 1
    radii = phantoms[..., [A, B]].max(axis=2)
    first, second = np.triu_indices(phantoms.shape[1], 1)
    waiting = radii > 0
    for _ in range(attempts):
        rows, columns = np.nonzero(waiting)
        if not len(rows):
            return
        centres = reach * rng.uniform(-1, 1, (len(rows), 2))
        phantoms[rows, columns, :2] = centres
        distances = wall.distance(centres) if wall else 1 - np.hypot(*centres.T)
        waiting[rows, columns] = distances < radii[rows, columns] + clearance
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
