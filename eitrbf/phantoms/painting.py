"""Phantoms as conductivities on a mesh, mixed by the exact area that each inclusion covers."""

import numpy as np

from eitrbf.phantoms.inclusions import ANGLE, CONDUCTIVITY, SIDES, SMOOTH, A, B, X, Y
from eitrbf.physics.mesh import Mesh
from eitrbf.physics.overlap import area_in_polygon, area_in_unit_disc
from eitrbf.threads import for_blocks, kernel


def paint(phantoms: np.ndarray, mesh: Mesh) -> np.ndarray:
    """(n, inclusions, 7) -> (n, E): the mean conductivity over each triangle."""
    images = np.empty((len(phantoms), len(mesh.triangles)))
    circles = np.vstack([mesh.centroids.T, mesh.reaches]).copy()
    phantoms = np.require(phantoms, float, ["C", "W"])

    def paint_rows(rows: slice) -> None:
        _paint(phantoms[rows], mesh.corners, mesh.areas, circles, images[rows])

    for_blocks(paint_rows, len(phantoms), 128)
    return images


@kernel
def _paint(
    phantoms: np.ndarray, corners: np.ndarray, areas: np.ndarray, circles: np.ndarray, images: np.ndarray
) -> None:
    """`circles` is (3, E): the centre and radius of a circle round each triangle."""
    local = np.empty((3, 2))
    is_near = np.empty(len(areas), np.bool_)
    for n in range(len(phantoms)):
        for triangle in range(len(areas)):
            images[n, triangle] = 1.0
        for inclusion in phantoms[n]:
            x = inclusion[X]
            y = inclusion[Y]
            a = inclusion[A]
            b = inclusion[B]
            sides = int(inclusion[SIDES])
            if a == 0:
                continue
            cos, sin = np.cos(inclusion[ANGLE]), np.sin(inclusion[ANGLE])
            if sides == SMOOTH:
                for triangle in range(len(areas)):
                    dx, dy = circles[0, triangle] - x, circles[1, triangle] - y
                    squared = ((cos * dx + sin * dy) / a) ** 2 + ((cos * dy - sin * dx) / b) ** 2
                    images[n, triangle] += max(1 - squared, 0) ** 2 * (inclusion[CONDUCTIVITY] - 1)
                continue
            outer = max(a, b)
            inner = min(a, b) * (np.cos(np.pi / sides) if sides else 1.0)
            polygon = np.empty((sides, 2))
            scratch = np.empty((2, 2 * sides + 3, 2))
            for corner in range(sides):
                polygon[corner, 0] = np.cos(2 * np.pi * corner / sides)
                polygon[corner, 1] = np.sin(2 * np.pi * corner / sides)
            for triangle in range(len(areas)):  # A loop of its own vectorises.
                squared = (circles[0, triangle] - x) ** 2 + (circles[1, triangle] - y) ** 2
                is_near[triangle] = squared < (outer + circles[2, triangle]) ** 2
            for triangle in range(len(areas)):
                if not is_near[triangle]:
                    continue
                squared = (circles[0, triangle] - x) ** 2 + (circles[1, triangle] - y) ** 2
                share = 1.0
                if np.sqrt(squared) + circles[2, triangle] > inner:
                    for corner in range(3):  # Into the frame where the inclusion is a unit shape.
                        dx, dy = corners[triangle, corner, 0] - x, corners[triangle, corner, 1] - y
                        local[corner, 0], local[corner, 1] = (
                            (cos * dx + sin * dy) / a,
                            (cos * dy - sin * dx) / b,
                        )
                    covered = area_in_polygon(local, polygon, scratch) if sides else area_in_unit_disc(local)
                    share = min(covered * a * b / areas[triangle], 1.0)
                images[n, triangle] += share * (inclusion[CONDUCTIVITY] - 1)
