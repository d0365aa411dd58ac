"""The matrix of the complete electrode model, as terms that are linear in its coefficients.

The weak form with linear elements is

    Σ_e σ_e ∫_e ∇u·∇v + Σ_l (1 / z_l) ∫_l (u − U_l)(v − V_l) = Σ_l I_l V_l.

Unknowns are the N node potentials, then the potentials of all electrodes but the last, which is
the ground. Coefficients are the E conductivities, then the L contact admittances 1 / z.
"""

from typing import NamedTuple

import numpy as np
from scipy import sparse

from eitrbf.errors import InputError
from eitrbf.physics.electrodes import Electrodes
from eitrbf.physics.mesh import Mesh

_ROWS, _COLUMNS = np.tril_indices(3)
# ∫ (u − U)(v − V) on an edge of unit length, for its two nodes and its electrode.
_CONTACT = np.array([[1 / 3, 1 / 6, -1 / 2], [1 / 6, 1 / 3, -1 / 2], [-1 / 2, -1 / 2, 1]])


class Terms(NamedTuple):
    """A[row, column] = A[column, row] gains weight × coefficients[coefficient]. All are (T,)."""

    row: np.ndarray
    column: np.ndarray
    weight: np.ndarray
    coefficient: np.ndarray
    triangle: np.ndarray  # Where in the mesh the term arises.


def matrix_terms(mesh: Mesh, electrodes: Electrodes) -> Terms:
    stiffness = mesh.areas[:, None, None] * mesh.gradients @ mesh.gradients.transpose(0, 2, 1)
    terms = block_terms(mesh, electrodes, stiffness[None])
    off_ground = terms.row != len(mesh.nodes) + len(electrodes) - 1
    return Terms(*(array[off_ground] for array in terms))


def block_terms(mesh: Mesh, electrodes: Electrodes, blocks: np.ndarray) -> Terms:
    """With no ground, and with K coefficients for each triangle: number k E + e multiplies `blocks[k, e]` (3, 3)."""
    _check_connected(mesh)
    owners = electrodes.owners(mesh)
    edges, edge_triangles = (array[owners >= 0] for array in mesh.boundary)
    owners = owners[owners >= 0]
    triangles = np.tile(np.arange(len(mesh.triangles)), len(blocks))

    blocks = np.concatenate([*blocks, mesh.edge_lengths(edges)[:, None, None] * _CONTACT])
    unknowns = np.vstack([mesh.triangles[triangles], np.column_stack([edges, len(mesh.nodes) + owners])])
    terms = Terms(
        unknowns[:, _ROWS].ravel(),
        unknowns[:, _COLUMNS].ravel(),
        blocks[:, _ROWS, _COLUMNS].ravel(),
        np.append(np.arange(len(triangles)), len(triangles) + owners).repeat(len(_ROWS)),
        np.append(triangles, edge_triangles).repeat(len(_ROWS)),
    )
    return Terms(*(array[terms.weight != 0] for array in terms))


def _check_connected(mesh: Mesh) -> None:
    first, second = mesh.neighbours.T
    links = sparse.coo_array((np.ones(len(first)), (first, second)), shape=(len(mesh.triangles),) * 2)
    pieces = sparse.csgraph.connected_components(links, directed=False, return_labels=False)
    if pieces > 1:
        raise InputError(f"the mesh falls into {pieces} pieces that share no edge; merge repeated nodes")
