"""What every instrument does: it adds errors and noise to voltages, and scales them."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Literal, NamedTuple

import numpy as np
from scipy import linalg

from eitrbf.physics.protocol import Protocol
from eitrbf.physics.reciprocity import Reciprocity, by_pattern

_MOST_SPARE = 500  # So many disagreements give the noise level within 3%.
_REMEMBERED_GAPS = 16
_LEAST_UNIT = 0.015  # Of the large voltages. It matters in a narrow body, where even the median is near zero.


def unit_rows(rows: np.ndarray) -> np.ndarray:
    """Each row scaled to unit L2 norm."""
    return rows / np.sqrt(np.einsum("...i,...i->...", rows, rows))[..., None]


def channel_units(reference: np.ndarray) -> np.ndarray:
    """(..., M): each channel's own size, but not so small that a value near zero magnifies its noise."""
    median, large = np.quantile(np.abs(reference), [0.5, 0.95], axis=-1, keepdims=True)
    return np.hypot(reference, np.maximum(0.5 * median, _LEAST_UNIT * large))


@dataclass(frozen=True, eq=False)
class Scaling:
    """Frames are (voltages − reference) / units. With no reference they are the voltages, perhaps of unit norm."""

    unit_norm: bool = False
    reference: np.ndarray | None = None  # (M,)
    units: np.ndarray | float = 1.0

    def __call__(self, voltages: np.ndarray) -> np.ndarray:
        if self.reference is not None:
            return (voltages - self.reference) / self.units
        return unit_rows(voltages) if self.unit_norm else voltages.copy()

    def slope(self, voltages: np.ndarray, jacobian: np.ndarray) -> np.ndarray:
        """The derivative (M, E) of the frame, from that of the voltages (M,)."""
        if not self.unit_norm:
            return jacobian / np.reshape(self.units, (-1, 1))
        frame = unit_rows(voltages)
        return (jacobian - np.outer(frame, frame @ jacobian)) / np.linalg.norm(voltages)


class Whitening(NamedTuple):
    """Two sets of directions in a frame. Along each, noise of level p has the standard deviation p."""

    signal: np.ndarray  # (M, R): all that a body can change
    spare: np.ndarray  # (M, S): what only noise can change


class Observation(NamedTuple):
    """What a frame says of the body: values = design @ the body's exact signal + standard normal noise."""

    values: np.ndarray  # (m,)
    design: np.ndarray  # (m, S)


@dataclass(frozen=True, eq=False)
class Instrument:
    """Noise is independent and Gaussian. At level p its standard deviation is p times the frame's RMS
    voltage ("rms"), each channel's own voltage ("relative") or its voltage in the empty body ("reference").
    """

    noise_kind: Literal["rms", "relative", "reference"] = "rms"
    scaling: Scaling = Scaling()
    least_noise: float = 0.015  # A frame without noise is trusted no further, since models are never exact.
    usual_noise: tuple[float, ...] = ()  # The levels that real instruments of this kind have.
    model_error: float = 0.0  # The share of each change from the reference that is wrong, noise apart.

    def measure(
        self, voltages: np.ndarray, level: float | np.ndarray, rng: np.random.Generator
    ) -> np.ndarray:
        """Voltages (n, M) -> frames (n, M), at one noise level or at one for each row."""
        return next(self.at_levels(voltages, [level], rng))

    def at_levels(
        self, voltages: np.ndarray, levels: Sequence[float | np.ndarray], rng: np.random.Generator
    ) -> Iterator[np.ndarray]:
        """The frames at each level. All levels scale one draw of noise."""
        voltages = self.with_own_errors(voltages, rng)
        if not any(map(np.any, levels)):
            yield from (self.scaling(voltages) for _ in levels)
            return
        noise = rng.standard_normal(voltages.shape) * self.deviation(voltages)
        for level in levels:
            yield self.scaling(voltages + np.reshape(level, (-1, 1)) * noise)

    def with_own_errors(self, voltages: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        if self.scaling.reference is None:
            return voltages
        changes = voltages - self.scaling.reference
        return voltages + self.model_error * changes * rng.standard_normal(voltages.shape)

    def deviation(self, voltages: np.ndarray) -> np.ndarray:
        """The standard deviation at level 1, in volts. It broadcasts against `voltages`."""
        if self.noise_kind == "reference" and self.scaling.reference is not None:
            return channel_units(self.scaling.reference)
        if self.noise_kind == "relative":
            return np.abs(voltages)
        return np.sqrt(np.mean(voltages**2, axis=-1, keepdims=True))

    def floored_deviation(self, voltages: np.ndarray) -> np.ndarray:
        """The same for each of the voltages (M,), to weigh them by. One that reads zero is not exact for that."""
        return np.maximum(self.deviation(voltages), np.full(len(voltages), 1e-3 * voltages.std()))

    def whitening(self, typical: np.ndarray, protocol: Protocol | None) -> Whitening:
        """For voltages near `typical` (M,). Without a protocol, no value is known to repeat another."""
        volts = self.floored_deviation(typical)
        noise = volts[:, None] / np.reshape(self.scaling.units, (-1, 1))
        if self.scaling.unit_norm:
            noise /= np.linalg.norm(typical)
        basis = np.eye(len(typical)) if protocol is None else Reciprocity(protocol, volts).basis
        return Whitening(basis / noise, linalg.null_space(basis.T)[:, :_MOST_SPARE] / noise)


class Filler:
    """Gives missing values their mean, given the known ones, for frames of this `covariance` (M, M) about zero.

    A linear method then does as well on the filled frame as it could by leaving the gaps out.
    """

    def __init__(self, covariance: np.ndarray) -> None:
        self._covariance = covariance
        self._matrix = lru_cache(_REMEMBERED_GAPS)(self._solve)

    def fill(self, frames: np.ndarray, missing: np.ndarray, noise: np.ndarray | None = None) -> np.ndarray:
        """In place. `noise` (n,) is each frame's, where the covariance does not include it."""
        for rows, gaps in by_pattern(missing):
            if gaps.any():
                matrix = self._matrix(gaps.tobytes(), 0.0 if noise is None else np.median(noise[rows]))
                frames[np.ix_(rows, gaps)] = frames[np.ix_(rows, ~gaps)] @ matrix
        return frames

    def _solve(self, pattern: bytes, noise: float) -> np.ndarray:
        gaps = np.frombuffer(pattern, bool)
        known = self._covariance[~gaps]
        return linalg.solve(known[:, ~gaps] + noise**2 * np.eye(len(known)), known[:, gaps], assume_a="pos")
