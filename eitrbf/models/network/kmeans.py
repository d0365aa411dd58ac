"""k-means for many small clusters.

With about eight samples to a centre, scikit-learn spends most of its time seeding one centre after
another. Here each round of weighted sampling adds many centres with one matrix product. Hartigan's moves,
which find deeper minima than Lloyd's in small clusters, then make up for the rougher start.
"""

import numpy as np
from scipy import sparse

from eitrbf.threads import fast_kernel, for_blocks

_SHORTLIST = 6  # Nearest centres that a sample may move to.
_GROWTH = 0.25  # Centres added in a round, as a share of those there are.
_MOST_PASSES = 30
# Seeds are drawn with weight (squared distance) ** this. k-means++ has 1, which ends 1 to 3% lower in
# inertia but leaves reg=none further from the paper's tables: see docs/method.md.
_SEEDING_POWER = 0.4


def kmeans(samples: np.ndarray, k: int, rng: np.random.Generator) -> np.ndarray:
    """(n, d) -> (k, d), for k <= n. Single precision decides the clusters; their means are exact."""
    points = np.subtract(samples, samples.mean(axis=0), out=np.empty(samples.shape, np.float32))
    points /= max(points.max(), -points.min()) or 1
    seeds, shortlist = _seed(points, k, rng)
    labels = shortlist.nearest[:, 0].copy()
    labels[seeds] = np.arange(k)  # No cluster is empty, even among equal samples.
    _hartigan(points, _means(points, labels, k), labels, shortlist.nearest)
    # The centres have moved far from their seeds, so each point's candidates are listed once more.
    centres = _means(points, labels, k)
    shortlist = _Shortlist(points, k)
    shortlist.add(centres)
    _hartigan(points, centres, labels, shortlist.nearest)
    return _means(samples, labels, k)


class _Shortlist:
    """The nearest centres to each point, nearest first, as centres are added."""

    def __init__(self, points: np.ndarray, k: int) -> None:
        self.points = points
        self.count = 0
        self.norms = np.vecdot(points, points)
        self.nearest = np.zeros((len(points), min(k, _SHORTLIST)), np.int64)
        self.distances = np.full(self.nearest.shape, np.inf, np.float32)

    def add(self, centres: np.ndarray) -> None:
        doubled = -2 * centres.T
        norms = np.vecdot(centres, centres)

        def insert(rows: slice) -> None:
            distances = self.points[rows] @ doubled
            _insert(distances, self.norms[rows], norms, self.count, self.nearest[rows], self.distances[rows])

        for_blocks(insert, len(self.points), int(np.clip(300_000 // len(centres), 256, 2000)))
        self.count += len(centres)


def _seed(points: np.ndarray, k: int, rng: np.random.Generator) -> tuple[np.ndarray, _Shortlist]:
    shortlist = _Shortlist(points, k)
    seeds = rng.integers(len(points), size=1)
    shortlist.add(points[seeds])
    while len(seeds) < k:
        count = min(k - len(seeds), 1 + int(_GROWTH * len(seeds)))
        # The largest of weight / exponential draw are a weighted sample without replacement.
        keys = np.abs(shortlist.distances[:, 0]) ** _SEEDING_POWER / rng.exponential(size=len(points))
        keys[seeds] = -1
        new = np.argpartition(keys, -count)[-count:]
        shortlist.add(points[new])
        seeds = np.append(seeds, new)
    return seeds, shortlist


def _means(samples: np.ndarray, labels: np.ndarray, k: int) -> np.ndarray:
    shares = (1 / np.bincount(labels, minlength=k)[labels]).astype(samples.dtype)
    return sparse.csr_array((shares, (labels, np.arange(len(labels)))), shape=(k, len(labels))) @ samples


@fast_kernel
def _insert(
    products: np.ndarray,
    point_norms: np.ndarray,
    centre_norms: np.ndarray,
    first: int,
    nearest: np.ndarray,
    distances: np.ndarray,
) -> None:
    last = nearest.shape[1] - 1
    for i in range(len(products)):
        bar = distances[i, last] - point_norms[i]
        for j in range(products.shape[1]):
            if products[i, j] + centre_norms[j] < bar:
                distance = products[i, j] + centre_norms[j] + point_norms[i]
                place = last
                while place > 0 and distances[i, place - 1] > distance:
                    distances[i, place] = distances[i, place - 1]
                    nearest[i, place] = nearest[i, place - 1]
                    place -= 1
                distances[i, place] = distance
                nearest[i, place] = first + j
                bar = distances[i, last] - point_norms[i]


@fast_kernel
def _squared_distance(points: np.ndarray, i: int, centres: np.ndarray, j: int) -> float:
    total = np.float32(0)
    for axis in range(points.shape[1]):
        total += (points[i, axis] - centres[j, axis]) ** 2
    return float(total)


@fast_kernel
def _hartigan(points: np.ndarray, centres: np.ndarray, labels: np.ndarray, nearest: np.ndarray) -> None:
    """Move single points to another cluster while that lowers the inertia."""
    sizes = np.zeros(len(centres))
    for label in labels:
        sizes[label] += 1
    for _ in range(_MOST_PASSES):
        gained = 0.0
        inertia = 0.0
        for i in range(len(points)):
            home = best = labels[i]
            if sizes[home] == 1:
                continue
            distance = _squared_distance(points, i, centres, home)
            inertia += distance
            saving = cheapest = distance * sizes[home] / (sizes[home] - 1)
            for j in nearest[i]:
                if j != home:
                    cost = _squared_distance(points, i, centres, j) * sizes[j] / (sizes[j] + 1)
                    if cost < cheapest:
                        best = j
                        cheapest = cost
            if best != home:
                gained += saving - cheapest
                labels[i], sizes[home], sizes[best] = best, sizes[home] - 1, sizes[best] + 1
                out = np.float32(1 / sizes[home])
                into = np.float32(1 / sizes[best])
                for axis in range(points.shape[1]):
                    centres[home, axis] -= (points[i, axis] - centres[home, axis]) * out
                    centres[best, axis] += (points[i, axis] - centres[best, axis]) * into
        if gained <= 2e-3 * inertia:
            return
