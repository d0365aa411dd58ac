"""What a recording of a chest shows: its breaths, the tidal image, and where the air goes."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from eitrbf.arrays import evenly
from eitrbf.datasets.realistic import whole_frames
from eitrbf.experiment.imaging_models import model_images
from eitrbf.metrics.breaths import Breaths, find_breaths
from eitrbf.metrics.verdict import Quality
from eitrbf.readers.change import Change, compare, mean_frame
from eitrbf.readers.frames import Frames
from eitrbf.saved.model import SavedModel

_TRAINED_SIZES = (0.025, 0.07)  # The RMS change of most simulated breaths.
_NOISE_SAMPLES = 32
_LEAST_BREATH = 0.001  # As the mean relative change. Less is no breathing, however quiet the instrument is.
# Frames are a chest's if two of three hold: the reference is this uneven, it is this steep, there are so many breaths.
_UNEVEN = 0.06
_STEEP = 0.6
_BREATHS = 3


@dataclass(frozen=True, eq=False)
class Breathing:
    breaths: Breaths
    tidal: (
        np.ndarray
    )  # (E,): the share by which the mean breath lowers the conductivity. NaN if there is none.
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


def breaths_in(change: Change) -> Breaths:
    """Air raises the voltages, so this needs no image."""
    curve = change.values @ np.sign(change.usual.expected) / len(change.protocol)
    noise = float(np.median(change.noise[change.usable])) * np.sqrt(2 / len(change.protocol))
    return find_breaths(np.where(change.usable, curve, np.nan), noise, _LEAST_BREATH)


def mean_of(frames: Frames, rows: np.ndarray) -> Frames:
    return mean_frame(replace(frames, voltages=frames.voltages[rows]))


def mean_breath(frames: Frames, breaths: Breaths) -> Change:
    return compare(mean_of(frames, breaths.ends), mean_of(frames, breaths.starts))


def breath_contrasts(model: SavedModel, change: Change, mean: np.ndarray | None) -> np.ndarray:
    """(n, E), for changes of any size and sign, although a method has learnt only whole breaths in.

    Each is imaged on top of the recording's `mean` breath (M,), whose own image is then taken off. That image is made
    with the noise of some of the frames, since a method draws less where it reads more noise.
    """
    changes = whole_frames(change)
    if mean is None:
        return _scaled_contrasts(model, changes, ~change.alive)
    (usable,) = np.nonzero(change.usable)
    sample = changes[usable[evenly(len(usable), _NOISE_SAMPLES)]] if usable.size else changes[:1]
    noise = change.usual.reciprocity.fit(sample, np.ones(sample.shape, bool)).residual
    alone = _scaled_contrasts(model, mean + noise, np.zeros(sample.shape, bool)).mean(axis=0)
    return _scaled_contrasts(model, mean + changes, ~change.alive) - alone


def _scaled_contrasts(model: SavedModel, changes: np.ndarray, missing: np.ndarray) -> np.ndarray:
    """Each change is imaged as a breath in of a usual depth, and scaled back."""
    sizes = np.sqrt(np.mean(changes**2, axis=1, keepdims=True)).clip(1e-12)
    scales = np.copysign(sizes / sizes.clip(*_TRAINED_SIZES), changes @ np.sign(model.reference)[:, None])
    return scales * model_images(model, changes / scales, missing)[1]


def looks_like_a_chest(change: Change) -> bool:
    """For frames that were compared with a flat body."""
    reference = change.reference
    is_uneven = reference.unevenness > _UNEVEN
    is_steep = reference.steepness > _STEEP
    if is_uneven == is_steep:
        return is_uneven
    return len(breaths_in(change).ends) >= _BREATHS
