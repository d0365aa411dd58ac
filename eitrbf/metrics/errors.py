"""How far images are from their truths, element by element. As in the paper, no element weighs more."""

import numpy as np

from eitrbf.threads import fast_kernel

ERRORS = ("mae", "mse", "fourth")
_HIGHEST_PSNR = 100.0  # In decibels. An exact image would have no finite one.


def errors(images: np.ndarray, truths: np.ndarray) -> dict[str, np.ndarray]:
    """For each of the images (n, E): "mae", "mse", and "fourth", the mean fourth power of the error."""
    return dict(zip(ERRORS, _mean_powers(images, truths), strict=True))


def agreement(images: np.ndarray, truths: np.ndarray, mse: np.ndarray) -> dict[str, np.ndarray]:
    """With R = max − min of a truth. Each is NaN where that is zero.

    psnr: 10 log₁₀(R² / MSE).
    correlation: Pearson's, and 0 for a uniform image.
    dynamic_range: max − min of the image, over R.
    """
    ranges = np.ptp(truths, axis=1)
    ranges[ranges == 0] = np.nan
    dynamic_range = np.ptp(images, axis=1) / ranges
    images = images - images.mean(axis=1, keepdims=True)
    truths = truths - truths.mean(axis=1, keepdims=True)
    with np.errstate(divide="ignore", invalid="ignore"):
        psnr = np.minimum(10 * np.log10(ranges**2 / mse), _HIGHEST_PSNR)
        pearson = np.vecdot(images, truths) / np.sqrt(np.vecdot(images, images) * np.vecdot(truths, truths))
    correlation = np.where(dynamic_range > 0, pearson, dynamic_range)
    return {"psnr": psnr, "correlation": correlation, "dynamic_range": dynamic_range}


@fast_kernel
def _mean_powers(images: np.ndarray, truths: np.ndarray) -> np.ndarray:
    """(3, n): the means of |e|, e² and e⁴ over each row of e = images − truths, in one pass."""
    count, elements = truths.shape
    means = np.empty((3, count))
    for row in range(count):
        absolute = squares = fourths = 0.0
        for element in range(elements):
            error = images[row, element] - truths[row, element]
            square = error * error
            absolute += abs(error)
            squares += square
            fourths += square * square
        means[0, row] = absolute / elements
        means[1, row] = squares / elements
        means[2, row] = fourths / elements
    return means
