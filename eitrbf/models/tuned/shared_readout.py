"""A Tikhonov read-out that is the same for every turn of the ring, with λ chosen on held-out rows.

Turning the body by one step shifts both the features (turns, k) and the targets (turns, P) along
their first axis. A read-out that respects this is block circulant, so a Fourier transform along
that axis splits it into small independent systems, and each sample counts once for every turn.
With one turn it is the plain read-out.
"""

from dataclasses import replace

import numpy as np
from scipy.linalg import lapack

from eitrbf.models.network.layer import HiddenLayer, Network
from eitrbf.models.network.moments import Moments, MomentSums
from eitrbf.threads import for_blocks

_SHARES = 10.0 ** np.array([-2, -4, -5, -6])  # λ, as a share of the mean of the Gram matrix's diagonal.


class SharedReadout:
    def __init__(self, layer: HiddenLayer, turns: int) -> None:
        self.layer = layer
        self.turns = turns
        angles = 2 * np.pi * np.arange(turns) / turns
        waves = []
        for frequency in range(turns // 2 + 1):
            has_sine = 0 < 2 * frequency < turns
            cos, sin = np.cos(frequency * angles), np.sin(frequency * angles)
            waves.append(np.array([cos, sin] if has_sine else [cos]))
        # Orthonormal rows: one for the frequencies 0 and turns / 2, two for the others.
        self.waves = [
            (rows / np.linalg.norm(rows, axis=1, keepdims=True)).astype(np.float32) for rows in waves
        ]
        self.sums = [MomentSums() for _ in waves]
        self.means: tuple[np.ndarray, np.ndarray] | None = None
        self.before_held_out: list[Moments] = []

    def add(self, inputs: np.ndarray, targets: np.ndarray, is_held_out: bool) -> None:
        """Inputs (n, d) and targets (n, turns, P). Held-out rows come last; they choose λ, then join the rest."""
        if is_held_out and not self.before_held_out:
            self.before_held_out = self._moments()
        shape = (len(inputs), self.turns, len(self.layer.centres) // self.turns)
        if self.means is None:  # Near enough: these wide functions can make up a small constant.
            self.means = self.layer(inputs).reshape(shape).mean(axis=(0, 1)), targets.mean(axis=(0, 1))
        feature_mean, target_mean = self.means
        basis = np.vstack(self.waves)
        edges = np.cumsum([0, *map(len, self.waves)])
        features = np.empty(shape, self.layer.centres.dtype)
        targets = basis @ (targets - target_mean)

        def transform(rows: slice) -> None:
            block = self.layer.block(inputs[rows]).reshape(-1, *shape[1:])
            np.matmul(basis, np.subtract(block, feature_mean, out=block), out=features[rows])

        def add_frequency(one: slice) -> None:
            waves = slice(edges[one.start], edges[one.stop])
            self.sums[one.start].add(
                *(array[:, waves].reshape(len(inputs), -1) for array in (features, targets))
            )

        for_blocks(transform, len(inputs), self.layer.rows_per_task)
        for_blocks(add_frequency, len(self.waves), 1)

    def network(self) -> tuple[Network, float, float]:
        """The network, its λ, and the held-out MSE of the targets."""
        assert self.means is not None
        whole = self._moments()
        pairs = [(part, total - part) for total, part in zip(whole, self.before_held_out, strict=True)]
        shares = [len(waves) / self.turns for waves in self.waves]
        scale = float(np.mean([np.diag(moments.gram).mean() for moments in whole])) or 1.0
        best = 0.0
        least = np.inf
        for lam in _SHARES * scale:
            error = np.dot(shares, [held.mean_squared_error(_safe_ridge(part, lam)) for part, held in pairs])
            if error >= least:
                break
            best = lam
            least = error
        feature_mean, target_mean = self.means
        weights = np.zeros((self.turns, len(feature_mean), self.turns, len(target_mean)), np.float32)
        for waves, moments in zip(self.waves, whole, strict=True):
            block = _safe_ridge(moments, best).astype(np.float32)
            block = block.reshape(len(waves), len(feature_mean), len(waves), -1)
            weights += np.einsum("ag,akbp,bh->gkhp", waves, block, waves, optimize=True)
        matrix = weights.reshape(len(self.layer.centres), -1)
        intercept = np.tile(target_mean, self.turns) - np.tile(feature_mean, self.turns) @ matrix
        return Network(self.layer, matrix, intercept), float(best), float(least)

    def _moments(self) -> list[Moments]:
        return [
            _over_all_turns(sums.moments()) if len(waves) == 2 else sums.moments()
            for waves, sums in zip(self.waves, self.sums, strict=True)
        ]


def _safe_ridge(moments: Moments, lam: float) -> np.ndarray:
    """Single precision leaves the Gram matrix with small negative eigenvalues. A λ that barely outweighs
    them gives huge weights, so it is raised until a third of it would do.
    """
    identity = np.eye(len(moments.gram))
    while lapack.dpotrf(moments.gram + lam / 3 * identity, overwrite_a=True, clean=False)[1] and lam < np.inf:
        lam *= 3
    return moments.ridge(lam)


def _over_all_turns(moments: Moments) -> Moments:
    """A turn rotates each (cosine, sine) pair. Averaged over turns, [[A, B], [C, D]] keeps A + D and B − C."""

    def averaged(matrix: np.ndarray) -> np.ndarray:
        (a, b), (c, d) = (np.hsplit(half, 2) for half in np.vsplit(matrix, 2))
        return np.block([[a + d, b - c], [c - b, a + d]]) / 2

    return replace(moments, gram=averaged(moments.gram), cross=averaged(moments.cross))
