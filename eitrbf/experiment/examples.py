"""The first few phantoms of each test set with a run's images of them, kept for pictures and reports."""

import io
from dataclasses import dataclass
from typing import ClassVar, Self

import numpy as np

from eitrbf.experiment.result import Gallery
from eitrbf.physics.mesh import Mesh

SHOWN = 6
_MOST_LEVELS = 6  # In one picture.


@dataclass(frozen=True)
class Examples:
    FILE: ClassVar[str] = "examples.npz"

    mesh: Mesh
    levels: list[float]
    truths: dict[str, np.ndarray]  # By split: (phantoms, E)
    images: dict[str, np.ndarray]  # By split: (levels, phantoms, E)
    unit: str

    def gallery(self, split: str, rows: dict[str, np.ndarray], title: str) -> Gallery:
        """`rows` under the truth. The truth sets the scale, so that it is the same in every run."""
        truth = self.truths[split]
        limits = (0.0, float(truth.max()))
        return Gallery({"truth": truth, **rows}, self.mesh, title=title, unit=self.unit, limits=limits)

    def galleries(self) -> dict[str, Gallery]:
        shown = np.unique(np.linspace(0, len(self.levels) - 1, _MOST_LEVELS).round().astype(int))
        return {
            split: self.gallery(
                split, {f"{100 * self.levels[i]:g}% noise": images[i] for i in shown}, f"Split: {split}"
            )
            for split, images in self.images.items()
        }

    def to_bytes(self) -> bytes:
        arrays: dict = {f"truth.{split}": truth.astype(np.float32) for split, truth in self.truths.items()}
        arrays |= {f"image.{split}": images.astype(np.float32) for split, images in self.images.items()}
        file = io.BytesIO()
        np.savez(
            file,
            nodes=self.mesh.nodes,
            triangles=self.mesh.triangles,
            levels=self.levels,
            unit=self.unit,
            **arrays,
        )
        return file.getvalue()

    @classmethod
    def from_bytes(cls, content: bytes) -> Self:
        with np.load(io.BytesIO(content), allow_pickle=False) as arrays:
            splits = [name.removeprefix("truth.") for name in arrays if name.startswith("truth.")]
            truths, images = (
                {split: arrays[f"{part}.{split}"] for split in splits} for part in ("truth", "image")
            )
            mesh = Mesh(arrays["nodes"], arrays["triangles"])
            return cls(mesh, arrays["levels"].tolist(), truths, images, str(arrays["unit"]))
