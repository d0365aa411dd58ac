"""The objects that an image shows: its connected regions of one sign."""

from typing import NamedTuple

import numpy as np

from eitrbf.physics.mesh import Mesh
from eitrbf.threads import for_blocks, kernel

MOST_REGIONS = 8
_SPECK = 0.002  # A region with less than this share of the body's area is none.
_SUMS = 7  # Over a region: area, area × value, and area × x, y, x², xy and y².


class Regions(NamedTuple):
    """Each array begins with the axes (n, MOST_REGIONS). The largest comes first, and absent ones have no area."""

    areas: np.ndarray
    values: np.ndarray  # The image's mean in it.
    centres: np.ndarray  # As x + iy.
    # The logarithm of the ratio of its long to its short axis, times e^(2i × the long one's angle).
    elongations: np.ndarray

    @property
    def counts(self) -> np.ndarray:
        return np.count_nonzero(self.areas, axis=1)


def find_regions(images: np.ndarray, mesh: Mesh, level: float) -> Regions:
    """Those where the `images` (n, E) reach that share of their largest magnitude."""
    images = np.require(images, np.float32, ["C", "W"])
    x, y = mesh.centroids.T
    moments = mesh.areas[:, None] * np.column_stack([x, y, x * x, x * y, y * y])
    sums = np.zeros((len(images), MOST_REGIONS, _SUMS))

    def find(rows: slice) -> None:
        _sum_regions(images[rows], level, mesh.neighbours, mesh.areas, moments, sums[rows])

    for_blocks(find, len(images), 256)
    areas = np.where(sums[..., 0] > _SPECK * mesh.areas.sum(), sums[..., 0], 0)
    value, x, y, xx, xy, yy = np.moveaxis(sums[..., 1:] / np.where(areas, areas, np.inf)[..., None], 2, 0)
    spread = xx + yy - x * x - y * y + mesh.areas.mean() / 6  # A triangle has some of its own.
    skew = (xx - x * x - yy + y * y + 2j * (xy - x * y)) / spread
    return Regions(areas, value, x + 1j * y, np.arctanh(np.abs(skew)) * np.exp(1j * np.angle(skew)))


@kernel
def _sum_regions(
    images: np.ndarray,
    level: float,
    neighbours: np.ndarray,
    areas: np.ndarray,
    moments: np.ndarray,
    sums: np.ndarray,
) -> None:
    """By union and find: each triangle points to one of its region that has a lower number, or to itself."""
    parents = np.empty(len(areas), np.int64)
    own = np.empty((len(areas), _SUMS))
    for n in range(len(images)):
        image = images[n]
        bar = level * np.abs(image).max()
        for triangle in range(len(areas)):
            parents[triangle] = triangle
        for pair in range(len(neighbours)):
            one = neighbours[pair, 0]
            other = neighbours[pair, 1]
            if min(image[one], image[other]) > bar or max(image[one], image[other]) < -bar:
                while parents[one] != one:
                    one = parents[one]
                while parents[other] != other:
                    other = parents[other]
                parents[max(one, other)] = min(one, other)
        for triangle in range(len(areas)):
            if abs(image[triangle]) > bar:
                root = parents[triangle] = parents[parents[triangle]]
                if root == triangle:
                    own[root] = 0
                own[root, 0] += areas[triangle]
                own[root, 1] += areas[triangle] * image[triangle]
                for moment in range(_SUMS - 2):
                    own[root, 2 + moment] += moments[triangle, moment]
        for root in range(len(areas)):
            if abs(image[root]) > bar and parents[root] == root:
                _insert_by_area(sums[n], own[root])


@kernel
def _insert_by_area(ranked: np.ndarray, new: np.ndarray) -> None:
    for place in range(len(ranked)):
        if new[0] > ranked[place, 0]:
            for column in range(_SUMS):
                ranked[place, column], new[column] = new[column], ranked[place, column]
