"""Where objects may stand: clear of the wall and of each other."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
from scipy import ndimage

from eitrbf.phantoms.inclusions import SMOOTH
from eitrbf.physics.mesh import Mesh
from eitrbf.physics.outlines import LOG_RADIUS, STRETCH_X, STRETCH_Y, Scene
from eitrbf.physics.wall import Wall

_CELL = 0.025  # Of the table of distances, in radii.
_MARGIN = 0.2  # By which it passes the body.
_GIVE = 0.01  # An outline that is so much too near counts as one standard deviation.
_POLYGON_REACH = 1.6  # No corner is further out than this many radii of the disc of equal area.
_SCENES = 1000  # In which the least distances are sought.
_MOST_GAP = 0.05  # Where few scenes have two objects, their least gap says little.


@dataclass(frozen=True, eq=False)
class Room:
    distances: np.ndarray  # (x, y): to the wall and negative outside, on a grid whose middle is the origin
    clearance: float  # That objects keep from the wall,
    gap: float  # and from each other.

    @classmethod
    def of(cls, mesh: Mesh, scenes: Scene) -> Self:
        """With the least distances that many `scenes` show."""
        wall = Wall.of_mesh(mesh)
        half = np.ceil((wall.reach + _MARGIN) / _CELL).astype(int)
        grid = _CELL * np.mgrid[-half[0] : half[0] + 1, -half[1] : half[1] + 1]
        room = cls(wall.distance(grid.reshape(2, -1).T).reshape(grid.shape[1:]), 0.0, 0.0)
        scenes = _solid(scenes[:_SCENES])
        clearance = room.wall_distance(scenes[scenes.labels > 0].outlines).min()
        _, depths = _depths_in_others(scenes, _MOST_GAP)
        return replace(room, clearance=float(clearance), gap=max(0.0, -float(depths.max(initial=-_MOST_GAP))))

    @property
    def reach(self) -> np.ndarray:
        """(2,): the body lies within ± these."""
        return _CELL * (np.array(self.distances.shape) // 2) - _MARGIN

    def wall_distance(self, points: np.ndarray) -> np.ndarray:
        """For points x + iy."""
        middle_x, middle_y = np.array(self.distances.shape) // 2
        places = [middle_x + points.real / _CELL, middle_y + points.imag / _CELL]
        return ndimage.map_coordinates(self.distances, places, order=1, cval=-_MARGIN)

    def free_share(self, scenes: Scene) -> np.ndarray:
        """(k, objects): the share of the box of `reach` in which each object's centre can stand."""
        radii = np.exp(_solid(scenes).values[..., LOG_RADIUS])
        cells = len(self._ascending) - np.searchsorted(self._ascending, radii + self.clearance)
        return (cells + 1) * _CELL**2 / np.prod(2 * self.reach)

    def crowding(self, scenes: Scene) -> np.ndarray:
        """(k, objects): how far each object is too near the wall and the others, in standard deviations."""
        scenes = _solid(scenes)
        squares = np.zeros(scenes.labels.shape)
        centres = scenes.centres
        is_near = (scenes.labels > 0) & (self.wall_distance(centres) < _outer_radii(scenes) + self.clearance)
        if is_near.any():
            depths = self.clearance - self.wall_distance(scenes[is_near].outlines)
            squares[is_near] = np.sum(depths.clip(0) ** 2, axis=1)
        places, depths = _depths_in_others(scenes, self.gap)
        np.add.at(squares, places, np.sum((depths + self.gap).clip(0) ** 2, axis=1))
        return np.sqrt(squares) / _GIVE

    @cached_property
    def _ascending(self) -> np.ndarray:
        return np.sort(self.distances, axis=None)


def _solid(scenes: Scene) -> Scene:
    """Smooth changes may overlap and reach through the wall, so only their middles count."""
    values = scenes.values.copy()
    values[scenes.sides == SMOOTH, LOG_RADIUS] = np.log(1e-6)
    return scenes.with_values(values)


def _outer_radii(scenes: Scene) -> np.ndarray:
    """(k, objects): no outline is further from its centre. This spares most scenes their outlines."""
    values = scenes.values
    stretch = np.arcsinh(np.hypot(values[..., STRETCH_X], values[..., STRETCH_Y]))
    harmonics = np.abs(values[..., LOG_RADIUS + 1 :]).sum(axis=-1)
    return np.exp(values[..., LOG_RADIUS] + stretch + harmonics) * np.where(
        scenes.sides > 0, _POLYGON_REACH, 1
    )


def _depths_in_others(scenes: Scene, gap: float) -> tuple[tuple[np.ndarray, np.ndarray], np.ndarray]:
    """For p pairs that may be within the `gap`: the scene and the first object, and its outline's depths
    (p, points) in the second.
    """
    centres = scenes.centres
    radii = np.where(scenes.labels > 0, _outer_radii(scenes), -np.inf)
    is_near = np.abs(centres[:, :, None] - centres[:, None]) < radii[:, :, None] + radii[:, None] + gap
    rows, first, second = np.nonzero(is_near & ~np.eye(radii.shape[1], dtype=bool))
    if not rows.size:
        return (rows, first), np.empty((0, 0))
    return (rows, first), scenes[rows, second].depths(scenes[rows, first].outlines)
