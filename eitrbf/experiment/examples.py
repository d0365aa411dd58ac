"""A run's images and their truths, kept for pictures.

`Examples.FILE` has the first few phantoms of each test set, or every measured case. `Examples.LARGE_FILE` has all
of `test`, to the 256 shades that a picture shows, so that any phantom can be drawn without the model.
"""

import io
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, ClassVar, Self

import numpy as np

from eitrbf.physics.mesh import Mesh

if TYPE_CHECKING:
    from eitrbf.datasets.dataset import Dataset
    from eitrbf.metrics.tally import Scores

SHOWN = 6  # Phantoms in a picture, unless the user picks others.
_MOST_KEPT_VALUES = 16_000_000
_LAST_SHADE = 255
_MOST_LEVELS = 6  # In one picture.
_MOST_COLUMNS = 12
_SIGNED_UNITS = {"contrast": "contrast: plastic −1, metal 1", "classes": "plastic −1, water 0, metal 1"}


def kept_phantoms(levels: int, triangles: int) -> int:
    return max(SHOWN, _MOST_KEPT_VALUES // (levels * triangles))


@dataclass(frozen=True)
class Gallery:
    """A grid of images on one colour scale: a row for each label, a column for each case."""

    rows: Mapping[str, np.ndarray]  # (cases, E) on `mesh`, or (cases, H, W) with row 0 on top and NaN outside
    mesh: Mesh
    columns: Sequence[str]
    title: str
    unit: str
    limits: tuple[float, float]  # Where they have both signs, zero is drawn grey, between blue and red.


@dataclass(frozen=True)
class Examples:
    FILE: ClassVar[str] = "examples.npz"
    LARGE_FILE: ClassVar[str] = "images.npz"

    mesh: Mesh
    levels: list[float]
    truths: dict[str, np.ndarray]  # By split: (phantoms, E). Measured frames may have none.
    images: dict[str, np.ndarray]  # By split: (levels, phantoms, E)
    unit: str
    cases: list[str]  # The names of measured frames.

    @classmethod
    def of(cls, dataset: Dataset, scores: Mapping[str, Scores]) -> Self:
        unit = "normalised conductivity" if dataset.instrument.scaling.unit_norm else "conductivity"
        if dataset.quantity == "ventilation":
            unit = "fall of conductivity"
        if dataset.geometry.forward is None:
            unit = "as in the file"
        return cls(
            dataset.geometry.image_mesh,
            list(dataset.levels("test")),
            {split: each.truths for split, each in scores.items() if each.truths is not None},
            {split: each.images for split, each in scores.items()},
            _SIGNED_UNITS.get(dataset.quantity, unit),
            list(dataset.splits["test"].cases),
        )

    def picked(self, phantoms: Iterable[int]) -> Self:
        """Those of these phantoms, counted from 0, that each split has."""
        wanted = np.fromiter(phantoms, int)
        images = {split: each[:, wanted[wanted < each.shape[1]]] for split, each in self.images.items()}
        truths = {split: each[wanted[wanted < len(each)]] for split, each in self.truths.items()}
        cases = [self.cases[place] for place in wanted if place < len(self.cases)]
        return replace(self, truths=truths, images=images, cases=cases)

    def pages(
        self, split: str, rows: dict[str, np.ndarray], title: str, columns: Sequence[str] = ()
    ) -> dict[str, Gallery]:
        """`rows` under the truth, by the ending of each page's name. The scale is the same in every run."""
        columns = self.cases or columns
        limits = (-1.0, 1.0)
        if split in self.truths:
            truth = self.truths[split]
            rows = {"truth": truth, **rows}
            if self.cases and self.unit == _SIGNED_UNITS["contrast"]:
                title = (
                    f"{title} (pale discs stand for polygons)" if title else "Pale discs stand for polygons"
                )
            if self.unit not in _SIGNED_UNITS.values():
                limits = (-np.abs(truth).max() if truth.min() < 0 else 0.0, np.abs(truth).max())
        pages = {}
        for number, first in enumerate(range(0, self.images[split].shape[1], _MOST_COLUMNS), 1):
            shown = slice(first, first + _MOST_COLUMNS)
            cut = {label: images[shown] for label, images in rows.items()}
            ending = f"_{number}" if first else ""
            pages[ending] = Gallery(cut, self.mesh, columns[shown], title, self.unit, limits)
        return pages

    def galleries(self) -> dict[str, Gallery]:
        """A run's own pictures, by file name without the ending."""
        shown = np.unique(np.linspace(0, len(self.levels) - 1, _MOST_LEVELS).round().astype(int))
        galleries: dict[str, Gallery] = {}
        for split, images in self.images.items():
            rows = {"image" if self.cases else f"{100 * self.levels[i]:g}% noise": images[i] for i in shown}
            pages = self.pages(split, rows, "Measured frames" if self.cases else f"Split: {split}")
            galleries |= {split + ending: gallery for ending, gallery in pages.items()}
        return galleries

    def to_bytes(self, in_8_bits: bool = False) -> bytes:
        arrays: dict = {f"truth.{split}": truth.astype(np.float32) for split, truth in self.truths.items()}
        arrays |= {f"image.{split}": np.asarray(images, np.float32) for split, images in self.images.items()}
        if in_8_bits:
            for name, values in list(arrays.items()):
                low = values.min(axis=-1, keepdims=True)
                step = (values.max(axis=-1, keepdims=True) - low) / _LAST_SHADE
                shades = values - low
                shades /= np.where(step > 0, step, 1)
                arrays[name] = np.rint(shades, out=shades).astype(np.uint8)
                arrays |= {f"low.{name}": low, f"step.{name}": step}
        arrays |= {"nodes": self.mesh.nodes, "triangles": self.mesh.triangles}
        file = io.BytesIO()
        np.savez(file, levels=self.levels, unit=self.unit, cases=self.cases, **arrays)
        return file.getvalue()

    @classmethod
    def from_bytes(cls, content: bytes) -> Self:
        with np.load(io.BytesIO(content), allow_pickle=False) as arrays:
            truths, images = (
                {name.removeprefix(part): _values(arrays, name) for name in arrays if name.startswith(part)}
                for part in ("truth.", "image.")
            )
            mesh = Mesh(arrays["nodes"], arrays["triangles"])
            cases = arrays["cases"].tolist() if "cases" in arrays else []  # Format 1 had none.
            return cls(mesh, arrays["levels"].tolist(), truths, images, str(arrays["unit"]), cases)


def _values(arrays: Mapping[str, np.ndarray], name: str) -> np.ndarray:
    if f"step.{name}" in arrays:
        return arrays[f"low.{name}"] + arrays[f"step.{name}"] * arrays[name]
    return arrays[name]
