"""What a recording of a chest shows: its breaths, the tidal image, and where the air goes."""

from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from eitrbf.arrays import evenly
from eitrbf.datasets.chest import Chest
from eitrbf.datasets.realistic import whole_frames
from eitrbf.experiment.imaging import Images, image_series
from eitrbf.experiment.imaging_models import model_images
from eitrbf.instruments.response import Response
from eitrbf.metrics.lungs import shares
from eitrbf.metrics.verdict import Quality
from eitrbf.phantoms.contrast import CONDUCTIVITY_LIMITS
from eitrbf.readers.breaths import Breaths
from eitrbf.readers.change import Change
from eitrbf.readers.recording import Recording
from eitrbf.saved.model import SavedModel

_USUAL_SIZE = 0.04  # The RMS change of a simulated breath of middling depth.
_NOISE_SAMPLES = 32


@dataclass(frozen=True, eq=False)
class Breathing:
    breaths: Breaths
    # (E,): the share by which the mean breath lowers the conductivity. NaN if there is none.
    tidal: np.ndarray
    curve: np.ndarray  # (n,): each frame's mean fall of conductivity over the chest
    shares: dict[str, float]  # Of the tidal image: "left", "right", "front" and "back".
    per_minute: float  # NaN without a frame rate, or with fewer than two breaths.
    quality: Quality | None  # Of the tidal image.

    @property
    def rate_text(self) -> str:
        count = len(self.breaths.ends)
        if self.quality is None:
            return "No breath was found, so there is no tidal image"
        if not count:
            return "The frame and the reference are taken as the two ends of a breath"
        if count == 1:
            return "1 breath, which is too few for a rate"
        if np.isnan(self.per_minute):
            return f"{count} breaths, one in {self.breaths.period:.3g} frames"
        return f"{count} breaths, at {self.per_minute:.1f} a minute"

    def arrays(self) -> dict[str, Any]:
        return {
            "tidal": self.tidal,
            "global_curve": self.curve,
            "breath_starts": self.breaths.starts,
            "breath_ends": self.breaths.ends,
            "frames_per_breath": self.breaths.period,
            "breathing_rate": self.per_minute,
            **{f"{side}_share": share for side, share in self.shares.items()},
        }


def image_breaths(
    recording: Recording, model: SavedModel, chest: Chest, response: Response
) -> tuple[np.ndarray, Quality, Breathing]:
    """With the conductivities (n, E) of the frames, and their quality."""
    change = recording.change
    breaths = recording.breaths
    mean = recording.mean_breath()
    on_top_of = _whole(mean, chest)[0] if mean and breaths.ends.size else None
    images, _, figures = image_series(partial(_images, model, chest, on_top_of), change, response)

    tidal = np.full(len(model.mesh.triangles), np.nan)
    quality = None
    if mean:
        (image,), _, of_mean = image_series(partial(_images, model, chest, None), mean, response)
        judged = Quality(mean, of_mean, "lungs")
        if judged.words[0] != "unchanged":
            quality = judged
            tidal = image - 1 if image.mean() > 1 else 1 - image  # Two frames may come in either order.
            # Between breaths, all that changes is what the image leaves out. So a frame is as good as the breath.
            figures = figures._replace(smooth_misfit=of_mean.smooth_misfit.repeat(len(change)))
    curve = 1 - images @ (model.mesh.areas / model.mesh.areas.sum()).astype(np.float32)
    sides = {side: float(share) for side, share in shares(tidal, model.mesh).items()}
    per_minute = 60 * (recording.frames.rate or np.nan) / breaths.period
    return (
        images,
        Quality(change, figures, "lungs"),
        Breathing(breaths, tidal, curve, sides, per_minute, quality),
    )


def _images(model: SavedModel, chest: Chest, mean: np.ndarray | None, change: Change) -> Images:
    """For changes of any size and sign, though a method has learnt only whole breaths in.

    Each is imaged on top of the recording's `mean` breath (M,), whose own image is then taken off. That image is made
    with the noise of some of the frames, since a method draws less where it reads more noise.
    """
    changes = _whole(change, chest)
    if mean is None:
        contrasts = _scaled_contrasts(model, changes, ~change.alive)
    else:
        reciprocity = change.usual.reciprocity
        (usable,) = np.nonzero(change.usable)
        sample = changes[usable[evenly(len(usable), _NOISE_SAMPLES)]] if usable.size else changes[:1]
        everywhere = np.ones(sample.shape, bool)
        (clean,) = reciprocity.fit(mean[None], everywhere[:1]).fitted
        alone = _scaled_contrasts(model, clean + reciprocity.fit(sample, everywhere).residual, ~everywhere)
        contrasts = _scaled_contrasts(model, clean + changes, ~change.alive) - alone.mean(axis=0)
    return Images((1 + contrasts).clip(CONDUCTIVITY_LIMITS[0]), contrasts)


def _whole(change: Change, chest: Chest) -> np.ndarray:
    return whole_frames(change, None if change.alive[change.usable].all() else chest.filler)


def _scaled_contrasts(model: SavedModel, changes: np.ndarray, missing: np.ndarray) -> np.ndarray:
    """Each change is imaged as a breath in of a usual depth, and scaled back."""
    sizes = np.sqrt(np.mean(changes**2, axis=1, keepdims=True)).clip(1e-12)
    scales = np.copysign(sizes / _USUAL_SIZE, changes @ np.sign(model.reference)[:, None])
    return scales * model_images(model, changes / scales, missing).contrasts
