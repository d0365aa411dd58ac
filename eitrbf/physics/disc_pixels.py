"""Between pixels over the unit disc and its mesh, keeping the places of edges, which KTC2023 scores.

`pixels.py` has the plain conversions, for any mesh.
"""

import numpy as np
from scipy import interpolate, ndimage

from eitrbf.physics.mesh import Mesh


def pixel_centres(side: int) -> np.ndarray:
    """(side, side), as complex numbers."""
    steps = (2 * np.arange(side) + 1) / side - 1
    return steps - 1j * steps[:, None]


def smooth_pixels(images: np.ndarray, mesh: Mesh, side: int) -> np.ndarray:
    """(n, E) -> (n, side, side): smooth between the triangles' centroids, and 0 beyond them."""
    centres = pixel_centres(side)
    smooth = interpolate.CloughTocher2DInterpolator(mesh.centroids, images.T, fill_value=0)
    return smooth(centres.real, centres.imag).transpose(2, 0, 1)


def blurred_onto_mesh(pixels: np.ndarray, mesh: Mesh) -> np.ndarray:
    """(n, side, side) -> (n, E). Edges are blurred over about one triangle, which keeps their places to a
    fraction of one: `smooth_pixels` finds them again at half height.
    """
    side = pixels.shape[-1]
    blur = np.sqrt(mesh.areas.mean()) * side / 2
    columns, rows = (1 + mesh.centroids * [1, -1]).T * side / 2 - 0.5
    blurred = ndimage.gaussian_filter(pixels.astype(float), 0.6 * blur, axes=(1, 2))
    return np.array([ndimage.map_coordinates(image, [rows, columns], order=1) for image in blurred])
