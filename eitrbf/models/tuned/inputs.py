"""Fits the encoder, and makes noisy copies of the training inputs."""

from collections.abc import Iterator

import numpy as np
from scipy.linalg import block_diag

from eitrbf.models.task import Task, spread_levels
from eitrbf.models.tuned.encoder import Encoder
from eitrbf.physics.geometry import Move

_MOST_SAMPLES = 20_000  # For the principal components.
_MOST_COMPONENTS = 200
_WEAKEST = 0.03  # A component is dropped if its variance is below this share of the least noise's.
_LEVEL_GAIN = 0.15  # The noise level's weight among the inputs.
_MARGIN = 0.1  # Training noise reaches a little past both ends, so that the ends themselves are well covered.


class Inputs:
    """With `symmetry`, where the set-up has it, the body has `turns` = L rotations and as many mirrored ones."""

    def __init__(
        self, task: Task, whitening: float, read_noise: bool, symmetry: bool, shrink: bool = True
    ) -> None:
        self.task = task
        instrument = task.instrument
        (signal, spare) = task.whitening
        unmoved = {Move(0.0): (np.arange(len(signal)), np.ones(len(signal)))}
        self._orders = task.geometry.symmetries if symmetry and task.geometry.symmetries else unmoved
        self.turns = sum(not move.mirror for move in self._orders)
        self.levels = sorted({*task.test_noise, *(instrument.usual_noise if read_noise else ())})
        spare = spare if read_noise else spare[:, :0]

        gains = np.ones(len(signal))
        if self.turns > 1 and instrument.scaling.reference is None:  # A change from a reference needs none.
            gains = task.geometry.evening_gains
        frames = instrument.scaling(task.exact[:_MOST_SAMPLES]) * gains
        mean = np.mean(list(self._moved(frames.mean(axis=0))), axis=0)
        frames -= mean
        scatter = frames.T @ frames / len(frames)
        scatter = sum(
            scatter[places][:, places] * np.outer(signs, signs) for places, signs in self._orders.values()
        )
        variances, axes = np.linalg.eigh(signal.T @ scatter @ signal / len(self._orders))
        least = max(instrument.least_noise, self.levels[0])
        count = min(np.sum(variances > min(_WEAKEST * least**2, variances[-1] / 1e3)), _MOST_COMPONENTS)
        variances = variances[::-1][:count]
        axes = axes[:, ::-1][:, :count]
        analysis = signal @ axes

        typical = np.sqrt(np.mean(np.square(self.levels)) + instrument.least_noise**2)
        sizes = variances ** (-whitening / 2)
        sizes /= np.linalg.norm(sizes * np.sqrt(variances) * variances / (variances + typical**2))
        self.encoder = Encoder(
            analysis=gains[:, None] * analysis,
            centre=mean @ analysis,
            variances=variances,
            gains=sizes,
            disagreement=spare / np.sqrt(max(1, spare.shape[1])),
            floor=instrument.least_noise if spare.size else float(typical),
            level_gain=float(_LEVEL_GAIN / typical),
            model_error=float(instrument.model_error * np.linalg.norm(analysis[:, 0]) / np.sqrt(len(signal))),
            shrink=shrink,
        )
        # (d, d) for each move: inputs @ operators[move] are those of the moved body.
        component_frames = self._moved(axes.T @ np.linalg.pinv(signal))
        self.operators = {
            move: block_diag(moved @ analysis, 1).astype(np.float32)
            for move, moved in zip(self._orders, component_frames, strict=True)
        }

    def noisy(self, rows: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """The inputs of those training phantoms, with fresh noise over the range of levels."""
        levels = spread_levels(self.levels, rng.uniform(-_MARGIN, 1 + _MARGIN, len(rows)))
        return self.encoder(self.task.instrument.measure(self.task.exact[rows], levels, rng))

    def sample(self, count: int, rng: np.random.Generator) -> np.ndarray:
        """So many noisy inputs."""
        return self.noisy(np.arange(count) % len(self.task.exact), rng)

    def _moved(self, frames: np.ndarray) -> Iterator[np.ndarray]:
        return (frames[..., places] * signs for places, signs in self._orders.values())
