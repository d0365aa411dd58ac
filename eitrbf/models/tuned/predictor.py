"""The fitted two-stage network."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import sparse

from eitrbf.models.network.layer import Network
from eitrbf.models.tuned.encoder import Encoder
from eitrbf.threads import row_blocks

_FRAMES_AT_A_TIME = 1000


@dataclass(frozen=True, eq=False)
class Affine:
    weights: np.ndarray
    intercept: np.ndarray

    def predict(self, inputs: np.ndarray) -> np.ndarray:
        return inputs @ self.weights + self.intercept


def sector_inputs(
    first: Network | Affine, inputs: np.ndarray, sectors: int, level_weight: float
) -> np.ndarray:
    """(n, d) -> (n × sectors, code length + 1): each sector's estimated code, and the frame's noise level."""
    codes = first.predict(inputs).reshape(len(inputs) * sectors, -1)
    return np.hstack([codes, level_weight * inputs[:, -1:].repeat(sectors, axis=0)])


@dataclass(frozen=True, eq=False)
class TunedNetwork:
    """`first` sees the whole frame. It gives each sector's cells, or the code from which `second` gives them."""

    encoder: Encoder
    first: Network | Affine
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
            images[rows] = cells.reshape(len(inputs), -1) @ self._joining / boost
        return images.clip(*self.limits, out=images) if self.limits else images

    @cached_property
    def _joining(self) -> sparse.csr_array:
        """(sectors × cells, E)"""
        cells = len(self.second.intercept) if self.second else len(self.first.intercept) // self.sectors
        places = (
            (self.sector * cells + self.cell).ravel(),
            np.arange(len(self.cell)).repeat(self.cell.shape[1]),
        )
        return sparse.csr_array((self.shares.ravel(), places), shape=(self.sectors * cells, len(self.cell)))
