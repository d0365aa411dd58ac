"""Carries a classical method's image into the space in which methods are scored."""

from dataclasses import dataclass

import numpy as np

from eitrbf.instruments.instrument import unit_rows
from eitrbf.models.task import Task


@dataclass(frozen=True)
class Calibration:
    """image = offset + gain × change. Where images are normalised, `change` first becomes the
    conductivity 1 + contrast × change and is normalised like them.
    """

    gain: float
    offset: float
    contrast: float | None = None

    def __call__(self, changes: np.ndarray) -> np.ndarray:
        shaped = changes if self.contrast is None else unit_rows(1 + self.contrast * changes)
        return self.offset + self.gain * shaped


def calibrate(changes: np.ndarray, images: np.ndarray, task: Task) -> tuple[float, Calibration]:
    """The lowest MSE against `images` (n, E), and the calibration that gives it."""
    contrasts: list[float | None] = [None]
    if task.instrument.scaling.unit_norm:
        contrasts = (2.0 ** np.arange(-1, 5) / (changes.std() or 1.0)).tolist()
    has_offset = task.quantity == "conductivity"  # In any other quantity, no change is zero.
    image_mean = images.mean() if has_offset else 0.0
    targets = np.subtract(images, image_mean, dtype=float)
    fits = []
    for contrast in contrasts:
        shaped = Calibration(1.0, 0.0, contrast)(changes)
        mean = shaped.mean() if has_offset else 0.0
        shaped -= mean
        covariance = np.vdot(shaped, targets)
        gain = covariance / (np.vdot(shaped, shaped) or 1.0)
        error = (np.vdot(targets, targets) - gain * covariance) / targets.size
        fits.append((float(error), Calibration(float(gain), float(image_mean - gain * mean), contrast)))
    return min(fits, key=lambda fit: fit[0])


@dataclass(frozen=True, eq=False)
class LinearInverse:
    reference: np.ndarray  # (M,)
    matrix: np.ndarray  # (M, E)
    calibration: Calibration

    def predict(self, frames: np.ndarray) -> np.ndarray:
        return self.calibration((frames - self.reference) @ self.matrix)
