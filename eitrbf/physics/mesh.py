"""A triangulation of a 2D body."""

from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from eitrbf.arrays import finite_array, frozen, index_array
from eitrbf.errors import InputError


class Mesh:
    """Nodes (N, 2) and triangles (E, 3) of node indices from 0, each in either orientation."""

    def __init__(self, nodes: ArrayLike, triangles: ArrayLike) -> None:
        self.nodes = frozen(finite_array(nodes, "nodes"))
        if self.nodes.ndim != 2 or self.nodes.shape[1] != 2:
            raise InputError(f"nodes must have shape (N, 2), not {self.nodes.shape}")
        self.triangles = frozen(index_array(triangles, "triangles", len(self.nodes)))
        if self.triangles.ndim != 2 or self.triangles.shape[1] != 3 or not len(self.triangles):
            raise InputError(f"triangles must have shape (E, 3), not {self.triangles.shape}")
        flat = self.areas <= 1e-12 * (self._sides**2).sum(axis=(1, 2))
        if flat.any():
            raise InputError(f"triangle {flat.argmax()} is degenerate: its corners lie on one line")

    def __repr__(self) -> str:
        return f"Mesh({len(self.nodes)} nodes, {len(self.triangles)} triangles)"

    @cached_property
    def corners(self) -> np.ndarray:
        """(E, 3, 2)"""
        return frozen(self.nodes[self.triangles])

    @cached_property
    def centroids(self) -> np.ndarray:
        """(E, 2)"""
        return frozen(self.corners.mean(axis=1))

    @cached_property
    def reaches(self) -> np.ndarray:
        """(E,): the distance from each centroid to its farthest corner."""
        return np.linalg.norm(self.corners - self.centroids[:, None], axis=2).max(axis=1)

    @cached_property
    def _sides(self) -> np.ndarray:
        """(E, 3, 2): the side opposite each corner."""
        return self.corners[:, [2, 0, 1]] - self.corners[:, [1, 2, 0]]

    @cached_property
    def signed_areas(self) -> np.ndarray:
        """(E,), positive for counter-clockwise triangles."""
        first = self._sides[:, 0]
        second = self._sides[:, 1]
        return (first[:, 0] * second[:, 1] - first[:, 1] * second[:, 0]) / 2

    @cached_property
    def areas(self) -> np.ndarray:
        """(E,)"""
        return frozen(np.abs(self.signed_areas))

    @cached_property
    def gradients(self) -> np.ndarray:
        """(E, 3, 2): the gradient of each corner's linear basis function."""
        return self._sides[:, :, ::-1] * [-1, 1] / (2 * self.signed_areas[:, None, None])

    @cached_property
    def _edges(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Every side as sorted nodes (3E, 2), its triangle (3E,), and the sides that the next one repeats."""
        ends = np.sort(self.triangles[:, [0, 1, 1, 2, 2, 0]].reshape(-1, 2), axis=1)
        keys = ends[:, 0] * len(self.nodes) + ends[:, 1]
        order = np.argsort(keys, kind="stable")
        repeated = np.flatnonzero(np.diff(keys[order]) == 0)
        crowded = repeated[:-1][np.diff(repeated) == 1]
        if crowded.size:
            edge = ends[order[crowded[0]]].tolist()
            raise InputError(f"more than two triangles share the edge between nodes {edge}")
        return ends[order], order // 3, repeated

    @cached_property
    def neighbours(self) -> np.ndarray:
        """(I, 2): the two triangles at each interior edge."""
        _, owners, repeated = self._edges
        return np.column_stack([owners[repeated], owners[repeated + 1]])

    @cached_property
    def interior_edges(self) -> np.ndarray:
        """(I, 2): the two nodes of each interior edge, in the order of `neighbours`."""
        ends, _, repeated = self._edges
        return ends[repeated]

    @cached_property
    def boundary(self) -> tuple[np.ndarray, np.ndarray]:
        """The nodes (B, 2) of each boundary edge, and the triangle (B,) that it belongs to."""
        ends, owners, repeated = self._edges
        shared = np.concatenate([repeated, repeated + 1])
        return np.delete(ends, shared, axis=0), np.delete(owners, shared)

    def edge_lengths(self, edges: np.ndarray) -> np.ndarray:
        return np.linalg.norm(self.nodes[edges[:, 0]] - self.nodes[edges[:, 1]], axis=1)


def loose_triangles(corners: np.ndarray) -> Mesh:
    """A mesh of triangles (E, 3, 2) that share no nodes, and so may overlap."""
    return Mesh(corners.reshape(-1, 2), np.arange(3 * len(corners)).reshape(-1, 3))
