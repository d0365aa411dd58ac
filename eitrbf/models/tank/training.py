"""Fits the network of `network.py` to simulated tanks, once for each ring and protocol."""

import sys

import numpy as np
from scipy import linalg

from eitrbf.data.cache import Cache
from eitrbf.data.phantoms import rotation
from eitrbf.data.tanks import Tank, with_noise
from eitrbf.models.kmeans import kmeans
from eitrbf.models.moments import sum_moments
from eitrbf.models.tank.contrast import paint_contrast
from eitrbf.models.tank.network import TankNetwork, components, hidden_layer
from eitrbf.physics.mesh import Mesh
from eitrbf.physics.overlap import transfer_matrix
from eitrbf.physics.rings import ring_mesh
from eitrbf.seeds import generator

# These were chosen on simulated tanks alone.
_SECTORS = 16
_CELL_RINGS = 20
_MOST_COMPONENTS = 200
_CODE_LENGTH = 20
_WHITENING = 0.15
_MOST_CENTRES = 1500
_VIEWS_PER_PHANTOM = 8
_PENALTY = 1e-5  # As a share of a feature's sum of squares.


def tank_network(tank: Tank, phantoms: int, seed: int, cache: Cache) -> TankNetwork:
    def build() -> list[dict[str, np.ndarray]]:
        print("Training a network for this tank, once. This takes under a minute.", file=sys.stderr)
        return [vars(_train(tank, phantoms, generator(seed, "tank network")))]

    return TankNetwork(**cache.arrays("tank-network", [tank.key, phantoms, seed], build))


def _train(tank: Tank, count: int, rng: np.random.Generator) -> TankNetwork:
    phantoms, changes = tank.simulate(count, rng)
    cells, closeness = _sector_cells()
    contrasts = paint_contrast(phantoms, cells).reshape(count, _SECTORS, -1)
    basis, exact = _principal_components(changes)

    # The components are white, so their products with the images are the linear estimate.
    linear = (exact.T @ contrasts.reshape(count, -1) / count).reshape(-1, _SECTORS, contrasts.shape[2])
    linear = linear.transpose(1, 0, 2)

    def measured(rows: np.ndarray) -> np.ndarray:
        values, noise = with_noise(changes[rows], rng)
        return components(basis, values, np.ones(values.shape, bool), noise)

    seen = (measured(np.arange(min(count, 2000))) @ linear).reshape(-1, contrasts.shape[2])
    variances, axes = np.linalg.eigh(seen.T @ seen / len(seen))
    coding = axes[:, -_CODE_LENGTH:] * variances[-_CODE_LENGTH:] ** (-_WHITENING / 2)
    views = linear @ (coding / np.sqrt(np.mean(np.sum((seen @ coding) ** 2, axis=1))))

    chosen = [rng.permutation(count)[: count * _VIEWS_PER_PHANTOM // _SECTORS] for _ in views]
    codes = np.vstack([measured(rows) @ view for rows, view in zip(chosen, views, strict=True)])
    targets = np.vstack([contrasts[rows, sector] for sector, rows in enumerate(chosen)])
    k = min(_MOST_CENTRES, count // 4)
    centres = kmeans(rng.choice(codes, 8 * k, replace=False), k, rng).astype(np.float32)
    layer = hidden_layer(centres)
    at_rest = layer(np.zeros((1, _CODE_LENGTH)))
    moments = sum_moments(((features - at_rest, y) for features, y in layer.batches(codes, targets)), False)
    weights = moments.ridge(_PENALTY * moments.gram.diagonal().mean()).astype(np.float32)

    blend = (transfer_matrix(cells, tank.mesh) * closeness).tocoo()
    shares = (blend.data / blend.sum(axis=1)[blend.row]).astype(np.float32)
    return TankNetwork(basis, views, centres, weights, shares, np.column_stack([blend.row, blend.col]))


def _principal_components(changes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """A basis (M, r) and components (n, r) of unit variance, with changes ≈ components @ basisᵀ."""
    precise, size = changes.astype(float), changes.shape[1]
    count = min(_MOST_COMPONENTS, size, len(changes) // 4)
    variances, axes = linalg.eigh(
        precise.T @ precise / len(changes), subset_by_index=(size - count, size - 1)
    )
    kept = variances > 1e-9 * variances[-1]
    axes, deviations = axes[:, kept], np.sqrt(variances[kept])
    return axes * deviations, (changes @ axes / deviations).astype(np.float32)


def _sector_cells() -> tuple[Mesh, np.ndarray]:
    """The triangles of every sector, which reaches to its neighbours' middles, and their weights."""
    disc = ring_mesh(_CELL_RINGS)
    step = 2 * np.pi / _SECTORS
    closeness = 1 - np.abs(np.arctan2(*disc.centroids.T)) / step
    # At the centre a triangle is wider than a sector.
    kept = (closeness > 0) | (np.hypot(*disc.centroids.T) < 1 / _CELL_RINGS)
    corners = np.vstack([disc.corners[kept] @ rotation(step * sector) for sector in range(_SECTORS)])
    cells = Mesh(corners.reshape(-1, 2), np.arange(3 * len(corners)).reshape(-1, 3))
    return cells, np.tile(closeness[kept].clip(0.01), _SECTORS)
