"""pyEIT's thorax mesh, with electrodes of finite size at its 16 electrode points."""

import numpy as np

from eitrbf.cache import Blocks, Cache
from eitrbf.physics.electrodes import Electrodes
from eitrbf.physics.mesh import Mesh
from eitrbf.physics.refine import refine

ELECTRODES = 16  # pyEIT numbers their nodes first.
TRIANGLES = 465


def thorax_mesh(cache: Cache) -> Mesh:
    def build() -> Blocks:
        from pyeit import mesh  # Takes two seconds, so only when needed.

        # pyEIT draws from NumPy's global generator, but with even spacing every draw is accepted.
        made = mesh.create(ELECTRODES, h0=0.1, fd=mesh.shape.thorax)
        yield {"nodes": made.node[:, :2], "triangles": made.element}

    return Mesh(**cache.arrays("thorax", None, build))


def with_electrodes(coarse: Mesh, halvings: int, contact_impedance: float) -> tuple[Mesh, Electrodes]:
    """`coarse` refined 1 + `halvings` times. An electrode reaches half a coarse edge to either side."""
    mesh = coarse
    for _ in range(1 + halvings):
        mesh = refine(mesh)
    edges, _ = mesh.boundary
    nodes = [np.array([centre]) for centre in range(ELECTRODES)]
    for _ in range(2**halvings):
        nodes = [np.unique(edges[np.isin(edges, covered).any(axis=1)]) for covered in nodes]
    return mesh, Electrodes(nodes, contact_impedance)


def wall_distance(mesh: Mesh, points: np.ndarray) -> np.ndarray:
    """(n, 2) -> (n,): the distance to the boundary, negative outside."""
    start, end = mesh.nodes[mesh.boundary[0].T]
    along = end - start
    offset = points[:, None] - start
    nearest = np.clip((offset * along).sum(axis=2) / (along**2).sum(axis=1), 0, 1)
    distance = np.linalg.norm(offset - nearest[..., None] * along, axis=2).min(axis=1)
    # A ray to the right from a point inside crosses the boundary an odd number of times.
    level = (start[:, 1] > points[:, 1:]) != (end[:, 1] > points[:, 1:])
    right = (along[:, 0] * offset[..., 1] - along[:, 1] * offset[..., 0]) * along[:, 1] > 0
    return np.where((level & right).sum(axis=1) % 2, distance, -distance)
