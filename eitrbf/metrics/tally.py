"""The scores of one split, for each phantom and on average, from images that arrive in blocks."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from eitrbf.metrics.errors import ERRORS, agreement, errors
from eitrbf.metrics.lungs import lung_scores
from eitrbf.metrics.merit import dice, greit_figures, relative_error, signed_quarter_set
from eitrbf.metrics.ssim import ssim
from eitrbf.physics.mesh import Mesh
from eitrbf.threads import for_blocks, row_blocks

Row = dict[str, Any]  # "split", "test_noise" (None for measured frames), then the metrics.
ByPhantom = dict[str, np.ndarray]  # For each metric (levels, n), with NaN where it is not defined.
_ROWS_PER_TASK = 250


@dataclass(frozen=True)
class Scores:
    """What a split gives: its scores, and the images and truths to be drawn."""

    rows: list[Row]
    by_phantom: ByPhantom  # Of measured frames, by case.
    images: np.ndarray  # (levels, n, E), or with pixels in place of E
    truths: np.ndarray | None  # (n, E), likewise
    cases: list[Row] = field(default_factory=list)  # A row for each measured frame.
    files: dict[str, bytes] = field(default_factory=dict)


class Tally:
    """Against the `truths` (n, E), of which `single` (n,) marks those with one inclusion.

    The first `kept` images are kept. All get their errors, and the first `judged` every other metric too.
    Chests come with the `regions` (n, E) of their lungs. If the truths `are_changes`, their background is 0.
    """

    def __init__(
        self,
        truths: np.ndarray,
        single: np.ndarray,
        mesh: Mesh,
        levels: Sequence[float],
        kept: int,
        judged: int,
        regions: np.ndarray | None = None,
        are_changes: bool = False,
    ) -> None:
        self.truths = truths
        self.single = single
        self.regions = regions
        self.mesh = mesh
        self.levels = levels
        self._images = np.empty((len(levels), *truths[:kept].shape), np.float32)
        self._values: ByPhantom = defaultdict(lambda: np.full((len(levels), len(truths[:judged])), np.nan))
        self._values |= {name: np.empty((len(levels), len(truths))) for name in ERRORS}
        self._backgrounds = np.zeros((len(truths[:judged]), 1))
        if not are_changes:  # Inclusions cover far less than half of the body.
            for rows in row_blocks(len(self._backgrounds), _ROWS_PER_TASK):
                self._backgrounds[rows] = np.median(truths[rows], axis=1, keepdims=True)

    def add(self, rows: slice, level: float, images: np.ndarray, variances: np.ndarray | None = None) -> None:
        """`variances` are the squared errors that the method expects of its images, if it tells them."""
        place = self.levels.index(level)
        if variances is not None:
            self._values["predicted_mse"][place, rows] = variances.mean(axis=1)
        kept = self._images[place, rows]
        kept[:] = images[: len(kept)]
        found = {}

        def score(part: slice) -> None:
            found[rows.start + part.start] = self._metrics(images[part], rows.start + part.start)

        for_blocks(score, len(images), _ROWS_PER_TASK)
        for first, metrics in sorted(found.items()):
            for name, values in metrics.items():
                self._values[name][place, first : first + len(values)] = values

    def scores(self, split: str, mean_image: np.ndarray) -> Scores:
        """`mean_image` (E,) is the constant predictor's answer. R² is pooled over elements."""
        variance = self._constant_errors(self.truths.mean(axis=0, dtype=float))["mse"]
        constant = self._constant_errors(mean_image)
        context = {"constant_mse": constant["mse"], "constant_mae": constant["mae"]}
        context["frames"] = len(self.truths)
        values = dict(self._values)
        if variance:
            values["r2"] = 1 - values["mse"] / variance
        rows = [
            {"split": split, "test_noise": level, **_means(values, place), **context}
            for place, level in enumerate(self.levels)
        ]
        del values["fourth"]
        return Scores(rows, values, self._images, self.truths[: self._images.shape[1]])

    def _constant_errors(self, image: np.ndarray) -> dict[str, float]:
        parts = (self.truths[rows].astype(float) for rows in row_blocks(len(self.truths), _ROWS_PER_TASK))
        found = [errors(np.tile(image, (len(truths), 1)), truths) for truths in parts]
        return {name: float(np.concatenate([each[name] for each in found]).mean()) for name in found[0]}

    def _metrics(self, images: np.ndarray, first: int) -> dict[str, np.ndarray]:
        """Of the phantoms from the `first` on."""
        images = np.ascontiguousarray(images, float)
        truths = np.ascontiguousarray(self.truths[first : first + len(images)], float)
        found = errors(images, truths)
        backgrounds = self._backgrounds[first : first + len(images)]
        if not len(backgrounds):
            return found
        images = images[: len(backgrounds)]
        truths = truths[: len(backgrounds)]
        changes = images - backgrounds
        true_changes = truths - backgrounds
        found["ssim"] = ssim(images, truths, self.mesh)
        found |= agreement(images, truths, found["mse"][: len(images)])
        found["dice"] = dice(signed_quarter_set(changes), signed_quarter_set(true_changes), self.mesh.areas)
        found["relative_error"] = relative_error(images, truths, self.mesh.areas)
        if self.regions is not None:
            return found | lung_scores(images, truths, self.regions[first : first + len(images)], self.mesh)
        single = self.single[first : first + len(images)]
        for name, values in greit_figures(changes[single], true_changes[single], self.mesh).items():
            found[name] = np.full(len(images), np.nan)
            found[name][single] = values
        return found


def _means(values: ByPhantom, place: int) -> dict[str, float]:
    """At one level. Variances are over all elements of all images."""
    defined = {name: each[place][np.isfinite(each[place])] for name, each in values.items()}
    means = {name: float(each.mean()) for name, each in defined.items() if each.size}
    mse_var = max(0.0, means.pop("fourth") - means["mse"] * means["mse"])
    mae_var = max(0.0, means["mse"] - means["mae"] * means["mae"])
    return means | {"mse_std": mse_var**0.5, "mse_var": mse_var, "mae_std": mae_var**0.5, "mae_var": mae_var}
