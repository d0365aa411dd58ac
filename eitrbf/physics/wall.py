"""The wall of a body of any shape.

Inside eitrbf, lengths are in *radii*: the body has the area of the unit disc, and the middle of its bounding box at
the origin. A place on the wall is in *degrees*: 360 × its share of the way round, clockwise from the top.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
import shapely

from eitrbf.errors import InputError
from eitrbf.physics.mesh import Mesh

_DETAIL = 0.001  # In radii. A corner that stands out less is dropped.
_THINNEST = 0.1  # The radius of the largest circle in a body, below which our meshes have too few triangles across it.
_CIRCLE_CORNERS = 128


@dataclass(frozen=True, eq=False)
class Wall:
    # Each is (P, 2), in radii: the outer one clockwise from the top, and then any holes.
    loops: tuple[np.ndarray, ...]
    centre: np.ndarray  # (2,), in the user's unit
    radius: float  # Likewise.

    @classmethod
    def of(cls, corners: np.ndarray, holes: Sequence[np.ndarray] = ()) -> Self:
        """From corners (P, 2) in any unit and either direction."""
        if len(np.unique(corners, axis=0)) < 3:
            raise InputError("an outline needs three or more different corners")
        polygon = shapely.Polygon(corners, holes)
        if not polygon.convex_hull.area:
            raise InputError("the corners of the outline lie on one line")
        if not polygon.is_valid:
            numbers = re.findall(r"-?\d[\d.e+-]*", shapely.is_valid_reason(polygon))
            place = ", ".join(f"{float(number):.4g}" for number in numbers)
            raise InputError(
                f"the outline crosses or touches itself at ({place}). List its corners in the order in which they "
                "follow each other round the body"
            )
        centre = (corners.min(axis=0) + corners.max(axis=0)) / 2
        radius = float(np.sqrt(polygon.area / np.pi))
        outer, *others = (_from_top((loop - centre) / radius) for loop in (corners, *holes))
        plain = shapely.Polygon(outer, others).simplify(_DETAIL)
        loops = (_from_top(np.array(ring.coords)) for ring in (plain.exterior, *plain.interiors))
        wall = cls(tuple(loops), centre, radius)
        if wall.depth < _THINNEST:
            raise InputError(
                f"the body is too thin: at its widest it is {2 * wall.depth * radius:.3g} across, and a body of its "
                f"area needs {2 * _THINNEST * radius:.3g}. Are x and y in one unit?"
            )
        return wall

    @classmethod
    def as_given(cls, corners: np.ndarray) -> Self:
        """From the corners of one of our own outlines, which are in radii already."""
        return cls((_from_top(corners),), np.zeros(2), 1.0)

    @classmethod
    def of_mesh(cls, mesh: Mesh) -> Self:
        """Likewise from one of our own meshes."""
        outer, holes = boundary_loops(mesh)
        return cls(tuple(map(_from_top, (outer, *holes))), np.zeros(2), 1.0)

    @classmethod
    def circle(cls, centre: np.ndarray, radius: float) -> Self:
        angles = 2 * np.pi * np.arange(_CIRCLE_CORNERS) / _CIRCLE_CORNERS
        return cls((np.column_stack([np.sin(angles), np.cos(angles)]),), centre, radius)

    def in_radii(self, points: np.ndarray) -> np.ndarray:
        return (points - self.centre) / self.radius

    def in_units(self, points: np.ndarray) -> np.ndarray:
        return self.centre + self.radius * points

    @cached_property
    def polygon(self) -> shapely.Polygon:
        polygon = shapely.Polygon(self.loops[0], self.loops[1:])
        shapely.prepare(polygon)
        return polygon

    @property
    def reach(self) -> np.ndarray:
        """(2,): the body lies within ± these."""
        return np.abs(self.loops[0]).max(axis=0)

    @property
    def length(self) -> float:
        """Of the outer loop."""
        return self.polygon.exterior.length

    @cached_property
    def depth(self) -> float:
        """The radius of the largest circle in the body."""
        return shapely.maximum_inscribed_circle(self.polygon, _DETAIL).length

    def distance(self, points: np.ndarray) -> np.ndarray:
        """(n, 2) -> (n,): to the wall, negative outside."""
        distances = shapely.distance(self.polygon.boundary, shapely.points(points))
        return np.where(shapely.contains_xy(self.polygon, points), distances, -distances)

    def points_at(self, degrees: np.ndarray) -> np.ndarray:
        """(n,) -> (n, 2)"""
        shares = degrees / 360 % 1
        return shapely.get_coordinates(self.polygon.exterior.interpolate(shares, normalized=True))

    def degrees_of(self, points: np.ndarray) -> np.ndarray:
        """(n, 2) -> (n,): the nearest places on the outer loop."""
        return 360 * self.polygon.exterior.project(shapely.points(points), normalized=True)


def boundary_loops(mesh: Mesh) -> tuple[np.ndarray, list[np.ndarray]]:
    """The corners of its outline, and of each hole."""
    faces = shapely.polygonize(shapely.linestrings(mesh.nodes[mesh.boundary[0]])).geoms
    body = max(faces, key=lambda face: shapely.Polygon(face.exterior).area, default=shapely.Polygon())
    if not np.isclose(body.area, mesh.areas.sum(), rtol=1e-6, atol=0):
        raise InputError("its triangles overlap, or fall into pieces. A body is one flat piece")
    return np.array(body.exterior.coords), [np.array(hole.coords) for hole in body.interiors]


def _from_top(corners: np.ndarray) -> np.ndarray:
    """The loop (P, 2) clockwise, from where it is highest on the vertical line through its middle."""
    corners = corners[(corners != np.roll(corners, 1, axis=0)).any(axis=1)]
    if shapely.LinearRing(corners).is_ccw:
        corners = corners[::-1]
    middle = (corners[:, 0].min() + corners[:, 0].max()) / 2
    following = np.roll(corners, -1, axis=0)
    (sides,) = np.nonzero((corners[:, 0] <= middle) & (following[:, 0] > middle))
    steps = following[sides] - corners[sides]
    crossings = corners[sides] + steps * ((middle - corners[sides, :1]) / steps[:, :1])
    highest = crossings[:, 1].argmax()
    rest = np.roll(corners, -1 - sides[highest], axis=0)
    is_apart = np.linalg.norm(rest - crossings[highest], axis=1) > 1e-9
    return np.vstack([crossings[highest], rest[is_apart]])
