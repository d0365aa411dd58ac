"""The breaths in a curve that rises as the lungs fill."""

from typing import NamedTuple

import numpy as np

_SWING = 0.3  # A breath rises and falls by this share of the usual one. Heartbeats stay below.
_ABOVE_NOISE = 7  # In standard deviations of the curve's noise.
_REGULAR = (0.5, 1.5)  # A time between two breaths beyond these shares of the median is a pause or a stumble.
_DEEPEST = 4  # A swing of more than so many median ones is a movement, and no breath.
_BULK = (0.05, 0.95)  # The quantiles of a curve between which no spike lies.
_LADDER = 0.7 ** np.arange(20)  # The swings that are tried, as shares of the curve's range.


class Breaths(NamedTuple):
    """The frame at the start and at the end of each breath in."""

    starts: np.ndarray
    ends: np.ndarray

    @property
    def period(self) -> float:
        """In frames. NaN with fewer than two breaths."""
        gaps = np.diff(self.ends)
        if not gaps.size:
            return np.nan
        middle = np.sort(gaps)[len(gaps) // 2]
        return float(gaps[(gaps >= _REGULAR[0] * middle) & (gaps <= _REGULAR[1] * middle)].mean())


def find_breaths(curve: np.ndarray, noise: float, least: float) -> Breaths:
    """`curve` (n,) is NaN where a frame is lost, and `noise` is the standard deviation of each value.
    No breath is less deep than `least`.
    """
    (known,) = np.nonzero(np.isfinite(curve))
    values = curve[known]
    least = max(least, _ABOVE_NOISE * noise)
    starts, ends = _rises(values, max(_SWING * _usual_depth(values, least), least))
    depths = values[ends] - values[starts]
    is_breath = depths <= _DEEPEST * np.median(depths) if depths.size else np.zeros(0, bool)
    return Breaths(known[starts[is_breath]], known[ends[is_breath]])


def _usual_depth(values: np.ndarray, least: float) -> float:
    """That of the swings which hold most of the curve's power: count × depth².

    So neither a few large steps, as when the subject is turned, nor many small heartbeats pass for breaths.
    """
    low, high = np.quantile(values, _BULK)
    # One cough must not outweigh them all.
    values = values.clip(low - (high - low) / 2, high + (high - low) / 2)
    usual = 0.0
    most = 0.0
    for swing in np.ptp(values) * _LADDER:
        starts, ends = _rises(values, max(swing, least))
        depth = np.sort(values[ends] - values[starts])[(len(ends) - 1) // 2] if len(ends) else 0.0
        if len(ends) * depth**2 > most:
            most = len(ends) * depth**2
            usual = depth
    return usual


def _rises(values: np.ndarray, swing: float) -> Breaths:
    """Each rise by more than `swing` from a low to a high, after which the values fall by as much."""
    starts = []
    ends = []
    low = high = 0
    numbers = values.tolist()
    for place, value in enumerate(numbers):
        has_risen = numbers[high] - numbers[low] > swing
        if has_risen and numbers[high] - value > swing:
            starts.append(low)
            ends.append(high)
            low = high = place
        elif value < numbers[low]:
            low = high = place
        elif value > numbers[high]:
            high = place
    # The first frame is no low if the recording begins within a breath.
    first = 1 if len(starts) > 1 and starts[0] == 0 else 0
    return Breaths(np.array(starts[first:], int), np.array(ends[first:], int))
