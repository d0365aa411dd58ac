"""The RBF network for water tanks.

A Wiener filter first estimates the change's principal components from the channels that work, at the
frame's own noise level. The disc is then seen as overlapping sectors, each turned to the top. A sector's
*code* is its linear image in a few numbers, and one RBF network turns any sector's code into its cells.
So the network learns from every sector, and needs to know only what a sector can hold.
"""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from eitrbf.data.measured.reciprocity import by_pattern
from eitrbf.data.tanks import MODEL_ERROR
from eitrbf.models.network import HiddenLayer, Network
from eitrbf.models.tank.contrast import conductivity
from eitrbf.threads import row_blocks

_FAINT = 0.04  # The RMS change below which the network has seen too few phantoms.
_WIDTH = 3.0  # Codes have an RMS length of 1.


def components(basis: np.ndarray, values: np.ndarray, alive: np.ndarray, noise: np.ndarray) -> np.ndarray:
    """(n, r): the mean of z ~ N(0, I), given values (n, M) = basis @ z + noise on the channels alive."""
    estimates = np.empty((len(values), basis.shape[1]), np.float32)
    for rows, mask in by_pattern(alive):
        seen, changes = basis[mask], values[rows][:, mask]
        strengths, axes = np.linalg.eigh(seen.T @ seen)
        variance = noise[rows] ** 2 + MODEL_ERROR**2 * np.mean(changes**2, axis=1) + 1e-9
        estimates[rows] = (changes @ seen @ axes / (strengths.clip(0) + variance[:, None])) @ axes.T
    return estimates


def _boost(values: np.ndarray, noise: np.ndarray) -> np.ndarray:
    """(n,): faint changes are linear in the image, so they are imaged at a size that the network knows."""
    size = np.sqrt(np.mean(values**2, axis=1))
    return np.maximum(_FAINT / (np.maximum(size, noise) + 1e-5), 1)


def hidden_layer(centres: np.ndarray) -> HiddenLayer:
    return HiddenLayer(centres, np.full(len(centres), _WIDTH, centres.dtype), "exponential")


@dataclass(frozen=True, eq=False)
class TankNetwork:
    """Plain arrays, so that the cache can hold them."""

    basis: np.ndarray  # (M, r): principal components of relative changes, times their deviations
    views: np.ndarray  # (sectors, r, code length)
    centres: np.ndarray  # (k, code length)
    weights: np.ndarray  # (k, cells)
    shares: np.ndarray  # With `places` (entries, 2), the sparse map from all sectors' cells to triangles.
    places: np.ndarray

    def predict(self, values: np.ndarray, alive: np.ndarray, noise: np.ndarray) -> np.ndarray:
        """Relative changes (n, M) -> conductivity (n, E) on the tank's mesh, relative to the water."""
        layer, (sectors, _, length) = hidden_layer(self.centres), self.views.shape
        # No change gives no contrast.
        network = Network(layer, self.weights, -layer(np.zeros((1, length)))[0] @ self.weights)
        triangles = self.places[:, 0].max() + 1
        blend = sparse.csr_array((self.shares, self.places.T), (triangles, sectors * self.weights.shape[1]))
        boost = _boost(values, noise)
        estimates = components(self.basis, values * boost[:, None], alive, noise * boost)
        images = np.empty((len(values), triangles), np.float32)
        for rows in row_blocks(len(values), 500):
            codes = (estimates[rows] @ self.views).transpose(1, 0, 2)
            cells = network.predict(codes.reshape(-1, length)).reshape(len(codes), -1)
            images[rows] = conductivity(cells @ blend.T / boost[rows, None])
        return images
