"""Exact areas that triangles share with discs, convex polygons and other meshes."""

import numpy as np
from numba.extending import register_jitable
from scipy import sparse
from scipy.spatial import KDTree

from eitrbf.physics.mesh import Mesh
from eitrbf.threads import kernel


@register_jitable
def area_in_unit_disc(corners: np.ndarray) -> float:
    """The area of a triangle (3, 2) that lies in the unit disc."""
    # Each side adds a signed triangle with the origin where it is inside, and a sector where it is not.
    area = 0.0
    crossed = False
    turns = 0.0
    sectors = 1 + 0j
    for side in range(3):
        px, py = corners[side - 1, 0], corners[side - 1, 1]
        dx, dy = corners[side, 0] - px, corners[side, 1] - py
        length = dx * dx + dy * dy
        along = px * dx + py * dy
        moment = px * dy - py * dx
        half_chord = np.sqrt(max(length - moment * moment, 0.0))
        enter = min(max((-along - half_chord) / length, 0.0), 1.0)
        leave = min(max((-along + half_chord) / length, 0.0), 1.0)
        crossed |= leave > enter
        turns += np.sign(moment)
        area += moment * (leave - enter)
        start = px * px + py * py
        before = complex(start + along * enter, moment * enter)
        after = complex(start + along * (1 + leave) + length * leave, moment * (1 - leave))
        for sector in (before, after):
            # Arc tangents are slow, and a product adds angles as long as they stay under half a turn.
            if sector.real > 0 and sectors.real > 0:
                sectors *= sector
            elif sector.imag:
                area += np.arctan2(sector.imag, sector.real)
    if not crossed:  # Exactly nothing, or the whole disc: rounding must not tint the background.
        return np.pi if abs(turns) == 3 else 0.0
    return abs(area + np.arctan2(sectors.imag, sectors.real)) / 2


@register_jitable
def area_in_polygon(corners: np.ndarray, polygon: np.ndarray, scratch: np.ndarray) -> float:
    """The area of a triangle (3, 2) in a convex counter-clockwise polygon (P, 2). scratch is (2, 2P + 3, 2)."""
    count = 3
    for corner in range(3):
        scratch[0, corner, 0], scratch[0, corner, 1] = corners[corner, 0], corners[corner, 1]
    for side in range(len(polygon)):
        old = side % 2
        new = 1 - side % 2
        kept = 0
        ax, ay = polygon[side - 1, 0], polygon[side - 1, 1]
        dx, dy = polygon[side, 0] - ax, polygon[side, 1] - ay
        px, py = scratch[old, count - 1, 0], scratch[old, count - 1, 1]
        for corner in range(count):
            qx, qy = scratch[old, corner, 0], scratch[old, corner, 1]
            p_depth = dx * (py - ay) - dy * (px - ax)
            q_depth = dx * (qy - ay) - dy * (qx - ax)
            if p_depth * q_depth < 0:
                t = p_depth / (p_depth - q_depth)
                scratch[new, kept, 0], scratch[new, kept, 1] = px + t * (qx - px), py + t * (qy - py)
                kept += 1
            if q_depth >= 0:
                scratch[new, kept, 0], scratch[new, kept, 1] = qx, qy
                kept += 1
            px, py = qx, qy
        count = kept
        if count < 3:
            return 0.0
    last = len(polygon) % 2
    area = 0.0
    for corner in range(count):
        after = (corner + 1) % count
        area += (
            scratch[last, corner, 0] * scratch[last, after, 1]
            - scratch[last, corner, 1] * scratch[last, after, 0]
        )
    return abs(area) / 2


@kernel
def _pair_areas(corners: np.ndarray, polygons: np.ndarray) -> np.ndarray:
    areas = np.empty(len(corners))
    scratch = np.empty((2, 9, 2))
    for pair in range(len(corners)):
        areas[pair] = area_in_polygon(corners[pair], polygons[pair], scratch)
    return areas


def transfer_matrix(source: Mesh, target: Mesh) -> sparse.csr_array:
    """(E_target, E_source): averages an image on `source` over each triangle of `target`, by area.

    A target triangle that misses `source`, as slivers at a curved wall do, takes the nearest value.
    """
    tree = KDTree(source.centroids)
    near = tree.query_ball_point(target.centroids, target.reaches + source.reaches.max())
    rows = np.repeat(np.arange(len(near)), [len(found) for found in near])
    columns = np.concatenate(near).astype(np.int64)
    polygons = np.where(source.signed_areas[:, None, None] > 0, source.corners, source.corners[:, ::-1])
    areas = _pair_areas(target.corners[rows], polygons[columns])
    missed = np.flatnonzero(np.bincount(rows, areas, len(near)) == 0)
    rows = np.append(rows, missed)
    columns = np.append(columns, tree.query(target.centroids[missed])[1])
    areas = np.append(areas, np.ones(len(missed)))
    shares = areas / np.bincount(rows, areas)[rows]
    matrix = sparse.csr_array((shares, (rows, columns)), shape=(len(near), len(source.triangles)))
    matrix.eliminate_zeros()
    return matrix
