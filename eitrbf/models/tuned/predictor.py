"""The fitted two-stage network."""

from dataclasses import dataclass

import numpy as np

from eitrbf.models.network import Network
from eitrbf.models.tuned.encoder import Encoder
from eitrbf.threads import row_blocks


def sector_inputs(first: Network, inputs: np.ndarray, turns: int, level_weight: float) -> np.ndarray:
    """(n, d) -> (n × turns, code length + 1): each sector's estimated code, and the frame's noise level."""
    codes = first.predict(inputs).reshape(len(inputs) * turns, -1)
    return np.hstack([codes, level_weight * inputs[:, -1:].repeat(turns, axis=0)])


@dataclass(frozen=True, eq=False)
class TunedNetwork:
    """`first` sees the whole frame. It gives each sector's cells, or the code from which `second` gives them."""

    encoder: Encoder
    first: Network
    second: Network | None
    level_weight: float
    sector: np.ndarray  # (E,): each triangle's sector
    cell: np.ndarray  # (E,): and its cell there
    turns: int
    limits: tuple[float, float] | None  # Of the training images.

    def predict(self, frames: np.ndarray) -> np.ndarray:
        images = np.empty((len(frames), len(self.cell)))
        for rows in row_blocks(len(frames), 2000):
            inputs = self.encoder(frames[rows])
            if self.second is None:
                cells = self.first.predict(inputs)
            else:
                cells = self.second.predict(sector_inputs(self.first, inputs, self.turns, self.level_weight))
            images[rows] = cells.reshape(len(inputs), self.turns, -1)[:, self.sector, self.cell]
        return images.clip(*self.limits, out=images) if self.limits else images
