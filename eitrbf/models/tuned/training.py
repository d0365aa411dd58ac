"""Trains one cascade for all pieces of the image, by gradient descent on the MSE of their cells."""

from collections.abc import Iterator
from functools import reduce

import numpy as np

from eitrbf.errors import InputError
from eitrbf.models.network.cascade import Cascade, affine
from eitrbf.models.network.soap import Soap
from eitrbf.models.tuned.inputs import Inputs
from eitrbf.models.tuned.pieces import Cells
from eitrbf.progress import progress
from eitrbf.threads import for_blocks, row_blocks

_BATCH = 512  # Rows in a step. A row is one piece of one noisy frame.
_ROWS_PER_TASK = 256  # Of those, for one thread. The matrices are too small for BLAS to share a product well.
_FEWEST_STEPS = 400  # A short training has smaller batches to make so many,
_SMALLEST_BATCH = 32  # down to this size.
_PIECES_PER_FRAME = 8  # That are drawn, on average, before the frames get fresh noise.
_RATE = 0.007
# As shares of the steps: the learning rate rises at first, and falls to zero at the end.
_WARM_UP = 0.03
_COOL_DOWN = 0.8
_FIRST_ERROR = 0.1  # A row's squared error before it has been tried, as a share of that of the mean image.
_NEWEST_ERROR = 0.4  # Its share in a row's running error.
_LEAST_ERROR = 0.05  # As a share of the mean. Added to each, so that no row is forgotten.
_DIVERGED = 1e12  # An MSE of the stored cells beyond which squared gradients soon overflow.
_BLOCK = 250  # Frames that get their noise at a time, so that they stay in the cache.


def train(
    cascade: Cascade, views: np.ndarray, inputs: Inputs, cells: Cells, rows: int, rng: np.random.Generator
) -> float:
    """Improve the `cascade` in place on so many `rows`. Returns the running MSE of the stored cells.

    Most pieces are empty and soon learnt. So a row is drawn with a chance that grows as the root of its error,
    and weighted by the inverse of that chance, which leaves the loss as it is and makes its gradient less noisy.
    """
    batch = int(np.clip(rows // _FEWEST_STEPS, _SMALLEST_BATCH, _BATCH))
    done = (np.arange(rows // batch) + 0.5) / (rows // batch)
    rates = _RATE * np.minimum(done / _WARM_UP, (1 - done) / _COOL_DOWN).clip(max=1)
    errors = _FIRST_ERROR * cells.squares()
    optimisers = [Soap(matrix) for matrix in cascade.matrices]
    batches = _batches(views, inputs, errors, batch, rng)
    for rate, (drawn, seen, weights) in zip(progress(rates.tolist(), "Fitting"), batches, strict=False):
        gradients, newest = _gradients(cascade, seen, cells, drawn, weights)
        if not newest.mean() < _DIVERGED * cells.count:
            raise InputError("the training diverged. Raise model.width_scale")
        errors[drawn] += _NEWEST_ERROR * (newest - errors[drawn])
        _step(optimisers, gradients, rate)
    return float(errors.mean() / cells.count)


def _gradients(
    cascade: Cascade,
    seen: np.ndarray,
    cells: Cells,
    drawn: tuple[np.ndarray, np.ndarray],
    weights: np.ndarray,
) -> tuple[list[np.ndarray], np.ndarray]:
    """As `Cascade.gradients` gives them. Parts are summed in a fixed order, whatever the number of threads."""
    phantoms, pieces = drawn
    parts = {}
    errors = np.empty(len(seen), np.float32)

    def find(rows: slice) -> None:
        targets = cells.of(phantoms[rows], pieces[rows])
        parts[rows.start], errors[rows] = cascade.gradients(seen[rows], targets, weights[rows])

    for_blocks(find, len(seen), _ROWS_PER_TASK)
    in_order = [parts[start] for start in sorted(parts)]
    return [reduce(np.add, terms) for terms in zip(*in_order, strict=True)], errors


def _step(optimisers: list[Soap], gradients: list[np.ndarray], rate: float) -> None:
    def step(one: slice) -> None:
        index = -1 - one.start  # The last matrix is the largest, and others can be done beside it.
        optimisers[index].step(gradients[index], rate)

    for_blocks(step, len(optimisers), 1)


def _batches(
    views: np.ndarray, inputs: Inputs, errors: np.ndarray, batch: int, rng: np.random.Generator
) -> Iterator[tuple[tuple[np.ndarray, np.ndarray], np.ndarray, np.ndarray]]:
    """Without end: the phantom and piece of each row, its view (batch, w) and its weight.

    The chances follow the `errors` (phantoms, pieces) as the caller changes them.
    """
    count = batch * -(-_PIECES_PER_FRAME * len(errors) // batch)
    blocks = [np.arange(rows.start, rows.stop) for rows in row_blocks(len(errors), _BLOCK)]
    while True:
        chances = np.sqrt(errors.ravel() + (_LEAST_ERROR * errors.mean() or 1), dtype=float)
        # Even steps along the summed chances repeat fewer rows than independent draws would.
        edges = np.cumsum(chances)
        drawn = rng.permutation(np.searchsorted(edges, (np.arange(count) + rng.random()) / count * edges[-1]))
        weights = (chances.mean() / chances[drawn] / batch).astype(np.float32)
        phantoms, pieces = np.divmod(drawn, len(views))
        noisy = np.vstack([inputs.noisy(block, rng) for block in blocks])
        seen = np.empty((count, views.shape[2]), np.float32)
        for piece, view in enumerate(views):
            seen[pieces == piece] = affine(noisy[phantoms[pieces == piece]], view)
        for rows in row_blocks(count, batch):
            yield (phantoms[rows], pieces[rows]), seen[rows], weights[rows]
