"""Fits the two-stage network."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Annotated, Any, Literal, Self

import numpy as np
from numpy.typing import ArrayLike
from pydantic import Field
from scipy.spatial.distance import pdist

from eitrbf.errors import InputError
from eitrbf.models.method import Method
from eitrbf.models.network.kmeans import kmeans
from eitrbf.models.network.layer import HiddenLayer, Network
from eitrbf.models.network.moments import sum_moments
from eitrbf.models.paper import Radial, default_k
from eitrbf.models.task import Painter, Task
from eitrbf.models.tuned.cuts import Cut, into_sectors, into_tiles
from eitrbf.models.tuned.inputs import Inputs
from eitrbf.models.tuned.pieces import Pieces
from eitrbf.models.tuned.predictor import Affine, TunedNetwork, sector_inputs
from eitrbf.models.tuned.shared_readout import SharedReadout
from eitrbf.physics.geometry import Geometry, Move
from eitrbf.progress import progress
from eitrbf.seeds import generator
from eitrbf.threads import row_blocks
from eitrbf.validation import Count, Positive

_DEFAULT_K = {"rbf": 600, "linear": 500}  # By first stage.
_HELD_OUT = 0.1
_BLOCK = 400  # Phantoms at a time.
_BATCH = 3200  # Rows of features at a time.
_SAMPLES_PER_CENTRE = 16  # Noisy inputs that k-means sees.
_SECOND_K = 3  # The second stage has this many times k centres.
_SECTORS = 16  # Of a disc, where the electrodes' own turns do not cut it.
_PIECES_PER_FRAME = 4  # That the second stage learns from, on average. Neighbours tell it much the same.
_LEVEL_WEIGHT = 0.3  # Of the noise level among the second stage's inputs, against the spread of the codes.
_WITHOUT_SYMMETRY = 4  # Times more centres and copies for a first stage, which make about the same work.
# With tiles there is no symmetry to multiply the phantoms, and these factors on the widths make up for it.
_WIDER_FIRST = 3.0
_WIDER_SECOND = 1.5
_LINEAR_PENALTY = 1e-9  # As a share of the Gram matrix's trace. The inputs' noise does the regularising.
_FAINT = 0.04  # The relative change of a tank, as RMS, below which the training set has too few phantoms.

Batch = tuple[np.ndarray, np.ndarray]  # Inputs (n, d), and targets (n, pieces, P) or (n, 1, all).


@dataclass(eq=False, repr=False, kw_only=True)
class TunedRBF(Method):
    """A first stage on the whole frame estimates each piece's surroundings; an RBF network sharpens them.

    It trains on its own noisy copies of the frames. `conf/model/rbf_tuned.yaml` explains the parameters.
    """

    k: Count | None
    radial: Radial | None
    width_scale: Positive
    whitening: Annotated[float, Field(ge=0, le=1)]
    read_noise: bool
    copies: Annotated[int, Field(ge=1, le=100, strict=True)]
    symmetry: bool
    first_stage: Literal["rbf", "linear"]
    second_stage: bool
    overlap: bool | None
    clip: bool
    random_state: int
    uses_physics = True

    def in_effect(self, samples: int, is_paper: bool = False) -> dict[str, Any]:
        if samples < 20:
            raise InputError(f"it needs 20 training samples or more, not {samples}")
        k = default_k(self.k, _DEFAULT_K[self.first_stage], samples)
        return self.get_params() | {"k": k, "radial": self.radial or "matern"}

    def bytes_needed(self, samples: int, outputs: int) -> float:
        # Three sets of Gram matrices over the frequencies, and a batch of features.
        k = self.in_effect(samples)["k"]
        return 8 * 3 * 64 * k**2 + 4 * 2 * _BATCH * 32 * k

    @property
    def reads_noise(self) -> bool:
        return self.read_noise

    def fit(self, X: ArrayLike, y: ArrayLike, task: Task) -> Self:
        images = self._training_images(X, y)
        k = self.in_effect(len(images))["k"]
        is_rbf = self.first_stage == "rbf"
        inputs = Inputs(task, self.whitening, self.read_noise, self.symmetry and is_rbf, shrink=is_rbf)
        cut = self._cut(task.geometry, inputs.turns)
        pieces = Pieces(task, images, cut)
        rng = generator(self.random_state, "tuned")
        self.diagnostics_: dict[str, float] = {}

        targets = pieces.codes if self.second_stage else pieces.cells
        if is_rbf:
            first: Network | Affine = self._rbf_stage(inputs, targets, k, cut.is_tiled, rng)
        else:
            first = _linear_stage(inputs, targets, rng)
        second = None
        level_weight = 0.0
        if self.second_stage:
            second, level_weight = self._second_stage(inputs, pieces, first, _SECOND_K * k, rng)
        limits = (float(images.min()), float(images.max())) if self.clip else None
        faint = 0.0
        if task.quantity == "contrast" and task.geometry.forward:
            reference = task.geometry.reference
            faint = float(np.linalg.norm(task.instrument.scaling(reference * (1 + _FAINT))))
        joining = cut.count, cut.piece, cut.cell, cut.shares
        self.predictor_ = TunedNetwork(inputs.encoder, first, second, level_weight, *joining, limits, faint)
        return self

    def _cut(self, geometry: Geometry, turns: int) -> Cut:
        if not self.symmetry or geometry.forward is None:
            return into_sectors(geometry, 1, False)
        if geometry.is_disc:
            return into_sectors(geometry, turns if turns > 1 else _SECTORS, bool(self.overlap))
        return into_tiles(geometry, self.overlap is not False)

    def _rbf_stage(
        self,
        inputs: Inputs,
        targets: Callable[[bool], Painter],
        k: int,
        is_tiled: bool,
        rng: np.random.Generator,
    ) -> Network:
        effort = 1 if inputs.turns > 1 else _WITHOUT_SYMMETRY
        sample = inputs.sample(_SAMPLES_PER_CENTRE * k * effort, rng)
        # Each centre stands for all of its turns, so the samples are first turned to face one way.
        centres = np.vstack(kmeans(inputs.facing_one_way(sample), k * effort, rng) @ inputs.turning)
        spread = np.median(_distances(sample)) * (_WIDER_FIRST if is_tiled else 1)
        readout = SharedReadout(self._layer(centres, spread), inputs.turns)

        def by_turn(noisy: np.ndarray, truths: np.ndarray) -> Batch:
            return noisy, truths.reshape(len(noisy), inputs.turns, -1)

        return self._fitted("first", readout, _batches(inputs, targets, self.copies * effort, by_turn, rng))

    def _second_stage(
        self, inputs: Inputs, pieces: Pieces, first: Network | Affine, k: int, rng: np.random.Generator
    ) -> tuple[Network, float]:
        sample = inputs.sample(_SAMPLES_PER_CENTRE * k // pieces.count + k, rng)
        codes = sector_inputs(first, sample, pieces.count, 1.0)
        level_weight = _LEVEL_WEIGHT * float(np.sqrt(codes[:, :-1].var(axis=0).sum()))
        codes[:, -1] *= level_weight
        distances = _distances(codes)
        # Most tiles are empty, so their median distance is that of the noise.
        spread = (
            _WIDER_SECOND * np.sqrt(np.mean(distances**2)) if pieces.cut.is_tiled else np.median(distances)
        )
        readout = SharedReadout(self._layer(kmeans(codes, k, rng), spread), 1)

        def some_pieces(noisy: np.ndarray, cells: np.ndarray) -> Batch:
            kept = rng.permutation(len(noisy) * pieces.count)[: len(noisy) * _PIECES_PER_FRAME]
            seen = sector_inputs(first, noisy, pieces.count, level_weight)
            return seen[kept], cells.reshape(-1, 1, cells.shape[2])[kept]

        copies = self.copies * (1 if pieces.count > 1 else _WITHOUT_SYMMETRY)
        batches = _batches(inputs, pieces.cells, copies, some_pieces, rng)
        return self._fitted("second", readout, batches), level_weight

    def _layer(self, centres: np.ndarray, spread: float) -> HiddenLayer:
        width = self.width_scale * spread or 1.0
        return HiddenLayer(centres.astype(np.float32), np.full(len(centres), width), self.radial or "matern")

    def _fitted(self, name: str, readout: SharedReadout, batches: Iterator[tuple[bool, Batch]]) -> Network:
        for is_held_out, (noisy, truths) in batches:
            for rows in row_blocks(len(noisy), _BATCH):
                readout.add(noisy[rows], truths[rows], is_held_out)
        network, lam, error = readout.network()
        self.diagnostics_ |= {f"{name}_lam": lam, f"{name}_held_out_mse": error}
        return network


def _distances(sample: np.ndarray) -> np.ndarray:
    return pdist(sample[:: max(1, len(sample) // 1000)])


def _linear_stage(inputs: Inputs, targets: Callable[[bool], Painter], rng: np.random.Generator) -> Affine:
    def flat(noisy: np.ndarray, truths: np.ndarray) -> Batch:
        return noisy.astype(float), truths.reshape(len(noisy), -1)

    moments = sum_moments((batch for _, batch in _batches(inputs, targets, 1, flat, rng)), intercept=True)
    weights = moments.ridge(_LINEAR_PENALTY * np.trace(moments.gram))
    intercept = moments.target_mean - moments.feature_mean @ weights
    return Affine(weights.astype(np.float32), intercept.astype(np.float32))


def _batches(
    inputs: Inputs,
    targets: Callable[[bool], Painter],
    copies: int,
    rows_of: Callable[[np.ndarray, np.ndarray], Batch],
    rng: np.random.Generator,
) -> Iterator[tuple[bool, Batch]]:
    """For each block of phantoms: whether it is held out, and what `rows_of` makes of its noisy copies."""
    painters = {mirror: targets(mirror) for mirror in inputs.mirrors}
    count = len(inputs.task.exact)
    first_held_out = count - int(_HELD_OUT * count)
    parts = np.split(np.arange(count), [first_held_out])
    for block in progress(
        [part[rows] for part in parts for rows in row_blocks(len(part), _BLOCK)], "Fitting"
    ):
        batches = []
        for mirror, painter in painters.items():
            truths = painter(block)
            batches += [rows_of(inputs.noisy(block, rng, Move(0.0, mirror)), truths) for _ in range(copies)]
        noisy, truths = map(np.concatenate, zip(*batches, strict=True))
        yield block[0] >= first_held_out, (noisy, truths)
