"""Nested dissection: halve the mesh again and again along short cuts."""

import numpy as np

from eitrbf.physics.mesh import Mesh

LEAF_TRIANGLES = 20
_DIRECTIONS = np.linspace(0, np.pi, 8, endpoint=False)


def dissect(mesh: Mesh) -> tuple[np.ndarray, int]:
    """The leaf (E,) of each triangle in a complete binary tree, and the tree's depth.

    The bits of a leaf's number say on which side of each cut it lies, the first cut highest.
    """
    count = len(mesh.triangles)
    depth = max(0, int(np.ceil(np.log2(count / LEAF_TRIANGLES))))
    positions = mesh.centroids @ [np.cos(_DIRECTIONS), np.sin(_DIRECTIONS)]
    ranks = positions.T.argsort(axis=1).argsort(axis=1)
    part = np.zeros(count, dtype=np.int64)
    for level in range(depth):
        inside = mesh.neighbours[part[mesh.neighbours[:, 0]] == part[mesh.neighbours[:, 1]]]
        sides, cuts = zip(*(_halve(part, 2**level, rank, inside) for rank in ranks), strict=True)
        part = 2 * part + np.array(sides)[np.argmin(cuts, axis=0)[part], np.arange(count)]
    return part, depth


def _halve(
    part: np.ndarray, parts: int, rank: np.ndarray, inside: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Cut every part at its median rank. Returns each triangle's side and each part's cut edges."""
    sizes = np.bincount(part, minlength=parts)
    place = np.empty_like(part)
    place[np.argsort(part * len(part) + rank)] = np.arange(len(part))
    side = place >= (np.cumsum(sizes) - sizes // 2)[part]
    for toothed in (False, True):
        # A triangle with two neighbours across the cut is a tooth: moving it shortens the cut.
        cut = inside[side[inside[:, 0]] != side[inside[:, 1]]]
        side ^= (np.bincount(cut.ravel(), minlength=len(part)) >= 2) & (side == toothed)
    cut = inside[side[inside[:, 0]] != side[inside[:, 1]]]
    return side, np.bincount(part[cut[:, 0]], minlength=parts)
