"""Carries a classical method's image into the space in which methods are scored."""

from dataclasses import dataclass

import numpy as np

from eitrbf.data.noise import unit_rows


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


def calibrate(changes: np.ndarray, images: np.ndarray, normalize: bool) -> tuple[float, Calibration]:
    """The lowest MSE against `images` (n, E), and the calibration that gives it."""
    spread = changes.std() or 1.0
    contrasts = [float(contrast / spread) for contrast in 2.0 ** np.arange(-1, 5)] if normalize else [None]
    targets = images - images.mean()
    fits = []
    for contrast in contrasts:
        shaped = Calibration(1.0, 0.0, contrast)(changes)
        mean = shaped.mean()
        shaped -= mean
        covariance = np.vdot(shaped, targets)
        gain = covariance / (np.vdot(shaped, shaped) or 1.0)
        error = (np.vdot(targets, targets) - gain * covariance) / targets.size
        fits.append((float(error), Calibration(float(gain), float(images.mean() - gain * mean), contrast)))
    return min(fits, key=lambda fit: fit[0])
