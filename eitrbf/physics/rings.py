"""Ring meshes of the unit disc."""

import numpy as np
from numpy.typing import ArrayLike

from eitrbf.arrays import require_whole
from eitrbf.errors import InputError
from eitrbf.physics.electrodes import Electrodes
from eitrbf.physics.mesh import Mesh


def ring_mesh(rings: int) -> Mesh:
    """Ring i has 4i nodes at radius i / rings, clockwise from the top: 4 × rings² triangles."""
    radii, turns = _polar_nodes(rings)
    return _mesh(radii, 360 * turns, rings)


def ring_with_electrodes(
    rings: int = 24,
    electrodes: int = 16,
    width: float = 3.75,
    contact_impedance: ArrayLike = 0.01,
    *,
    clockwise: bool = True,
    shifts: ArrayLike = 0.0,
) -> tuple[Mesh, Electrodes]:
    """A ring mesh whose boundary has a node at both ends of every electrode.

    Electrodes are `width` degrees wide, equally spaced, the first at the top. `shifts` moves
    each along the numbering, in degrees. The mesh bends to fit them, so their size and place do
    not depend on `rings`.
    """
    radii, turns = _polar_nodes(rings)
    require_whole(electrodes=electrodes)
    rim = 4 * rings
    if electrodes < 2 or rim < 2 * electrodes:
        raise InputError(f"{rings} rings hold 2 to {rim // 2} electrodes, not {electrodes}")
    centres = 360 * np.arange(electrodes) / electrodes + np.asarray(shifts)
    ends = np.append(
        np.column_stack([centres - width / 2, centres + width / 2]), centres[0] - width / 2 + 360
    )
    if not (np.diff(ends) > 0).all():
        raise InputError(
            f"{electrodes} electrodes must be between 0° and {360 / electrodes:g}° wide and apart"
        )

    starts = np.arange(electrodes) * rim // electrodes
    span = int(np.clip(round(width / 360 * rim), 1, rim // electrodes - 1))
    end_nodes = np.append(np.column_stack([starts, starts + span]), rim)
    even = ends[0] + 360 * turns
    fitted = np.interp(turns, end_nodes / rim, ends)
    # The bend fades towards the centre, where the triangles stay regular.
    degrees = even + radii**4 * (fitted - even)
    first = len(radii) - rim
    nodes = [first + start + np.arange(span + 1) for start in starts]
    return _mesh(radii, degrees if clockwise else -degrees, rings), Electrodes(nodes, contact_impedance)


def _polar_nodes(rings: int) -> tuple[np.ndarray, np.ndarray]:
    """The radius of each node, and its angle in turns."""
    require_whole(rings=rings)
    if not 1 <= rings <= 1000:
        raise InputError(f"rings must be from 1 to 1000, not {rings}")
    ring = np.repeat(np.arange(1, rings + 1), 4 * np.arange(1, rings + 1))
    place = np.arange(len(ring)) - 2 * ring * (ring - 1)
    return np.append(0.0, ring / rings), np.append(0.0, place / (4 * ring))


def _node(ring: int, place: np.ndarray) -> np.ndarray:
    return 1 + 2 * ring * (ring - 1) + place % (4 * ring) if ring else np.zeros_like(place)


def _mesh(radii: np.ndarray, degrees: np.ndarray, rings: int) -> Mesh:
    triangles = []
    for ring in range(1, rings + 1):
        outer = np.arange(4 * ring)
        inner = outer - outer // ring  # Each quadrant of the ring inside has one node fewer.
        below = _node(ring - 1, inner)
        after = _node(ring, outer + 1)
        triangles.append(np.column_stack([_node(ring, outer), below, after]))
        between = np.column_stack([below, _node(ring - 1, inner + 1), after])
        triangles.append(between[outer % ring != ring - 1])
    angles = np.radians(degrees)
    return Mesh(radii[:, None] * np.column_stack([np.sin(angles), np.cos(angles)]), np.vstack(triangles))
