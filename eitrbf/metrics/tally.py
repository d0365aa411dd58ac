"""The scores of one split, from images that arrive in blocks."""

from collections import defaultdict
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from eitrbf.metrics.merit import dice, greit_figures, relative_error, signed_quarter_set
from eitrbf.physics.mesh import Mesh
from eitrbf.threads import fast_kernel, for_blocks, row_blocks

Row = dict[str, Any]  # "split", "test_noise" (None for measured frames), then the metrics.
Sums = dict[str, np.ndarray]  # Each entry is (sum, count), so that those of blocks add up.
SHOWN = 6  # Phantoms in a picture.
_ROWS_PER_TASK = 200


@dataclass(frozen=True)
class Scores:
    """What a split gives: its rows of scores, and the images and truths to be drawn."""

    rows: list[Row]
    images: np.ndarray  # (levels, n, E), or with pixels in place of E
    truths: np.ndarray | None  # (n, E), likewise
    cases: list[Row] = field(default_factory=list)  # A row for each measured frame.
    files: dict[str, bytes] = field(default_factory=dict)


class Tally:
    """Errors against the `truths` (n, E). `single` (n,) marks those with one inclusion."""

    def __init__(self, truths: np.ndarray, single: np.ndarray, mesh: Mesh) -> None:
        self.truths = truths
        self.single = single
        self.mesh = mesh
        self._sums: dict[float, list[Sums]] = defaultdict(list)
        self._shown: list[np.ndarray] = []
        self._backgrounds = np.empty(0)

    def add(self, rows: slice, level: float, images: np.ndarray) -> None:
        """Figures of merit come from the first block alone."""
        truths = self.truths[rows]
        is_first = rows.start == 0
        if is_first:
            self._shown.append(images[:SHOWN].copy())
        if not len(self._backgrounds):  # Inclusions cover far less than half of the body.
            self._backgrounds = np.median(truths, axis=1, keepdims=True)
        sums = {}

        def add_part(part: slice) -> None:
            sums[part.start] = _error_sums(images[part], truths[part])
            if is_first:
                sums[part.start] |= self._merit_sums(images[part], part)

        for_blocks(add_part, len(truths), _ROWS_PER_TASK)
        # In order, so that rounding does not depend on threads.
        self._sums[level] += [sums[start] for start in sorted(sums)]

    def scores(self, split: str, mean_image: np.ndarray) -> Scores:
        """`mean_image` (E,) is the constant predictor's answer."""
        variance = self._constant_errors(self.truths.mean(axis=0, dtype=float))["mse"]
        constant = self._constant_errors(mean_image)
        context = {"constant_mse": constant["mse"], "constant_mae": constant["mae"]}
        context["frames"] = len(self.truths)
        rows = [
            {"split": split, "test_noise": level, **_means(sums, variance), **context}
            for level, sums in self._sums.items()
        ]
        return Scores(rows, np.stack(self._shown), self.truths[:SHOWN])

    def _constant_errors(self, image: np.ndarray) -> dict[str, float]:
        parts = row_blocks(len(self.truths), _ROWS_PER_TASK)
        images = np.broadcast_to(image, self.truths.shape)
        return _means([_error_sums(images[part], self.truths[part]) for part in parts], 0)

    def _merit_sums(self, images: np.ndarray, part: slice) -> Sums:
        truths = self.truths[part]
        single = self.single[part]
        areas = self.mesh.areas
        changes = images - self._backgrounds[part]
        true_changes = truths - self._backgrounds[part]
        figures = {
            "dice": dice(signed_quarter_set(changes), signed_quarter_set(true_changes), areas),
            "relative_error": relative_error(images, truths, areas),
            **greit_figures(changes[single], true_changes[single], self.mesh),
        }
        return {name: np.array([np.nansum(each), np.isfinite(each).sum()]) for name, each in figures.items()}


def _error_sums(images: np.ndarray, truths: np.ndarray) -> Sums:
    totals = _power_sums(np.ascontiguousarray(images, float), np.ascontiguousarray(truths, float))
    names = ("mae", "mse", "fourth")
    return {name: np.array([total, truths.size]) for name, total in zip(names, totals, strict=True)}


@fast_kernel
def _power_sums(images: np.ndarray, truths: np.ndarray) -> tuple[float, float, float]:
    """Σ|e|, Σe² and Σe⁴ of the errors e = images − truths, both (n, E), in one pass."""
    absolute = squares = fourths = 0.0
    for row in range(len(truths)):
        for element in range(truths.shape[1]):
            error = images[row, element] - truths[row, element]
            square = error * error
            absolute += abs(error)
            squares += square
            fourths += square * square
    return absolute, squares, fourths


def _means(blocks: list[Sums], truth_variance: float) -> dict[str, float]:
    """Variances are over all elements of all images, and R² is pooled over elements."""
    totals: Sums = defaultdict(lambda: np.zeros(2))
    for block in blocks:
        for name, sums in block.items():
            totals[name] += sums
    means = {name: float(total / count) for name, (total, count) in totals.items() if count}
    mse = means.pop("mse")
    mae = means.pop("mae")
    mse_var = max(0.0, means.pop("fourth") - mse * mse)
    mae_var = max(0.0, mse - mae * mae)
    r2 = {"r2": 1 - mse / truth_variance} if truth_variance else {}
    spreads = {"mse_std": mse_var**0.5, "mse_var": mse_var, "mae_std": mae_var**0.5, "mae_var": mae_var}
    return {**r2, "mse": mse, "mae": mae, **spreads, **means}
