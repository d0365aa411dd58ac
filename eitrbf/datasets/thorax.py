"""pyEIT's thorax mesh, with electrodes of finite size at its 16 electrode points."""

from functools import lru_cache

import numpy as np

from eitrbf.cache import Blocks, Cache
from eitrbf.physics.electrodes import Electrodes
from eitrbf.physics.mesh import Mesh
from eitrbf.physics.refine import refine
from eitrbf.physics.sensor import Body
from eitrbf.physics.wall import Wall, boundary_loops

ELECTRODES = 16  # pyEIT numbers their nodes first.


@lru_cache(maxsize=4)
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


def body(mesh: Mesh, electrodes: Electrodes) -> Body:
    outline = Wall.as_given(boundary_loops(mesh)[0])  # pyEIT's own unit is about a radius.
    edges, _ = mesh.boundary
    owners = electrodes.owners(mesh)
    lengths = np.bincount(owners[owners >= 0], mesh.edge_lengths(edges[owners >= 0]))
    return Body(outline, outline.degrees_of(mesh.nodes[:ELECTRODES]), 360 * lengths / outline.length)
