"""Meshes of any wall: its own nodes and a lattice inside it, joined by constrained Delaunay triangulation."""

from itertools import pairwise

import numpy as np
import pythoncdt as cdt
import shapely

from eitrbf.physics.mesh import Mesh
from eitrbf.physics.wall import Wall

# All three are shares of a triangle's side.
_CLEARANCE = 0.55  # Between the lattice and the wall.
_SNAP = 0.1  # A corner that stands out less, or is this near to an electrode's end, gets no node.
_UNDER_ELECTRODES = 0.6  # The longest edge there, where the field changes fastest.


def wall_mesh(wall: Wall, rings: int, spans: np.ndarray) -> tuple[Mesh, list[np.ndarray]]:
    """A mesh of about 4 × rings² triangles, as the disc has, and the nodes under each electrode.

    `spans` (L, 2) is where each begins and ends, in degrees. The wall's nodes come first.
    """
    side = np.sqrt(np.pi / np.sqrt(3)) / rings
    degrees = _outer_nodes(wall, side, spans)
    holes = [np.array(ring.segmentize(side).coords)[:-1] for ring in wall.polygon.interiors]
    loops = [wall.points_at(degrees), *holes]
    starts = np.cumsum([0, *map(len, loops)])
    numbers = [np.arange(first, last) for first, last in pairwise(starts)]
    edges = np.vstack([np.column_stack([loop, np.roll(loop, -1)]) for loop in numbers])
    nodes = np.vstack([*loops, _lattice(wall, side)])

    mesher = cdt.Triangulation(
        cdt.VertexInsertionOrder.AUTO, cdt.IntersectingConstraintEdges.TRY_RESOLVE, 1e-9
    )
    mesher.insert_vertices(np.ascontiguousarray(nodes))
    mesher.insert_edges(edges.astype(np.uintc))
    mesher.erase_outer_triangles_and_holes()
    vertices = mesher.vertices_array()
    mesh = Mesh(np.column_stack([vertices["x"], vertices["y"]]), mesher.triangles_array()["vertices"])
    return mesh, [np.flatnonzero(covered) for covered in _covered(degrees, spans)]


def _outer_nodes(wall: Wall, side: float, spans: np.ndarray) -> np.ndarray:
    """In degrees: the corners and the electrodes' ends, with even steps between them."""
    step = 360 * side / wall.length
    plain = wall.polygon.exterior.simplify(_SNAP * side)
    corners = wall.degrees_of(np.array(plain.coords)[:-1])
    ends = spans.ravel() % 360
    is_free = (np.abs((corners[:, None] - ends + 180) % 360 - 180) > _SNAP * step).all(axis=1)
    fixed = np.sort(np.append(corners[is_free], ends))
    gaps = np.diff(fixed, append=fixed[0] + 360)
    steps = np.where(_covered(fixed + gaps / 2, spans).any(axis=0), _UNDER_ELECTRODES * step, step)
    counts = np.ceil(gaps / steps - 0.2).astype(int).clip(1)
    pieces = zip(fixed, gaps, counts, strict=True)
    return np.concatenate([start + gap * np.arange(count) / count for start, gap, count in pieces])


def _covered(degrees: np.ndarray, spans: np.ndarray) -> np.ndarray:
    """(L, n): whether each place lies under each electrode, its ends included."""
    return (degrees - spans[:, :1] + 1e-9) % 360 <= np.diff(spans) + 2e-9


def _lattice(wall: Wall, side: float) -> np.ndarray:
    """(n, 2): the corners of equilateral triangles, where they are clear of the wall."""
    spacing = side * np.array([1, np.sqrt(3) / 2])
    columns, rows = np.meshgrid(*(np.arange(-count, count + 1) for count in np.ceil(wall.reach / spacing)))
    points = np.column_stack([(columns + rows % 2 / 2).ravel(), rows.ravel()]) * spacing
    return points[shapely.contains_xy(wall.polygon.buffer(-_CLEARANCE * side), points)]
