"""A data set: a set-up, an instrument, a split to train on, and splits to score, simulated or measured."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any, NamedTuple, Self

import numpy as np

from eitrbf.cache import Cache
from eitrbf.datasets.settings import Measuring
from eitrbf.errors import InputError
from eitrbf.instruments.instrument import Instrument
from eitrbf.metrics.tally import Scores
from eitrbf.phantoms.contrast import Quantity
from eitrbf.physics.geometry import Geometry
from eitrbf.physics.sensor import Sensor
from eitrbf.seeds import generator
from eitrbf.threads import row_blocks
from eitrbf.validation import suggestion, validated

BLOCK = 2000  # Frames that are made, and predicted, at a time.
_NOTHING = partial(np.empty, 0)


@dataclass(frozen=True)
class Split:
    """A simulated split has `voltages`, and any other has `frames`. An array that it lacks is empty."""

    images: np.ndarray = field(default_factory=_NOTHING)  # (n, E): the truths
    voltages: np.ndarray = field(default_factory=_NOTHING)  # (n, M), exact
    phantoms: np.ndarray = field(default_factory=_NOTHING)  # (n, inclusions, 7), see `phantoms/inclusions.py`
    objects: np.ndarray = field(default_factory=_NOTHING)  # In their place: see `phantoms/objects.py`
    regions: np.ndarray = field(default_factory=_NOTHING)  # (n, E): of the lungs, see `phantoms/chest.py`
    frames: np.ndarray = field(default_factory=_NOTHING)  # (levels, n, M), as methods are to see them
    levels: tuple[float, ...] = (0.0,)  # The noise that was added to those frames.
    missing: np.ndarray = field(default_factory=_NOTHING)  # (n, M): their values that were filled in
    cases: Sequence[str] = ()  # The name of each measured frame.
    # Scores the images (n, E) of measured frames. Without it, they are compared with `images`.
    judge: Callable[[np.ndarray], Scores] | None = None
    # Gives so many more `phantoms` of the same family, where those are known.
    draw: Callable[[int, np.random.Generator], np.ndarray] | None = None

    @property
    def size(self) -> int:
        return len(self.voltages) or self.frames.shape[1]


class Block(NamedTuple):
    split: str
    rows: slice
    level: float
    frames: np.ndarray
    missing: np.ndarray


@dataclass(frozen=True)
class Dataset:
    geometry: Geometry
    instrument: Instrument
    quantity: Quantity  # That images hold.
    splits: dict[str, Split]
    measuring: Measuring  # For measured frames, its `test_noise` is what methods should expect in them.
    cache: Cache
    setup: dict[str, Any] = field(default_factory=dict)  # For a saved model: see `settings.Setup`.
    sensor: Sensor | None = None  # Likewise. None where frames from elsewhere cannot be matched to it.
    scores_train: bool = False
    is_paper: bool = False  # Whether the paper's own λ values were calibrated on this very training set.
    facts: dict[str, float] = field(default_factory=dict)

    def with_settings(
        self,
        noise: float | str | None = None,
        test_noise: Sequence[float] | None = None,
        subset: int | None = None,
    ) -> Self:
        """None keeps a setting as it is."""
        values = self.measuring.model_dump(include=set(Measuring.model_fields))
        if noise is not None:
            values["noise"] = noise
        if test_noise is not None:
            if self.splits["test"].frames.size:
                raise InputError("test_noise has no effect here, since the test frames are used as given")
            values["test_noise"] = np.asarray(test_noise).tolist()
        if subset is not None:
            if self.splits["test"].judge:
                raise InputError("subset has no effect here, since every measured frame is scored")
            values["subset"] = subset
        return replace(self, measuring=validated(Measuring, values))

    def levels(self, split: str) -> tuple[float, ...]:
        """The noise that is added to the frames of a split."""
        if split not in self.splits:
            raise InputError(f"there is no split {split}. {suggestion(split, self.splits)}")
        return self.splits[split].levels if self.splits[split].frames.size else self.measuring.test_noise

    def blocks(self, name: str, count: int | None = None) -> Iterator[Block]:
        """The first `count` frames of a split at each level. Every method meets the same noise."""
        levels = self.levels(name)
        split = self.splits[name]
        rng = generator(self.measuring.seed, "test noise", name)
        for rows in row_blocks(min(split.size, count or split.size), BLOCK):
            if split.frames.size:
                at_levels = iter(split.frames[:, rows].copy())
            else:  # A whole block, so that a frame's noise does not depend on `count`.
                at_levels = self.instrument.at_levels(split.voltages[rows.start :][:BLOCK], levels, rng)
            for level, frames in zip(levels, at_levels, strict=True):
                yield Block(name, rows, level, frames[: rows.stop - rows.start], split.missing[rows])

    def frames(self, split: str, noise: float = 0.0) -> np.ndarray:
        """(n, M): the frames on which methods are scored at that test noise."""
        is_given = noise in self.levels(split) and self.splits[split].frames.size
        dataset = self if is_given else self.with_settings(test_noise=[noise])
        return np.vstack([block.frames for block in dataset.blocks(split) if block.level == noise])

    def training_frames(self, noise: float | str | None = None) -> np.ndarray:
        """(n, M): the frames on which methods are fitted. With "auto" they take the test levels in turn."""
        measuring = self.with_settings(noise).measuring
        voltages = self.splits["train"].voltages
        wanted = measuring.test_noise if measuring.noise == "auto" else measuring.noise
        levels = np.resize(wanted, len(voltages))
        rng = generator(measuring.seed, "training noise")
        frames = np.empty_like(voltages)
        for rows in row_blocks(len(frames), BLOCK):
            frames[rows] = self.instrument.measure(voltages[rows], levels[rows], rng)
        return frames
