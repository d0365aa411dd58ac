"""The frames of a chest: which channels to trust, and where the breaths are."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from eitrbf.readers.breaths import Breaths, find_breaths
from eitrbf.readers.change import Change, compare, mean_frame
from eitrbf.readers.channels import on_dead_electrodes
from eitrbf.readers.frames import FRAMES_AT_A_TIME, Frames
from eitrbf.threads import row_blocks

_LEAST_BREATH = 0.001  # As the mean relative change. Less is no breathing, however quiet the instrument is.
# A channel is left out if it works in less than this share of the frames, or jumps so many times as far as others do.
_RELIABLE = 0.95
_RESTLESS = 12
_LEAST_SERIES = 10  # Frames, from which that can be told.
_MOST_UNRELIABLE = 0.7  # Beyond this share of the channels, each frame keeps what it has.
# A chest's change is gentle, and its voltages move one way: their mean is this share of their RMS.
_DEEPEST = 0.2
_TOGETHER = 0.25
# And two of three hold: the reference is this uneven, it is this steep, there are so many breaths.
_UNEVEN = 0.06
_STEEP = 0.6
_BREATHS = 3


@dataclass(frozen=True, eq=False)
class Recording:
    frames: Frames
    reference: Frames
    change: Change
    breaths: Breaths

    @classmethod
    def of(cls, frames: Frames, reference: Frames) -> Self:
        """The mean start of the breaths takes the place of a series' own mean.

        A channel that fails now and then is left out of all frames. Coming and going, it would pass for breathing.
        """
        frames = frames.like(reference)
        change = compare(frames, reference)
        alive = change.alive[change.usable]
        unreliable = (alive.mean(axis=0) < _RELIABLE) | _restless(change)
        unreliable |= on_dead_electrodes(change.protocol, ~unreliable[None])[0]
        if alive[:, unreliable].any() and unreliable.mean() < _MOST_UNRELIABLE:
            frames, reference = (
                replace(part, voltages=np.where(unreliable, np.nan, part.voltages))
                for part in (frames, reference)
            )
            change = compare(frames, reference)
        breaths = _breaths_in(change)
        if reference.is_own_mean and breaths.starts.size:
            note = f"the mean start of {len(breaths.starts)} breath(s)"
            reference = replace(_mean_of(frames, breaths.starts), notes=(note,))
            change = compare(frames, reference)
        return cls(frames, reference, change, breaths)

    def mean_breath(self) -> Change | None:
        """From its start to its end. One frame and a reference that was given are taken for those."""
        if self.breaths.ends.size:
            return compare(
                _mean_of(self.frames, self.breaths.ends), _mean_of(self.frames, self.breaths.starts)
            )
        return self.change if len(self.change) == 1 and not self.reference.is_own_mean else None


def _restless(change: Change) -> np.ndarray:
    """(M,): the channels that jump from frame to frame far more than others do, and not as air makes them."""
    rows = np.flatnonzero(change.usable)[:FRAMES_AT_A_TIME]
    if len(rows) < _LEAST_SERIES:
        return np.zeros(len(change.protocol), bool)
    steps = np.diff(change.values[rows].astype(float), axis=0)
    typical = np.median(steps * np.sign(change.usual.expected), axis=1, keepdims=True)
    jumps = np.median(
        np.abs(steps - typical * np.sum(typical * steps, axis=0) / (np.sum(typical**2) + 1e-300)), axis=0
    )
    return jumps > _RESTLESS * np.median(jumps) + _LEAST_BREATH


def _relative_changes(change: Change) -> np.ndarray:
    """(n, M): about V / V_ref − 1, with the overall factor put back, and 0 in dead channels."""
    usual = change.usual
    values = (
        change.values * np.sign(usual.expected)
        + (change.factor[:, None] - 1) * np.abs(usual.expected) / usual.units
    )
    return np.where(change.alive, values, 0)


def _breaths_in(change: Change) -> Breaths:
    """Air raises the voltages, so this needs no image."""
    blocks = row_blocks(len(change), FRAMES_AT_A_TIME)
    sums = np.concatenate([_relative_changes(change[rows]).sum(axis=1) for rows in blocks])
    curve = sums / np.where(change.usable, change.alive.sum(axis=1), np.nan)
    noise = float(np.median(change.noise[change.usable])) * np.sqrt(2 / len(change.protocol))
    return find_breaths(curve, noise, _LEAST_BREATH)


def _mean_of(frames: Frames, rows: np.ndarray) -> Frames:
    return mean_frame(replace(frames, voltages=frames.voltages[rows]))


def looks_like_a_chest(change: Change) -> bool:
    """For frames that were compared with a flat body."""
    sample = change[np.flatnonzero(change.usable)[:FRAMES_AT_A_TIME]]
    values = _relative_changes(sample)
    together = np.abs(values.mean(axis=1)).sum()
    if np.median(sample.size) > _DEEPEST or together <= _TOGETHER * np.sqrt(np.mean(values**2, axis=1)).sum():
        return False
    reference = change.reference
    is_uneven = reference.unevenness > _UNEVEN
    is_steep = reference.steepness > _STEEP
    if is_uneven == is_steep:
        return is_uneven
    return len(_breaths_in(change).ends) >= _BREATHS
