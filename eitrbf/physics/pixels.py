"""Images on a mesh as pixels, and back. The pixels cover the mesh's bounding square, with row 0 on top."""

from dataclasses import dataclass
from functools import cached_property, lru_cache

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse

from eitrbf.arrays import real_array, require_whole
from eitrbf.errors import InputError
from eitrbf.physics.mesh import Mesh, loose_triangles
from eitrbf.physics.overlap import transfer_matrix

_LONGEST_SIDE = 2048
_ON_EDGE = 1e-9  # In barycentric coordinates, so that rounding leaves no pixel between two triangles.
_HALF_PIXELS = np.array([[[-1, -1], [1, -1], [1, 1]], [[-1, -1], [1, 1], [-1, 1]]]) / 2


@dataclass(frozen=True, eq=False)
class PixelGrid:
    in_pixels: Mesh  # The mesh, with (column, row) for coordinates.
    at_centres: np.ndarray  # (side, side): the triangle at each pixel's centre, or −1 outside the body

    @cached_property
    def inside(self) -> np.ndarray:
        return self.at_centres >= 0

    @cached_property
    def triangle(self) -> np.ndarray:
        """As `at_centres`, but a pixel outside has the triangle of the nearest one inside."""
        from scipy import ndimage  # It is slow to import, and `reconstruct` does without.

        nearest = ndimage.distance_transform_edt(~self.inside, return_distances=False, return_indices=True)
        return self.at_centres[tuple(nearest)]

    @cached_property
    def to_mesh(self) -> sparse.csr_array:
        """(E, side²): each triangle's mean of the pixels inside the body, by area."""
        (inside,) = np.nonzero(self.inside.ravel())
        rows, columns = np.divmod(inside, len(self.inside))
        corners = np.column_stack([columns, rows])[:, None, None] + _HALF_PIXELS
        shares = transfer_matrix(loose_triangles(corners.reshape(-1, 3, 2)), self.in_pixels).tocoo()
        places = shares.row, inside[shares.col // len(_HALF_PIXELS)]
        return sparse.csr_array((shares.data, places), shape=(shares.shape[0], self.inside.size))


@lru_cache(maxsize=8)
def pixel_grid(mesh: Mesh, side: int) -> PixelGrid:
    require_whole(side=side)
    if not 2 <= side <= _LONGEST_SIDE:
        raise InputError(f"side must be from 2 to {_LONGEST_SIDE} pixels, not {side}")
    low = mesh.nodes.min(axis=0)
    high = mesh.nodes.max(axis=0)
    nodes = (mesh.nodes - (low + high) / 2) * [1, -1] * side / (high - low).max() + (side - 1) / 2
    in_pixels = Mesh(nodes, mesh.triangles)
    grid = PixelGrid(in_pixels, _triangle_at_centres(in_pixels, side))
    if not grid.inside.any():
        raise InputError(f"the body is too thin to cover any of {side} × {side} pixels")
    return grid


def _triangle_at_centres(in_pixels: Mesh, side: int) -> np.ndarray:
    """(side, side), with −1 outside. Each triangle is tried at the pixels of its bounding box."""
    first = np.ceil(in_pixels.corners.min(axis=1) - _ON_EDGE).astype(int)
    spans = np.floor(in_pixels.corners.max(axis=1) + _ON_EDGE).astype(int) + 1 - first
    counts = spans.prod(axis=1)
    owners = np.repeat(np.arange(len(counts)), counts)
    places = np.arange(len(owners)) - (np.cumsum(counts) - counts)[owners]
    rows, columns = np.divmod(places, spans[owners, 0])
    points = first[owners] + np.column_stack([columns, rows])
    offsets = points - in_pixels.centroids[owners]
    barycentric = 1 / 3 + np.einsum("pcd,pd->pc", in_pixels.gradients[owners], offsets)
    hits = (barycentric >= -_ON_EDGE).all(axis=1)
    triangle = np.full((side, side), -1)
    triangle[points[hits, 1], points[hits, 0]] = owners[hits]
    return triangle


def to_pixels(images: ArrayLike, mesh: Mesh, side: int = 64, outside: float | None = 0.0) -> np.ndarray:
    """(..., E) -> (..., side, side): the value at each pixel's centre.

    Pixels beyond the body get `outside`, or with None the value of the nearest one within it.
    """
    values = real_array(images, "images")
    if values.shape[-1:] != (len(mesh.triangles),):
        raise InputError(f"images must have shape (..., {len(mesh.triangles)}), not {values.shape}")
    grid = pixel_grid(mesh, side)
    if outside is None:
        return values[..., grid.triangle]
    pixels = values[..., grid.at_centres]
    pixels[..., ~grid.inside] = outside
    return pixels


def from_pixels(pixels: ArrayLike, mesh: Mesh) -> np.ndarray:
    """(..., side, side) -> (..., E): the mean over each triangle. Pixels beyond the body are not read."""
    values = real_array(pixels, "pixels")
    if values.ndim < 2 or values.shape[-1] != values.shape[-2]:
        raise InputError(f"pixels must have shape (..., side, side), not {values.shape}")
    side = values.shape[-1]
    images = values.reshape(-1, side * side) @ pixel_grid(mesh, side).to_mesh.T
    return images.reshape(*values.shape[:-2], len(mesh.triangles))


def pixel_matrix(mesh: Mesh, side: int) -> sparse.csr_array:
    """(E, side²): `from_pixels` as a matrix, through which a network's loss can be taken on the mesh."""
    return pixel_grid(mesh, side).to_mesh.copy()
