"""How the voltages of an empty body change when one electrode is not as the model has it."""

import numpy as np

from eitrbf.physics.forward import ForwardModel
from eitrbf.physics.mesh import Mesh

# The size of each fault.
_SHIFT = 0.03  # Of the mean distance between neighbouring electrodes.
_WIDENING = 0.3  # Of the electrode's width.
_CONTACT = 10.0  # A factor on its impedance.
_NUDGE = 1e-4  # Of a fault, by which nodes are really moved, so that the mesh keeps its shape.


def fault_patterns(model: ForwardModel) -> np.ndarray:
    """(3 L, M): each electrode slid along the wall and widened, and after those each with a worse contact."""
    mesh = model.mesh
    electrodes = model.electrodes
    water = np.ones(len(mesh.triangles))
    empty = model.voltages(water)
    spacing = mesh.edge_lengths(mesh.boundary[0]).sum() / len(electrodes)
    patterns = []
    for under in electrodes.nodes:
        offsets = mesh.nodes[under] - mesh.nodes[under].mean(axis=0)
        along = np.linalg.svd(offsets)[2][0]
        for move in (_SHIFT * spacing * along, _WIDENING * offsets):
            nodes = mesh.nodes.copy()
            nodes[under] += _NUDGE * move
            moved = ForwardModel(Mesh(nodes, mesh.triangles), electrodes, model.protocol)
            patterns.append((moved.voltages(water) - empty) / _NUDGE)
    contacts = electrodes.contact_impedance * _CONTACT ** np.eye(len(electrodes))
    return np.vstack([patterns, model.voltages(np.tile(water, (len(contacts), 1)), contacts) - empty])
