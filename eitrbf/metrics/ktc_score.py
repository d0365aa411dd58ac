"""The official score of the Kuopio Tomography Challenge 2023."""

from functools import cache

import numpy as np

from eitrbf.errors import InputError

_SIGMA = 80 / 256  # Of the Gaussian window, as a share of the image's side.
_CUT = 2 * _SIGMA
_C1 = 1e-4
_C2 = 9e-4
_FAINTEST = 0.1  # No pixel below this is an object, however faint the image.


def ktc_score(truth: np.ndarray, classes: np.ndarray) -> float:
    """The mean over classes 1 and 2 of the SSIM between the masks of two square images. 1 is perfect."""
    if truth.shape != classes.shape or truth.shape != (len(truth),) * 2:
        raise InputError(f"cannot score a segmentation {classes.shape} against a truth {truth.shape}")
    return float(np.mean([mask_similarity(truth == label, classes == label) for label in (1, 2)]))


def segmentation(pixels: np.ndarray) -> np.ndarray:
    """The classes of an image with plastic at −1 and metal at 1: those that reach half of its peak."""
    bar = np.clip(np.abs(pixels).max() / 2, _FAINTEST, 0.5)
    return np.select([pixels < -bar, pixels > bar], [1, 2]).astype(np.uint8)


def signed(classes: np.ndarray) -> np.ndarray:
    """The image of a segmentation."""
    return np.array([0.0, -1.0, 1.0])[classes]


def mask_similarity(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """The mean SSIM of 0/1 masks (..., side, side), which broadcast. The window scales with the side."""
    window = _window(first.shape[-1])
    a, b, both = (window @ mask.astype(float) @ window.T for mask in (first, second, first & second))
    # A mask is its own square, so its local variance is a − a².
    brightness = (2 * a * b + _C1) / (a**2 + b**2 + _C1)
    structure = (2 * (both - a * b) + _C2) / (a - a**2 + b - b**2 + _C2)
    return (brightness * structure).mean(axis=(-2, -1))


@cache
def _window(side: int) -> np.ndarray:
    """(side, side): row i takes the local mean about pixel i along one axis."""
    offsets = np.subtract.outer(np.arange(side), np.arange(side)) / side
    weights = np.exp(-0.5 * (offsets / _SIGMA) ** 2) * (np.abs(offsets) <= _CUT)
    return weights / weights.sum(axis=1, keepdims=True)
