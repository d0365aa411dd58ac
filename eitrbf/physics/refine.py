"""Uniform refinement of any mesh."""

import numpy as np

from eitrbf.physics.electrodes import Electrodes
from eitrbf.physics.forward import ForwardModel
from eitrbf.physics.mesh import Mesh


def refine(mesh: Mesh) -> Mesh:
    """Split each triangle in four at the midpoints of its sides. Old nodes keep their numbers."""
    sides = np.sort(mesh.triangles[:, [0, 1, 1, 2, 2, 0]].reshape(-1, 2), axis=1)
    edges, edge_of_side = np.unique(sides, axis=0, return_inverse=True)
    points = np.hstack([mesh.triangles, len(mesh.nodes) + edge_of_side.reshape(-1, 3)])
    triangles = points[:, [0, 3, 5, 3, 1, 4, 5, 4, 2, 3, 4, 5]].reshape(-1, 3)
    return Mesh(np.vstack([mesh.nodes, mesh.nodes[edges].mean(axis=1)]), triangles)


def refined_model(model: ForwardModel) -> ForwardModel:
    """With the same wall and electrodes."""
    mesh = refine(model.mesh)
    edges, _ = mesh.boundary
    nodes = []
    for under in model.electrodes.nodes:
        # A new node lies under the electrode if both of its neighbours do.
        beside, counts = np.unique(edges[np.isin(edges, under).any(axis=1)], return_counts=True)
        nodes.append(beside[counts == 2])
    return ForwardModel(mesh, Electrodes(nodes, model.electrodes.contact_impedance), model.protocol)
