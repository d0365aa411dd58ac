"""Electrodes on the boundary of a mesh."""

from collections.abc import Iterable

import numpy as np
from numpy.typing import ArrayLike

from eitrbf.arrays import frozen, index_array, positive_array
from eitrbf.errors import InputError
from eitrbf.physics.mesh import Mesh


class Electrodes:
    """The boundary nodes under each of L electrodes, and their contact impedances (one number, or L).

    An electrode covers every boundary edge that joins two of its nodes. In 2D a contact
    impedance is in ohms times length.
    """

    def __init__(self, electrode_nodes: Iterable[ArrayLike], contact_impedance: ArrayLike) -> None:
        self.nodes = tuple(frozen(index_array(nodes, "electrode_nodes").ravel()) for nodes in electrode_nodes)
        if len(self) < 2:
            raise InputError(f"at least two electrodes are needed, not {len(self)}")
        impedance = positive_array(contact_impedance, "contact_impedance").ravel()
        if impedance.size not in (1, len(self)):
            raise InputError(f"contact_impedance has {impedance.size} values for {len(self)} electrodes")
        self.contact_impedance = frozen(np.broadcast_to(impedance, len(self)))

    def __len__(self) -> int:
        return len(self.nodes)

    def __repr__(self) -> str:
        return f"Electrodes({len(self)})"

    @property
    def electrode_nodes(self) -> tuple[np.ndarray, ...]:
        """A saved model stores each argument under its own name."""
        return self.nodes

    def owners(self, mesh: Mesh) -> np.ndarray:
        """(B,): the electrode on each edge of `mesh.boundary`, or -1 in the gaps."""
        edges, _ = mesh.boundary
        owners = np.full(len(edges), -1)
        for electrode, nodes in enumerate(self.nodes):
            covered = np.isin(edges, nodes).all(axis=1)
            if not covered.any() or not np.isin(nodes, edges[covered]).all():
                raise InputError(
                    f"electrode_nodes[{electrode}] = {nodes.tolist()} must be two or more neighbouring "
                    "nodes on the boundary of the mesh, counted from 0"
                )
            if (owners[covered] >= 0).any():
                raise InputError(f"electrode_nodes[{owners[covered].max()}] and [{electrode}] overlap")
            owners[covered] = electrode
        return owners
