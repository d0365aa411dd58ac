"""A simulated data set: its splits, cached and mapped from disk."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from numbers import Real

import numpy as np

from eitrbf.data.cache import Cache
from eitrbf.data.geometry import Geometry
from eitrbf.data.noise import Instrument
from eitrbf.data.settings import SimulatedData
from eitrbf.data.simulation import simulate_split
from eitrbf.errors import InputError
from eitrbf.seeds import generator
from eitrbf.threads import row_blocks
from eitrbf.validation import suggestion


@dataclass(frozen=True)
class Split:
    phantoms: np.ndarray  # (n, inclusions, 7), see `phantoms.py`
    voltages: np.ndarray  # (n, M), exact and in volts
    images: np.ndarray  # (n, E) on the image mesh, normalised if the data set is


@dataclass(frozen=True)
class Dataset:
    settings: SimulatedData
    seed: int
    geometry: Geometry
    instrument: Instrument
    splits: dict[str, Split]

    def noisy_blocks(
        self, split: str, levels: Sequence[float], count: int | None = None, block: int = 2000
    ) -> Iterator[tuple[slice, float, np.ndarray]]:
        """Rows, a level, and those rows' frames, for the first `count` phantoms of a split.

        Every method meets the same noise, and the levels scale one draw. It is not the training noise.
        """
        if split not in self.splits:
            raise InputError(f"there is no split {split}. {suggestion(split, self.splits)}")
        voltages = self.splits[split].voltages[:count]
        rng = generator(self.seed, "test noise", split)
        for rows in row_blocks(len(voltages), block):
            noise = self.instrument.unit_noise(voltages[rows], rng) if any(levels) else 0
            for level in levels:
                yield rows, level, self.instrument.scaled(voltages[rows] + level * noise)

    def frames(self, split: str, noise: float = 0.0) -> np.ndarray:
        """(n, M): the frames on which methods are scored at that test noise."""
        return np.vstack([frames for _, _, frames in self.noisy_blocks(split, [_checked(noise)])])

    def training_frames(self, noise: float = 0.0) -> np.ndarray:
        """(n, M): the frames on which methods are fitted at that training noise."""
        voltages, rng = self.splits["train"].voltages, generator(self.seed, "training noise")
        frames = np.empty_like(voltages)
        for rows in row_blocks(len(frames), 2000):
            frames[rows] = self.instrument.measure(voltages[rows], _checked(noise), rng)
        return frames


def _checked(noise: float) -> float:
    if not (isinstance(noise, Real) and 0 <= float(noise) < 1):
        raise InputError(f"noise={noise!r} must be a share from 0 to below 1: 4% is 0.04")
    return noise


def split_key(settings: SimulatedData, split: str, seed: int, normalize: bool) -> object:
    """All that shapes a split, and nothing else: other splits may change around it."""
    others = {"name", "train", "test", "triple", "shifted", "shifted_size"}
    return [settings.model_dump(exclude=others), split, settings.sizes[split], seed, normalize]


def load_dataset(settings: SimulatedData, seed: int, instrument: Instrument, cache: Cache) -> Dataset:
    geometry = Geometry(settings, cache)
    splits = {}
    for split in settings.sizes:
        build = partial(simulate_split, settings, geometry, split, seed, instrument.normalize)
        splits[split] = Split(
            **cache.arrays("split", split_key(settings, split, seed, instrument.normalize), build)
        )
    return Dataset(settings, seed, geometry, instrument, splits)
