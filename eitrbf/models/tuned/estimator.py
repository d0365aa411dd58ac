"""Fits the two-stage network."""

from collections.abc import Callable
from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.spatial.distance import pdist

from eitrbf.models.estimator import Reconstructor
from eitrbf.models.kmeans import kmeans
from eitrbf.models.network import HiddenLayer, Network
from eitrbf.models.task import Task
from eitrbf.models.tuned.choices import TunedChoices
from eitrbf.models.tuned.inputs import Inputs
from eitrbf.models.tuned.predictor import TunedNetwork, sector_inputs
from eitrbf.models.tuned.sectors import Sectors
from eitrbf.models.tuned.shared_readout import SharedReadout
from eitrbf.progress import progress
from eitrbf.seeds import generator
from eitrbf.threads import row_blocks
from eitrbf.validation import validated

_HELD_OUT = 0.1
_BLOCK = 400  # Phantoms at a time.
_BATCH = 3200  # Rows of features at a time.
_SAMPLES_PER_CENTRE = 16  # Noisy inputs that k-means sees.
_SECOND_K = 3  # The second stage has this many times k centres.
_SECTORS_PER_FRAME = 4  # That the second stage learns from, on average. Neighbours tell it much the same.
_LEVEL_WEIGHT = 0.3  # Of the noise level among the second stage's inputs, against the spread of the codes.
_WITHOUT_SYMMETRY = 4  # Times more centres and copies, which make about the same work.

# Noisy inputs (n, d), their phantoms' targets (n, turns, P) -> the rows that a read-out learns from.
Rows = Callable[[np.ndarray, np.ndarray], tuple[np.ndarray, np.ndarray]]


class TunedRBF(Reconstructor):
    """A network on the whole frame estimates each sector's surroundings; a second one sharpens them.

    It trains on its own noisy copies of the frames, so it serves every level of `task.test_noise`.
    """

    Choices = TunedChoices

    def __init__(
        self,
        k: int | None = None,
        radial: str | None = None,
        width_scale: float = 0.5,
        whitening: float = 0.6,
        read_noise: bool = True,
        copies: int = 2,
        symmetry: bool = True,
        second_stage: bool = True,
        clip: bool = True,
        random_state: int = 0,
    ) -> None:
        self.k, self.radial, self.width_scale, self.second_stage = k, radial, width_scale, second_stage
        self.whitening, self.read_noise, self.copies, self.symmetry = whitening, read_noise, copies, symmetry
        self.clip, self.random_state = clip, random_state

    def fit(self, X: ArrayLike, y: ArrayLike, task: Task) -> Self:
        images = self._training_set(X, y)[1]
        choices = validated(TunedChoices, {name: getattr(self, name) for name in TunedChoices.model_fields})
        chosen = choices.in_effect(len(images))
        inputs = Inputs(task, self.whitening, self.read_noise, self.symmetry)
        sectors, turns, rng = Sectors(inputs, images), inputs.turns, generator(self.random_state, "tuned")
        self.diagnostics_: dict[str, float] = {}

        def layer(centres: np.ndarray, sample: np.ndarray) -> HiddenLayer:
            width = self.width_scale * np.median(pdist(sample[:: max(1, len(sample) // 1000)])) or 1.0
            return HiddenLayer(centres.astype(np.float32), np.full(len(centres), width), chosen["radial"])

        k = chosen["k"] * (1 if inputs.symmetric else _WITHOUT_SYMMETRY)
        sample = inputs.sample(_SAMPLES_PER_CENTRE * k, rng)
        # Each centre stands for all of its turns, so the samples are first turned to face one way.
        centres = np.vstack(kmeans(inputs.facing_one_way(sample), k, rng) @ inputs.moves[0])
        readout = SharedReadout(layer(centres, sample), turns)
        targets = sectors.codes if self.second_stage else sectors.cells
        first = self._stage("first", readout, inputs, targets, lambda noisy, truths: (noisy, truths), rng)

        second, level_weight = None, 0.0
        if self.second_stage:
            k = _SECOND_K * chosen["k"]
            sample = inputs.sample(_SAMPLES_PER_CENTRE * k // turns + k, rng)
            codes = sector_inputs(first, sample, turns, 1.0)
            level_weight = _LEVEL_WEIGHT * float(np.sqrt(codes[:, :-1].var(axis=0).sum()))
            codes[:, -1] *= level_weight

            def some_sectors(noisy: np.ndarray, cells: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
                kept = rng.permutation(len(noisy) * turns)[: len(noisy) * _SECTORS_PER_FRAME]
                return sector_inputs(first, noisy, turns, level_weight)[kept], cells.reshape(
                    -1, 1, cells.shape[2]
                )[kept]

            readout = SharedReadout(layer(kmeans(codes, k, rng), codes), 1)
            second = self._stage("second", readout, inputs, sectors.cells, some_sectors, rng)
        limits = (float(images.min()), float(images.max())) if self.clip else None
        self.predictor_ = TunedNetwork(
            inputs.encoder, first, second, level_weight, sectors.sector, sectors.cell, turns, limits
        )
        return self

    def _stage(
        self,
        name: str,
        readout: SharedReadout,
        inputs: Inputs,
        targets: Callable[[np.ndarray, int], np.ndarray],
        rows_of: Rows,
        rng: np.random.Generator,
    ) -> Network:
        copies = self.copies * (1 if inputs.symmetric else _WITHOUT_SYMMETRY)
        count = len(inputs.task.exact)
        parts = np.split(np.arange(count), [count - int(_HELD_OUT * count)])
        training, held_out = ([part[rows] for rows in row_blocks(len(part), _BLOCK)] for part in parts)
        for block in progress(training + held_out, f"Fitting the {name} stage"):
            if block is held_out[0]:
                readout.hold_out_the_rest()
            batches = []
            for mirror in range(len(inputs.moves)):
                truths = targets(block, mirror)
                batches += [rows_of(inputs.noisy(block, rng, mirror), truths) for _ in range(copies)]
            noisy, truths = map(np.concatenate, zip(*batches, strict=True))
            for rows in row_blocks(len(noisy), _BATCH):
                readout.add(noisy[rows], truths[rows])
        network, self.diagnostics_[f"{name}_lam"], self.diagnostics_[f"{name}_held_out_mse"] = (
            readout.network()
        )
        return network
