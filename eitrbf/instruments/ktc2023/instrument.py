"""The challenge's instrument: its errors, and the values that it lacks at each level of difficulty."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import linalg

from eitrbf.instruments.instrument import Filler, Instrument, Whitening
from eitrbf.instruments.ktc2023.whitening import Whitener
from eitrbf.physics.protocol import Protocol

_CAUTION = 2.0  # Methods are told of errors this much larger than the model's, which is rough.


@dataclass(frozen=True, eq=False, kw_only=True)
class KtcInstrument(Instrument):
    whitener: Whitener
    gaps: np.ndarray  # (levels, M): the values that each level lacks

    def with_own_errors(self, voltages: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        return voltages + rng.standard_normal(voltages.shape, np.float32) @ self._error_patterns

    def measure(
        self, voltages: np.ndarray, level: float | np.ndarray, rng: np.random.Generator
    ) -> np.ndarray:
        """Each frame loses the values of a random level, which are filled in as those of a real frame are."""
        frames = super().measure(voltages, level, rng)
        return self.filler.fill(frames, rng.choice(self.gaps, len(frames)))

    def whitening(self, typical: np.ndarray, protocol: Protocol | None) -> Whitening:
        signal = self.whitener.projection * self.scaling.units * self.least_noise / _CAUTION
        return Whitening(signal, signal[:, :0])

    @cached_property
    def _error_patterns(self) -> np.ndarray:
        return linalg.cholesky(self.whitener.error_covariance).astype(np.float32)

    @cached_property
    def filler(self) -> Filler:
        return Filler(self.whitener.covariance)
