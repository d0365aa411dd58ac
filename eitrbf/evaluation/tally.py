"""The scores of one test set at one noise level, summed over blocks of images."""

from collections import defaultdict

import numpy as np

from eitrbf.evaluation.merit import dice, greit_figures, relative_error, signed_quarter_set
from eitrbf.physics.mesh import Mesh


def error_sums(images: np.ndarray, truths: np.ndarray) -> dict[str, np.ndarray]:
    """Each entry is (sum, count), so that those of blocks add up."""
    errors = np.subtract(images, truths).ravel()
    absolute = np.abs(errors, out=errors).sum()
    squares = np.square(errors, out=errors)
    sums = {"mae": absolute, "mse": squares.sum(), "fourth": squares @ squares}
    return {name: np.array([total, errors.size]) for name, total in sums.items()}


def merit_sums(
    images: np.ndarray, truths: np.ndarray, backgrounds: np.ndarray, single: np.ndarray, mesh: Mesh
) -> dict[str, np.ndarray]:
    """`backgrounds` (n,) are the truths' own; `single` (n,) marks the truths with one inclusion."""
    changes, true_changes = images - backgrounds[:, None], truths - backgrounds[:, None]
    figures = {
        "dice": dice(signed_quarter_set(changes), signed_quarter_set(true_changes), mesh.areas),
        "relative_error": relative_error(images, truths, mesh.areas),
        **greit_figures(changes[single], true_changes[single], mesh),
    }
    return {
        name: np.array([np.nansum(values), np.isfinite(values).sum()]) for name, values in figures.items()
    }


def scores(blocks: list[dict[str, np.ndarray]], truth_variance: float) -> dict[str, float]:
    """Variances are over all elements of all images, and R² is pooled over elements."""
    totals: dict[str, np.ndarray] = defaultdict(lambda: np.zeros(2))
    for block in blocks:
        for name, sums in block.items():
            totals[name] += sums
    means = {name: float(total / count) for name, (total, count) in totals.items() if count}
    mse, mae = means.pop("mse"), means.pop("mae")
    mse_var, mae_var = max(0.0, means.pop("fourth") - mse * mse), max(0.0, mse - mae * mae)
    r2 = {"r2": 1 - mse / truth_variance} if truth_variance else {}
    spreads = {"mse_std": mse_var**0.5, "mse_var": mse_var, "mae_std": mae_var**0.5, "mae_var": mae_var}
    return {**r2, "mse": mse, "mae": mae, **spreads, **means}
