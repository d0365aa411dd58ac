"""Fits the encoder, and makes noisy, turned and mirrored copies of the training inputs."""

import numpy as np
from scipy.linalg import block_diag, null_space

from eitrbf.data.painting import paint
from eitrbf.data.phantoms import moved
from eitrbf.models.task import Task
from eitrbf.models.tuned.channels import Channels
from eitrbf.models.tuned.encoder import Encoder

_MOST_SAMPLES = 20_000  # For the principal components.
_LEAST_NOISE = 0.015  # Even a frame without noise is trusted no further, since models are never exact.
_LEVEL_GAIN = 0.15  # The noise level's weight among the inputs.


class Inputs:
    """With `symmetry` on a ring, the body has `turns` = L rotations and a mirror; otherwise one turn and none."""

    def __init__(self, task: Task, whitening: float, read_noise: bool, symmetry: bool) -> None:
        self.task, channels = task, Channels(task.geometry.protocol)
        self.symmetric = symmetry and task.geometry.is_ring
        self.turns = channels.electrodes if self.symmetric else 1
        moves = [(steps, mirror) for mirror in range(1 + self.symmetric) for steps in range(self.turns)]

        merge = channels.merge / task.channel_noise[:, None]
        # The mesh lacks the ring's symmetry, most of all at the electrodes. Gains give it to the empty body.
        empty = task.instrument.scaled(task.geometry.reference) @ merge
        even = np.mean([channels.moved(empty, *move) for move in moves], axis=0)
        merge *= np.divide(
            even, empty, out=np.ones_like(even), where=np.abs(even - empty) < np.abs(empty) / 4
        )

        values = task.instrument.scaled(task.exact[:_MOST_SAMPLES]) @ merge
        mean = np.mean([channels.moved(values.mean(axis=0), *move) for move in moves], axis=0)
        scatter = (values - mean).T @ (values - mean) / len(values)
        scatter = np.mean([channels.moved(channels.moved(scatter, *move).T, *move) for move in moves], axis=0)
        variances, axes = np.linalg.eigh(scatter)
        least = max(_LEAST_NOISE, min(task.test_noise))
        kept = variances > min(0.03 * least**2, variances[-1] / 1e3)
        variances, axes = variances[kept][::-1], axes[:, kept][:, ::-1]

        spare = null_space(channels.merge.T)[:, : None if read_noise else 0]
        typical = np.sqrt(np.mean(np.square(task.test_noise)) + _LEAST_NOISE**2)
        gains = variances ** (-whitening / 2)
        gains /= np.linalg.norm(gains * np.sqrt(variances) * variances / (variances + typical**2))
        self.encoder = Encoder(
            analysis=merge @ axes,
            centre=mean @ axes,
            variances=variances,
            gains=gains,
            disagreement=spare / task.channel_noise[:, None] / np.sqrt(max(1, spare.shape[1])),
            floor=_LEAST_NOISE if spare.size else float(typical),
            level_gain=float(_LEVEL_GAIN / typical),
        )
        # (mirrors, turns, d, d): inputs @ moves[mirror, steps] are those of the moved body.
        operators = [block_diag(channels.moved(axes.T, *move) @ axes, 1) for move in moves]
        self.moves = np.reshape(operators, (-1, self.turns, *operators[0].shape)).astype(np.float32)

    def noisy(self, rows: np.ndarray, rng: np.random.Generator, mirror: int = 0) -> np.ndarray:
        """Those training inputs with fresh noise, at levels spread over the range of the test noise."""
        exact, levels = self.task.exact[rows], self.task.test_noise
        # A little past both ends, so that the ends themselves are well covered.
        margin = (max(levels) - min(levels)) / 10
        drawn = np.maximum(rng.uniform(min(levels) - margin, max(levels) + margin, len(exact)), 0)
        return self.encoder(self.task.instrument.measure(exact, drawn, rng)) @ self.moves[mirror, 0]

    def sample(self, count: int, rng: np.random.Generator) -> np.ndarray:
        """At least so many noisy inputs, mirrored or not."""
        rows = np.arange(-(-count // len(self.moves))) % len(self.task.exact)
        return np.vstack([self.noisy(rows, rng, mirror) for mirror in range(len(self.moves))])

    def facing_one_way(self, inputs: np.ndarray) -> np.ndarray:
        """Each input at the turn that makes its first component largest."""
        facing = (inputs @ self.moves[0, :, :, 0].T).argmax(axis=1)
        return np.vstack([inputs[facing == steps] @ move for steps, move in enumerate(self.moves[0])])

    def moved_at_random(self, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
        """Noisy inputs and images of all training phantoms, each after one move."""
        moves = list(np.ndindex(self.moves.shape[:2]))
        groups = np.array_split(rng.permutation(len(self.task.exact)), len(moves))
        inputs, images = [], []
        for (mirror, steps), rows in zip(moves, groups, strict=True):
            inputs.append(self.noisy(rows, rng) @ self.moves[mirror, steps])
            images.append(paint(self.phantoms(rows, steps, mirror), self.task.geometry.image_mesh))
        return np.vstack(inputs), self.task.instrument.scaled(np.vstack(images))

    def phantoms(self, rows: np.ndarray, steps: int, mirror: int) -> np.ndarray:
        return moved(self.task.phantoms[rows], 2 * np.pi * steps / self.turns, bool(mirror))
