"""The image in like pieces, so that one network can sharpen them all: a disc's sectors, or any body's tiles."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from eitrbf.physics.geometry import Geometry, Move
from eitrbf.physics.mesh import Mesh

# In radii: the side of a tile, and how far round a sector or a tile its code looks.
_TILE = 0.3
_SECTOR_REACH = 0.14
_TILE_REACH = 0.2
# The length of the code of a sector, of the body as one sector, and of a tile.
_SECTOR_CODE = 40
_WHOLE_BODY_CODE = 120
_TILE_CODE = 28
_CORNERS = np.array([[0, 0], [1, 0], [0, 1], [1, 1]])
# Of unit area, about the origin.
_EQUILATERAL = np.array([[0, 2], [-(3**0.5), -1], [3**0.5, -1]]) / (27**0.25)


@dataclass(frozen=True, eq=False)
class Cut:
    """Triangle e is the sum over v of `shares[e, v]` × cell `cell[e, v]` of piece `piece[e, v]`."""

    count: int
    # (P, 3, 2): triangles that stand for those of every piece, as if it were moved to one place
    cells: np.ndarray
    piece: np.ndarray
    cell: np.ndarray
    shares: np.ndarray
    core: np.ndarray  # (K, 2): points of a piece itself, there
    around: np.ndarray  # (C, 3, 2): coarse triangles that cover all that is near it
    reach: float
    code_length: int
    # From triangles at that place to where they are for each piece.
    origins: Callable[[np.ndarray], list[np.ndarray]]
    is_tiled: bool = False


def into_sectors(geometry: Geometry, count: int, overlap: bool, mirrored: bool = False) -> Cut:
    """Each is seen as if it were turned to the top. Its cells are the triangles of all sectors, each shape listed once.

    With `overlap` a triangle is shared between the two nearest sectors, which hides the seams between them.
    With `mirrored` the sectors of the body's mirror image follow as further pieces, and take half of each share.
    """
    mesh = geometry.image_mesh
    mirrors = [False, True] if mirrored else [False]
    corners = np.stack([Move(0.0, mirror).origins(mesh.corners) for mirror in mirrors], axis=1)
    # In sectors, clockwise from the top. The nudge keeps rounding from splitting like triangles.
    x, y = corners.mean(axis=2).T
    place = np.arctan2(x, y).T[..., None] / (2 * np.pi) * count + 1e-9
    if overlap and count > 1:
        sector = np.floor(place) + np.arange(2)
        shares = (1 - np.abs(place - sector)).astype(np.float32)
    else:
        sector = np.floor(place + 0.5)
        shares = np.ones(place.shape, np.float32)
    sector = sector.astype(np.int64) % count  # (E, mirrors, v)
    triangle, side, _ = np.indices(sector.shape)
    at_top = np.array([Move(steps / count).origins(corners) for steps in range(count)])
    cells, cell = distinct(at_top[sector, triangle, side].reshape(-1, 3, 2))
    piece, cell, shares = (array.reshape(len(place), -1) for array in (sector + count * side, cell, shares))

    def origins(corners: np.ndarray) -> list[np.ndarray]:
        return [Move(-steps / count, mirror).origins(corners) for mirror in mirrors for steps in range(count)]

    core = cells[cell[shares >= 0.5]].mean(axis=1)
    length = _SECTOR_CODE if count > 1 else _WHOLE_BODY_CODE
    joining = piece, cell, shares / len(mirrors)
    around = geometry.coarse_mesh.corners
    return Cut(count * len(mirrors), cells, *joining, core, around, _SECTOR_REACH, length, origins)


def into_tiles(geometry: Geometry, overlap: bool) -> Cut:
    """Squares, each seen as if it lay at the origin. Its cells stand on a grid as fine as the mesh.

    With `overlap` a triangle is shared between the four nearest tiles.
    """
    mesh = geometry.image_mesh
    low = mesh.nodes.min(axis=0)
    size = np.ptp(mesh.nodes, axis=0)
    counts = np.ceil(size / _TILE)
    sides = size / counts
    places = (mesh.centroids - low) / sides - 0.5  # In tiles, from the middle of the first.
    if overlap:
        tiles, tile_shares = _bilinear(places.clip(0, counts - 1))
    else:
        tiles, tile_shares = places.round()[:, None], np.ones((len(places), 1))
    tiles = np.minimum(tiles, counts - 1)
    steps = np.ceil(sides / np.sqrt(2 * mesh.areas.mean()))  # Of the grid, along a tile's sides.
    points, point_shares = _bilinear((places[:, None] - tiles) * steps)
    used, piece = np.unique(tiles.reshape(-1, 2), axis=0, return_inverse=True)
    grid, cell = np.unique(points.reshape(-1, 2), axis=0, return_inverse=True)
    middles = low + (used + 0.5) * sides

    def origins(corners: np.ndarray) -> list[np.ndarray]:
        return [corners + middle for middle in middles]

    def triangles(points: np.ndarray, like: Mesh) -> np.ndarray:
        return points[:, None] * sides / steps + np.sqrt(like.areas.mean()) * _EQUILATERAL

    reach = np.ceil((sides / 2 + 3 * _TILE_REACH) / sides * steps).astype(int)
    near = np.mgrid[-reach[0] : reach[0] + 1, -reach[1] : reach[1] + 1].reshape(2, -1).T
    by_triangle = len(places), -1
    return Cut(
        len(used),
        triangles(grid, mesh),
        piece.repeat(len(_CORNERS)).reshape(by_triangle),
        cell.reshape(by_triangle),
        (tile_shares[..., None] * point_shares).reshape(by_triangle).astype(np.float32),
        grid[(np.abs(grid) <= steps / 2).all(axis=1)] * sides / steps,
        triangles(near, geometry.coarse_mesh),
        _TILE_REACH,
        _TILE_CODE,
        origins,
        is_tiled=True,
    )


def _bilinear(places: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """(..., 2) -> the four whole points round each (..., 4, 2), and their weights (..., 4)."""
    points = np.floor(places)[..., None, :] + _CORNERS
    return points, np.prod(1 - np.abs(places[..., None, :] - points), axis=-1)


def distinct(corners: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Triangles (n, 3, 2) without repeats, and the place of each among those."""
    centres = (corners.mean(axis=1) / np.abs(corners).max()).round(8)
    _, first, places = np.unique(centres, axis=0, return_index=True, return_inverse=True)
    return corners[first], places
