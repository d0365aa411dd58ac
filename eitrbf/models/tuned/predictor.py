"""The fitted network."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import sparse

from eitrbf.models.network.cascade import Cascade, affine
from eitrbf.models.network.layer import Network
from eitrbf.models.tuned.encoder import Encoder
from eitrbf.threads import for_blocks

_PIECES_PER_TASK = (
    1024  # That one thread takes from frame to image at a time, so that they stay in its cache.
)


@dataclass(frozen=True, eq=False)
class Affine:
    weights: np.ndarray
    intercept: np.ndarray

    def predict(self, inputs: np.ndarray) -> np.ndarray:
        return inputs @ self.weights + self.intercept


@dataclass(frozen=True, eq=False)
class SharedCascade:
    """One cascade gives the cells of every piece, each from its own view of the inputs."""

    views: np.ndarray  # (pieces, d + 1, w): see `views.py`
    cascade: Cascade

    @property
    def outputs(self) -> int:
        return len(self.views) * self.cascade.readouts[-1].shape[1]

    def predict(self, inputs: np.ndarray) -> np.ndarray:
        """(n, d) -> (n, pieces × cells)"""
        seen = affine(inputs, self.views).swapaxes(0, 1)
        return self.cascade.predict(seen.reshape(-1, seen.shape[2])).reshape(len(inputs), -1)


First = Network | Affine | SharedCascade


def sector_inputs(first: First, inputs: np.ndarray, sectors: int, level_weight: float) -> np.ndarray:
    """(n, d) -> (n × sectors, code length + 1): each sector's estimated code, and the frame's noise level."""
    codes = first.predict(inputs).reshape(len(inputs) * sectors, -1)
    return np.hstack([codes, level_weight * inputs[:, -1:].repeat(sectors, axis=0)])


@dataclass(frozen=True, eq=False)
class TunedNetwork:
    """`first` sees the whole frame. It gives each sector's cells, or the code from which `second` gives them."""

    encoder: Encoder
    first: First
    second: Network | None
    level_weight: float
    sectors: int
    sector: np.ndarray  # With `cell` and `shares`, all (E, v): see `Cut`. A tile counts as a sector.
    cell: np.ndarray
    shares: np.ndarray
    limits: tuple[float, float] | None  # Of the training images.
    # A change of a smaller norm is linear in its image, and so is imaged at this size and scaled back.
    faint: float = 0.0

    def predict(self, frames: np.ndarray) -> np.ndarray:
        images = np.empty((len(frames), len(self.cell)))

        def fill(rows: slice) -> None:
            images[rows] = self._images(frames[rows])

        for_blocks(fill, len(frames), -(-_PIECES_PER_TASK // self.sectors))
        return images

    def _images(self, frames: np.ndarray) -> np.ndarray:
        norms = np.linalg.norm(frames, axis=1, keepdims=True)
        boost = np.maximum(self.faint / (norms + 1e-9), 1)
        inputs = self.encoder(frames * boost)
        if self.second is None:
            cells = self.first.predict(inputs)
        else:
            cells = self.second.predict(sector_inputs(self.first, inputs, self.sectors, self.level_weight))
        images = cells.reshape(len(inputs), -1) @ self._joining / boost
        return images.clip(*self.limits) if self.limits else images

    @cached_property
    def _joining(self) -> sparse.csr_array:
        """(sectors × cells, E)"""
        if self.second:
            cells = len(self.second.intercept)
        elif isinstance(self.first, SharedCascade):
            cells = self.first.outputs // self.sectors
        else:
            cells = len(self.first.intercept) // self.sectors
        places = (
            (self.sector * cells + self.cell).ravel(),
            np.arange(len(self.cell)).repeat(self.cell.shape[1]),
        )
        return sparse.csr_array((self.shares.ravel(), places), shape=(self.sectors * cells, len(self.cell)))
