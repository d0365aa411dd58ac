"""From exact voltages to the frames that a model sees."""

from dataclasses import dataclass

import numpy as np


def unit_rows(rows: np.ndarray) -> np.ndarray:
    """Each row scaled to unit L2 norm."""
    return rows / np.sqrt(np.einsum("...i,...i->...", rows, rows))[..., None]


@dataclass(frozen=True)
class Instrument:
    """Adds independent Gaussian noise, then normalises each frame if asked.

    At level p the standard deviation is p × the frame's RMS voltage (`noise_kind="rms"`), or
    p × each channel's own voltage (`"relative"`).
    """

    noise_kind: str = "rms"
    normalize: bool = False

    def unit_noise(self, voltages: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """(n, M): noise of level 1. Each row's draw depends only on the rows before it."""
        return rng.standard_normal(voltages.shape) * self.deviation(voltages)

    def deviation(self, voltages: np.ndarray) -> np.ndarray:
        """The standard deviation at level 1, (n, 1) or (n, M)."""
        if self.noise_kind == "relative":
            return np.abs(voltages)
        return np.sqrt(np.mean(voltages**2, axis=-1, keepdims=True))

    def measure(
        self, voltages: np.ndarray, level: float | np.ndarray, rng: np.random.Generator
    ) -> np.ndarray:
        """(n, M) -> (n, M), at one level or at one for each row."""
        if np.any(level):
            voltages = voltages + np.reshape(level, (-1, 1)) * self.unit_noise(voltages, rng)
        return self.scaled(voltages)

    def scaled(self, rows: np.ndarray) -> np.ndarray:
        """Frames or images, normalised if this instrument normalises."""
        return unit_rows(rows) if self.normalize else rows
