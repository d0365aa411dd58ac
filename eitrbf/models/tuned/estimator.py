"""Fits the network: a cascade by gradient descent, or two stages in closed form."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Annotated, Any, Literal, Self

import numpy as np
from numpy.typing import ArrayLike
from pydantic import Field
from scipy.spatial.distance import pdist

from eitrbf.errors import InputError
from eitrbf.models.method import Method
from eitrbf.models.network.cascade import SLOPES, Cascade
from eitrbf.models.network.kmeans import kmeans
from eitrbf.models.network.layer import HiddenLayer, Network
from eitrbf.models.network.moments import sum_moments
from eitrbf.models.paper import Radial, default_k
from eitrbf.models.task import Painter, Task
from eitrbf.models.tuned.cuts import Cut, into_sectors, into_tiles
from eitrbf.models.tuned.inputs import Inputs
from eitrbf.models.tuned.pieces import Pieces
from eitrbf.models.tuned.predictor import Affine, First, SharedCascade, TunedNetwork, sector_inputs
from eitrbf.models.tuned.ridge_readout import RidgeReadout
from eitrbf.models.tuned.training import train
from eitrbf.models.tuned.views import estimated_views, turned_views
from eitrbf.physics.geometry import Geometry
from eitrbf.progress import progress
from eitrbf.seeds import generator
from eitrbf.threads import row_blocks
from eitrbf.validation import Count, Positive

_DEFAULT_K = {"rbf": 600, "linear": 500}  # By first stage.
_DEFAULT_RADIAL = {"rbf": "multiquadric", "linear": "matern"}

# Of the cascade.
_CORRECTIONS = 7  # Stages of a cascade before the last, which has twice their units.
_FEWEST_UNITS = 6  # In a stage. A small k makes fewer stages.
_ROWS_PER_COPY = 64  # Pieces of each phantom that it learns from: twice a disc's 32.
_FEWEST_PHANTOMS = 1000  # With fewer, and no turns to multiply them, fixed centres do better than a cascade.
_ENOUGH_PHANTOMS = 6000  # Beyond so many, the training grows only with the root of their number.
_CASCADE_WIDTH = 2.0  # Times `width_scale`, before training.
_VIEW_SAMPLES = 2000  # Noisy inputs that set the sizes in a view.

# Of the stages with fixed centres.
_HELD_OUT = 0.1
_BLOCK = 400  # Phantoms at a time.
_BATCH = 3200  # Rows of features at a time.
_SAMPLES_PER_CENTRE = 16  # Noisy inputs that k-means sees.
_SECOND_K = 3  # The second stage has this many times k centres.
_SECTORS = 16  # Of a disc, where the electrodes' own turns do not cut it.
_PIECES_PER_FRAME = 4  # That the second stage learns from, on average. Neighbours tell it much the same.
_LEVEL_WEIGHT = 0.3  # Of the noise level among the second stage's inputs, against the spread of the codes.
_UNSHARED = 4  # Times more copies, and centres of a first stage, for a stage that is not shared by pieces.
# With tiles there is no symmetry to multiply the phantoms, and these factors on the widths make up for it.
_WIDER_FIRST = 3.0
_WIDER_SECOND = 1.5
_LINEAR_PENALTY = 1e-9  # As a share of the Gram matrix's trace. The inputs' noise does the regularising.
_FAINT = 0.04  # The relative change of a tank, as RMS, below which the training set has too few phantoms.

Batch = tuple[np.ndarray, np.ndarray]  # Inputs (n, d), and targets (n, P).


@dataclass(eq=False, repr=False, kw_only=True)
class TunedRBF(Method):
    """The image is cut into like pieces, and one cascade of RBF networks learns to give any of them.

    With a linear first stage, thin plates, an image that is not cut or too few phantoms, two stages with
    fixed centres take its place: the first estimates each piece's surroundings, and the second sharpens them.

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
        return self.get_params() | {"k": k, "radial": self._radial}

    def bytes_needed(self, samples: int, outputs: int) -> float:
        # Gram matrices and a batch of features; or the cells, of which a disc has four to a triangle.
        k = self.in_effect(samples)["k"]
        fixed_centres = 8 * 3 * 64 * k**2 + 4 * 2 * _BATCH * 32 * k
        return max(fixed_centres, 4 * 4 * samples * outputs if self.first_stage == "rbf" else 0)

    @property
    def _radial(self) -> str:
        return self.radial or _DEFAULT_RADIAL[self.first_stage]

    @property
    def reads_noise(self) -> bool:
        return self.read_noise

    def fit(self, X: ArrayLike, y: ArrayLike, task: Task) -> Self:
        images = self._training_images(X, y)
        k = self.in_effect(len(images))["k"]
        is_rbf = self.first_stage == "rbf"
        may_cascade = is_rbf and self._radial in SLOPES
        inputs = Inputs(task, self.whitening, self.read_noise, self.symmetry and may_cascade, shrink=is_rbf)
        cut = self._cut(task.geometry, inputs.turns)
        pieces = Pieces(task, images, cut)
        rng = generator(self.random_state, "tuned")
        self.diagnostics_: dict[str, float] = {}

        first: First
        second = None
        level_weight = 0.0
        has_enough = inputs.turns > 1 or len(images) >= _FEWEST_PHANTOMS
        if may_cascade and cut.count > 1 and has_enough:
            first = self._cascade(inputs, pieces, k, rng)
        else:
            first = self._first_stage(inputs, pieces, k, rng)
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
            sectors = turns if turns > 1 else _SECTORS
            return into_sectors(geometry, sectors, bool(self.overlap), mirrored=turns > 1)
        return into_tiles(geometry, self.overlap is not False)

    def _cascade(self, inputs: Inputs, pieces: Pieces, k: int, rng: np.random.Generator) -> SharedCascade:
        sample = inputs.sample(_VIEW_SAMPLES, rng)
        if inputs.turns > 1:
            views = turned_views(inputs, sample)
        else:
            views = estimated_views(_linear_stage(inputs, pieces.codes(), rng), pieces.count, sample)
        corrections = int(np.clip(k // _FEWEST_UNITS - 2, 0, _CORRECTIONS)) if self.second_stage else 0
        units = [k // (corrections + 2)] * corrections
        units.append(k - sum(units))
        cells = pieces.stored_cells()
        width = _CASCADE_WIDTH * self.width_scale
        cascade = Cascade.untrained(views.shape[2], units, cells.count, self._radial, width, rng)
        phantoms = len(inputs.task.exact)
        rows = _ROWS_PER_COPY * self.copies * min(phantoms, int(np.sqrt(phantoms * _ENOUGH_PHANTOMS)))
        error = train(cascade, views, inputs, cells, rows, rng)
        self.diagnostics_["running_mse"] = error * cells.scale**2
        return SharedCascade(views, cascade.rescaled(cells.scale, cells.mean))

    def _first_stage(self, inputs: Inputs, pieces: Pieces, k: int, rng: np.random.Generator) -> First:
        targets = pieces.codes() if self.second_stage else pieces.cells()
        if self.first_stage == "linear":
            return _linear_stage(inputs, targets, rng)
        sample = inputs.sample(_SAMPLES_PER_CENTRE * k * _UNSHARED, rng)
        spread = np.median(_distances(sample)) * (_WIDER_FIRST if pieces.cut.is_tiled else 1)
        layer = self._layer(kmeans(sample, k * _UNSHARED, rng), spread)
        return self._fitted("first", layer, _batches(inputs, targets, self.copies * _UNSHARED, _whole, rng))

    def _second_stage(
        self, inputs: Inputs, pieces: Pieces, first: First, k: int, rng: np.random.Generator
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
        layer = self._layer(kmeans(codes, k, rng), spread)

        def some_pieces(noisy: np.ndarray, cells: np.ndarray) -> Batch:
            kept = rng.permutation(len(noisy) * pieces.count)[: len(noisy) * _PIECES_PER_FRAME]
            seen = sector_inputs(first, noisy, pieces.count, level_weight)
            return seen[kept], cells.reshape(-1, cells.shape[2])[kept]

        copies = self.copies * (1 if pieces.count > 1 else _UNSHARED)
        batches = _batches(inputs, pieces.cells(), copies, some_pieces, rng)
        return self._fitted("second", layer, batches), level_weight

    def _layer(self, centres: np.ndarray, spread: float) -> HiddenLayer:
        width = self.width_scale * spread or 1.0
        return HiddenLayer(centres.astype(np.float32), np.full(len(centres), width), self._radial)

    def _fitted(self, name: str, layer: HiddenLayer, batches: Iterator[tuple[bool, Batch]]) -> Network:
        readout = RidgeReadout(layer)
        for is_held_out, (noisy, truths) in batches:
            for rows in row_blocks(len(noisy), _BATCH):
                readout.add(noisy[rows], truths[rows], is_held_out)
        network, lam, error = readout.network()
        self.diagnostics_ |= {f"{name}_lam": lam, f"{name}_held_out_mse": error}
        return network


def _distances(sample: np.ndarray) -> np.ndarray:
    return pdist(sample[:: max(1, len(sample) // 1000)])


def _whole(noisy: np.ndarray, truths: np.ndarray) -> Batch:
    return noisy, truths.reshape(len(noisy), -1)


def _linear_stage(inputs: Inputs, targets: Painter, rng: np.random.Generator) -> Affine:
    batches = (batch for _, batch in _batches(inputs, targets, 1, _whole, rng))
    moments = sum_moments(((noisy.astype(float), truths) for noisy, truths in batches), intercept=True)
    weights = moments.ridge(_LINEAR_PENALTY * np.trace(moments.gram))
    intercept = moments.target_mean - moments.feature_mean @ weights
    return Affine(weights.astype(np.float32), intercept.astype(np.float32))


def _batches(
    inputs: Inputs,
    targets: Painter,
    copies: int,
    rows_of: Callable[[np.ndarray, np.ndarray], Batch],
    rng: np.random.Generator,
) -> Iterator[tuple[bool, Batch]]:
    """For each block of phantoms: whether it is held out, and what `rows_of` makes of its noisy copies."""
    count = len(inputs.task.exact)
    first_held_out = count - int(_HELD_OUT * count)
    parts = np.split(np.arange(count), [first_held_out])
    for block in progress(
        [part[rows] for part in parts for rows in row_blocks(len(part), _BLOCK)], "Fitting"
    ):
        truths = targets(block)
        batches = [rows_of(inputs.noisy(block, rng), truths) for _ in range(copies)]
        noisy, truths = map(np.concatenate, zip(*batches, strict=True))
        yield block[0] >= first_held_out, (noisy, truths)
