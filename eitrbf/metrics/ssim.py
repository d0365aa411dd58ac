"""The structural similarity of images on a mesh (Wang et al. 2004, doi:10.1109/TIP.2003.819861)."""

import numpy as np

from eitrbf.physics.mesh import Mesh
from eitrbf.physics.pixels import pixel_grid
from eitrbf.threads import fast_kernel

SIDE = 64
_SIGMA = 1.5  # Of the Gaussian window, in pixels.
_REACH = 5
_TAPS = 2 * _REACH + 1
_WINDOW = np.exp(-0.5 * (np.arange(-_REACH, _REACH + 1) / _SIGMA) ** 2).astype(np.float32)
_WINDOW /= _WINDOW.sum()
_PADDED = SIDE + 2 * _REACH
_SPAN = SIDE * _PADDED - 2 * _REACH  # From the first pixel to the last, along padded rows.
# For images of range 1.
_C1 = np.float32(0.01**2)
_C2 = np.float32(0.03**2)


def ssim(images: np.ndarray, truths: np.ndarray, mesh: Mesh) -> np.ndarray:
    """(n,) for images (n, E): the mean over the body, on SIDE² pixels, with each truth's own range.

    Pixels beyond the body repeat the nearest one within it, so that the wall is no edge to agree on.
    """
    grid = pixel_grid(mesh, SIDE)
    triangles = np.pad(grid.triangle, _REACH, "symmetric").ravel().astype(np.uint32)
    weights = np.pad(grid.inside / grid.inside.sum(), [(0, 0), (0, 2 * _REACH)]).ravel().astype(np.float32)
    lows = truths.min(axis=1, keepdims=True)
    ranges = np.ptp(truths, axis=1, keepdims=True)
    ranges[ranges == 0] = np.nan
    # From the truth's least value, so that single precision keeps the variances.
    scaled = (((each - lows) / ranges).astype(np.float32) for each in (images, truths))
    return _similarities(*scaled, (lows / ranges).astype(np.float32).ravel(), triangles, weights)


@fast_kernel
def _similarities(
    images: np.ndarray, truths: np.ndarray, offsets: np.ndarray, triangles: np.ndarray, weights: np.ndarray
) -> np.ndarray:
    found = np.empty(len(images))
    pixels = np.empty((4, len(triangles)), np.float32)
    means = np.empty((4, _SPAN), np.float32)
    scratch = np.empty(SIDE * _PADDED, np.float32)
    for row in range(len(images)):
        for pixel in range(len(triangles)):
            pixels[0, pixel] = images[row, triangles[pixel]]
            pixels[1, pixel] = truths[row, triangles[pixel]]
        for pixel in range(len(triangles)):
            pixels[2, pixel] = pixels[0, pixel] * pixels[0, pixel] + pixels[1, pixel] * pixels[1, pixel]
            pixels[3, pixel] = pixels[0, pixel] * pixels[1, pixel]
        for kind in range(4):
            _blur(pixels[kind], scratch, means[kind])
        total = np.float32(0)
        for pixel in range(_SPAN):
            x = means[0, pixel]
            y = means[1, pixel]
            covariance = means[3, pixel] - x * y
            structure = (covariance + covariance + _C2) / (means[2, pixel] - x * x - y * y + _C2)
            x += offsets[row]
            y += offsets[row]
            total += weights[pixel] * structure * (x * y + x * y + _C1) / (x * x + y * y + _C1)
        found[row] = total
    return found


@fast_kernel
def _blur(pixels: np.ndarray, scratch: np.ndarray, out: np.ndarray) -> None:
    """Down the columns and then along the rows. Both are one long loop over flat pixels, which vectorises."""
    for pixel in range(len(scratch)):
        total = np.float32(0)
        for tap in range(_TAPS):
            total += _WINDOW[tap] * pixels[pixel + tap * _PADDED]
        scratch[pixel] = total
    for pixel in range(len(out)):
        total = np.float32(0)
        for tap in range(_TAPS):
            total += _WINDOW[tap] * scratch[pixel + tap]
        out[pixel] = total
