"""What a model may know beside its training frames and images: nothing of any test set."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from eitrbf.data.cache import Cache
from eitrbf.data.geometry import Geometry
from eitrbf.data.noise import Instrument


@dataclass(frozen=True, kw_only=True)
class Conditions:
    """How inputs are measured, for models that make noisy copies of their own."""

    exact: np.ndarray  # (n, M): the training inputs before noise and normalising
    instrument: Instrument = field(default_factory=Instrument)
    test_noise: Sequence[float] = (0.0,)
    cache: Cache = field(default_factory=Cache)

    def noisy(self, rows: slice | np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """Those training inputs, each at one of the test noise levels in turn."""
        exact = self.exact[rows]
        return self.instrument.measure(exact, np.resize(self.test_noise, len(exact)), rng)


@dataclass(frozen=True, kw_only=True)
class Task(Conditions):
    """A model whose `fit` has a parameter named `task` is given one."""

    geometry: Geometry
    phantoms: np.ndarray  # (n, inclusions, 7): the shapes behind the training images

    @property
    def channel_noise(self) -> np.ndarray:
        """(M,): each channel's standard deviation at noise level 1, for a body with no inclusion."""
        reference = self.instrument.scaled(self.geometry.reference)
        # A channel that reads zero in the empty body does not stay exact once there is an inclusion.
        return np.maximum(
            self.instrument.deviation(reference), np.full(len(reference), 1e-3 * reference.std())
        )
