"""The figures by which an image of a real tank is judged, where there is no truth to compare it with."""

from typing import NamedTuple, Self

import numpy as np

from eitrbf.instruments.response import Response
from eitrbf.physics.regions import find_regions
from eitrbf.readers.change import Change

NO_CHANGE = 1e-4  # Less than the best instruments resolve.
_THRESHOLDS = (0.35, 0.2, 0.55)  # Of an image's peak. Clear objects are as many at each.


class Figures(NamedTuple):
    """Each is (n,)."""

    # ‖measured − a × simulated change‖ / ‖measured change‖ at the best a ≥ 0. The factor is free because
    # images understate the conductivity of metal.
    misfit: np.ndarray
    # The same for the smooth part of a change, less what noise accounts for. Drift of the electrodes spoils
    # the misfit of a faint object, but hardly this.
    smooth_misfit: np.ndarray
    significance: np.ndarray  # The smooth part of the change, in standard deviations of its errors.
    gain: np.ndarray  # The factor between frame and reference that the objects do not account for.
    objects: np.ndarray  # How many the image shows.
    is_clear: np.ndarray  # Whether that count holds at a lower and a higher threshold too.
    elongation: np.ndarray  # The greatest ratio of an object's length to its width.

    @classmethod
    def of(cls, change: Change, contrasts: np.ndarray, response: Response) -> Self:
        """Simulates the images (n, E), and compares them with what was measured."""
        predicted, factor = response.to_images(contrasts)
        measured = change.values.astype(float) * change.alive
        simulated = predicted * change.alive
        amplitudes = np.vecdot(measured, simulated) / (np.vecdot(simulated, simulated) + 1e-300)
        residuals = measured - amplitudes.clip(0)[:, None] * simulated
        misfit = np.linalg.norm(residuals, axis=1) / (np.linalg.norm(measured, axis=1) + 1e-300)

        usual = change.usual
        axes = usual.smooth
        strange = np.vecdot(residuals @ usual.strangeness, residuals) / np.trace(usual.strangeness)
        variance = np.maximum(change.noise**2, strange) + 1e-300
        smooth, left = (
            np.sum((each @ axes) ** 2, axis=1) - axes.shape[1] * variance for each in (measured, residuals)
        )

        regions, *others = (find_regions(contrasts, response.mesh, bar) for bar in _THRESHOLDS)
        is_changed = change.size >= NO_CHANGE
        return cls(
            misfit=np.where(is_changed, misfit, 0),
            smooth_misfit=np.sqrt(left.clip(0) / smooth.clip(1e-300)).clip(0, 1),
            significance=np.where(is_changed, np.sqrt(smooth.clip(0) / variance), 0),
            gain=change.factor / factor,
            objects=regions.counts,
            is_clear=np.all([other.counts == regions.counts for other in others], axis=0),
            elongation=np.exp(np.abs(regions.elongations).max(axis=1)),
        )
