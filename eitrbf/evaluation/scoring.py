"""A fitted model × the splits × the noise levels -> tidy rows."""

import time
from collections import defaultdict
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from eitrbf.data.dataset import Dataset
from eitrbf.data.phantoms import A
from eitrbf.errors import InputError
from eitrbf.evaluation.tally import error_sums, merit_sums, scores
from eitrbf.progress import progress
from eitrbf.threads import for_blocks, row_blocks

Predict = Callable[[np.ndarray], Any]
BLOCK = 2000  # Frames predicted at a time. Figures of merit come from the first block of each split.


def score(
    predict: Predict, dataset: Dataset, levels: Sequence[float], subset: int | None = None
) -> tuple[list[dict[str, Any]], float]:
    """A row for each split and level, on each split's first `subset` phantoms, and the seconds per frame."""
    mean_image = dataset.splits["train"].images.mean(axis=0)
    rows, seconds, predicted = [], 0.0, 0
    for name, split in dataset.splits.items():
        truths = split.images[:subset]
        # Inclusions cover far less than half of the body, so the median is the background.
        backgrounds = np.median(truths[:BLOCK], axis=1)
        single = (split.phantoms[: len(backgrounds), :, A] > 0).sum(axis=1) == 1
        sums: dict[float, list] = defaultdict(list)
        steps = dataset.noisy_blocks(name, levels, subset, BLOCK)
        for block, level, frames in progress(
            steps, f"Scoring {name}", len(levels) * -(-len(truths) // BLOCK)
        ):
            start = time.perf_counter()
            images = predict(frames)
            seconds, predicted = seconds + time.perf_counter() - start, predicted + len(frames)
            merit = (backgrounds, single) if block.start == 0 else None
            sums[level] += _block_sums(
                checked_images(images, truths[block].shape), truths[block], merit, dataset
            )
        variance = _variance(truths)
        context = {**_constant_errors(truths, mean_image), "frames": len(truths)}
        rows += [
            {"split": name, "test_noise": level, **scores(sums[level], variance), **context}
            for level in levels
        ]
    return rows, seconds / predicted


def checked_images(images: Any, shape: tuple[int, ...]) -> np.ndarray:
    array = np.asarray(images)
    if array.shape != shape:
        raise InputError(f"the model's predict returned shape {array.shape} where {shape} was needed")
    if not np.isfinite([array.min(), array.max()]).all():
        raise InputError("the model's predict returned NaN or infinity")
    return array


def _block_sums(
    images: np.ndarray, truths: np.ndarray, merit: tuple[np.ndarray, np.ndarray] | None, dataset: Dataset
) -> list[dict[str, np.ndarray]]:
    mesh, sums = dataset.geometry.image_mesh, {}

    def add(rows: slice) -> None:
        sums[rows.start] = error_sums(images[rows], truths[rows])
        if merit:
            sums[rows.start] |= merit_sums(images[rows], truths[rows], merit[0][rows], merit[1][rows], mesh)

    for_blocks(add, len(truths), 200)
    return [sums[start] for start in sorted(sums)]  # In order, so that rounding does not depend on threads.


def _variance(truths: np.ndarray) -> float:
    """About the truths' own mean image."""
    mean = truths.mean(axis=0)
    return float(
        sum(((truths[rows] - mean) ** 2).sum() for rows in row_blocks(len(truths), 200)) / truths.size
    )


def _constant_errors(truths: np.ndarray, image: np.ndarray) -> dict[str, float]:
    errors = scores([error_sums(image, truths[rows]) for rows in row_blocks(len(truths), 200)], 0)
    return {"constant_mse": errors["mse"], "constant_mae": errors["mae"]}
