"""The image as equal sectors, each seen as if it were turned to the top."""

from collections.abc import Iterator

import numpy as np
from scipy.spatial import KDTree

from eitrbf.data.painting import paint
from eitrbf.data.phantoms import rotation
from eitrbf.models.tuned.inputs import Inputs
from eitrbf.physics.mesh import Mesh

_REACH = 0.14  # How far round a sector its code looks, in radii.
_CODE_LENGTH = 40
_MOST_SAMPLES = 4000


class Sectors:
    """Targets for both stages, painted anew from the moved phantoms, since the mesh itself cannot turn.

    A sector's *cells* are the triangles of all sectors, turned to the top, each shape listed once.
    Its *code* is the leading principal components of the image in and around it.
    """

    def __init__(self, inputs: Inputs, images: np.ndarray) -> None:
        self.inputs, self.mesh, self.images, turns = (
            inputs,
            inputs.task.geometry.image_mesh,
            images,
            inputs.turns,
        )
        x, y = self.mesh.centroids.T
        self.sector = np.floor(np.arctan2(x, y) / (2 * np.pi) * turns + 0.5 + 1e-9).astype(np.int64) % turns
        folded = self.mesh.corners @ np.array([rotation(-2 * np.pi * steps / turns) for steps in self.sector])
        _, first, self.cell = np.unique(
            folded.mean(axis=1).round(8), axis=0, return_index=True, return_inverse=True
        )
        self._cells = Mesh(folded[first].reshape(-1, 2), np.arange(3 * len(first)).reshape(-1, 3))

        distance = KDTree(self._cells.centroids).query(self.mesh.centroids)[0]
        window = np.exp(-((distance / _REACH) ** 2) / 2)
        length = _CODE_LENGTH * (1 if turns > 1 else 3)
        axes = np.linalg.eigh(np.cov((images[:_MOST_SAMPLES] * window).T))[1][:, : -length - 1 : -1]
        self._coding = (window[:, None] * axes).astype(np.float32)

    def cells(self, rows: np.ndarray, mirror: int) -> np.ndarray:
        """(n, turns, cells)"""
        return np.stack(list(self._painted(rows, mirror, self._cells)), axis=1)

    def codes(self, rows: np.ndarray, mirror: int) -> np.ndarray:
        """(n, turns, code length)"""
        return np.stack(list(self._painted(rows, mirror, self.mesh)), axis=1) @ self._coding

    def _painted(self, rows: np.ndarray, mirror: int, mesh: Mesh) -> Iterator[np.ndarray]:
        """The phantoms with each sector in turn at the top."""
        # A normalised image is the painted one times a number, which its background shows.
        scale = np.median(self.images[rows], axis=1, keepdims=True)
        for steps in range(self.inputs.turns):
            yield (scale * paint(self.inputs.phantoms(rows, -steps, mirror), mesh)).astype(np.float32)
