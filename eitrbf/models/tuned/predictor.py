"""The fitted network."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import sparse

from eitrbf.models.network.cascade import Cascade, affine
from eitrbf.models.network.layer import Network
from eitrbf.models.tuned.encoder import Encoder
from eitrbf.threads import for_blocks, row_blocks

_FRAMES_AT_A_TIME = 1000
_PIECES_PER_TASK = 1024  # That one thread takes through a cascade at a time, so that they stay in its cache.
_IMAGES_PER_TASK = 64  # A sparse product first transposes the cells, which is slow outside the cache.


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
        cells = np.empty((len(inputs), self.outputs), np.float32)

        def fill(rows: slice) -> None:
            seen = affine(inputs[rows], self.views).swapaxes(0, 1)
            cells[rows] = self.cascade.predict(seen.reshape(-1, seen.shape[2])).reshape(len(seen), -1)

        for_blocks(fill, len(inputs), -(-_PIECES_PER_TASK // len(self.views)))
        return cells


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
        for rows in row_blocks(len(frames), _FRAMES_AT_A_TIME):
            norms = np.linalg.norm(frames[rows], axis=1, keepdims=True)
            boost = np.maximum(self.faint / (norms + 1e-9), 1)
            inputs = self.encoder(frames[rows] * boost)
            if self.second is None:
                cells = self.first.predict(inputs)
            else:
                codes = sector_inputs(self.first, inputs, self.sectors, self.level_weight)
                cells = self.second.predict(codes)
            images[rows] = self._joined(cells.reshape(len(inputs), -1)) / boost
        return images.clip(*self.limits, out=images) if self.limits else images

    def _joined(self, cells: np.ndarray) -> np.ndarray:
        """(n, sectors × cells) -> (n, E)"""
        images = np.empty((len(cells), len(self.cell)))

        def fill(rows: slice) -> None:
            images[rows] = cells[rows] @ self._joining

        for_blocks(fill, len(cells), _IMAGES_PER_TASK)
        return images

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
