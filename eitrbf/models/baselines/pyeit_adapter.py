"""pyEIT's JAC, GREIT and back-projection, as matrices onto our coarse mesh."""

from collections.abc import Iterator
from itertools import product

import numpy as np
from pyeit.eit.bp import BP
from pyeit.eit.greit import GREIT
from pyeit.eit.jac import JAC
from pyeit.eit.protocol import PyEITProtocol
from pyeit.mesh import PyEITMesh
from scipy.interpolate import RegularGridInterpolator

from eitrbf.errors import InputError
from eitrbf.models.baselines.linearisation import Linearisation
from eitrbf.physics.forward import ForwardModel
from eitrbf.physics.mesh import Mesh
from eitrbf.physics.overlap import transfer_matrix
from eitrbf.physics.protocol import Protocol, skip_protocol

_GREIT_RADII = (0.04, 0.1)  # Of the desired point response, as a share of the body's width.


def pyeit_inverses(
    method: str, linearisation: Linearisation, weights: np.ndarray
) -> Iterator[tuple[dict[str, float], np.ndarray]]:
    model = linearisation.model
    mesh = linearisation.mesh
    jacobian = linearisation.homogeneous[1]
    if method == "bp":
        yield from _back_projections(model, mesh, linearisation.scaling.units)
        return
    # These two see only our Jacobian, so any protocol will do for pyEIT.
    unused = pyeit_protocol(skip_protocol(len(model.electrodes)))
    solver = {"jac": JAC, "greit": GREIT}[method](pyeit_mesh(mesh, model), unused)
    # pyEIT's Jacobian is −dV/dσ. At unit scale, one list of weights serves every set-up.
    scale = np.linalg.norm(jacobian) / np.sqrt(len(model.protocol))
    solver.fwd.compute_jac = lambda perm, normalize: (-jacobian / scale, np.ones(len(jacobian)))
    unit_changes = linearisation.whitening / scale
    if method == "jac":
        for exponent, weight in product((0.2, 0.5), weights):
            solver.setup(p=exponent, lamb=weight, method="kotre")
            yield {"weight": weight, "exponent": exponent}, solver.map(unit_changes).T
        return
    for radius, weight in product(_GREIT_RADII, weights):
        solver.setup(p=0.2, lamb=weight, ratio=radius)
        pixels = solver.map(unit_changes).reshape(*solver.xg.shape, -1)
        grid = RegularGridInterpolator(
            (solver.yg[:, 0], solver.xg[0]), pixels, bounds_error=False, fill_value=None
        )
        yield {"weight": weight, "radius": radius}, grid(mesh.centroids[:, ::-1]).T


def _back_projections(
    model: ForwardModel, mesh: Mesh, units: np.ndarray | float
) -> Iterator[tuple[dict[str, float], np.ndarray]]:
    """Back-projection has no weight. It smears signed or relative changes, with or without a radial taper."""
    solver = BP(pyeit_mesh(model.mesh, model), pyeit_protocol(model.protocol))
    to_image = transfer_matrix(model.mesh, mesh)
    reference = model.voltages(np.ones(len(model.mesh.triangles)))
    floor = 1e-3 * np.abs(reference).max()
    for tapered, relative in product((0, 1), repeat=2):
        solver.setup(weight="simple" if tapered else "none")
        unit_changes = np.diag(units * np.sign(reference) / np.maximum(np.abs(reference), floor) ** relative)
        on_nodes = solver.map(unit_changes)
        yield (
            {"tapered": tapered, "relative": relative},
            (to_image @ on_nodes[model.mesh.triangles].mean(axis=1)).T,
        )


def pyeit_mesh(mesh: Mesh, model: ForwardModel) -> PyEITMesh:
    """`mesh`, with a point electrode at the node nearest to the middle of each of the model's."""
    middles = np.array([model.mesh.nodes[nodes].mean(axis=0) for nodes in model.electrodes.nodes])
    # The nudge along the wall breaks ties the same way at every electrode.
    middles += 1e-6 * middles[:, ::-1] * [1, -1]
    nearest = np.linalg.norm(mesh.nodes - middles[:, None], axis=2).argmin(axis=1)
    # pyEIT silently gives nonsense for clockwise triangles.
    triangles = np.where(mesh.signed_areas[:, None] > 0, mesh.triangles, mesh.triangles[:, ::-1])
    ground = int(np.linalg.norm(mesh.nodes - mesh.nodes.mean(axis=0), axis=1).argmin())
    return PyEITMesh(node=mesh.nodes.copy(), element=triangles, el_pos=nearest, ref_node=ground)


def pyeit_protocol(protocol: Protocol) -> PyEITProtocol:
    """Each drive as (source, sink), and each value as (plus, minus)."""
    currents = protocol.currents.T
    sense = protocol.sense
    drives = protocol.currents.shape[1]
    in_pairs = all((np.count_nonzero(rows, axis=1) == 2).all() for rows in (currents, sense))
    if not in_pairs or not np.array_equal(protocol.drive, np.arange(drives).repeat(len(sense) // drives)):
        raise InputError("back-projection needs pairs of electrodes, with equally many values for each drive")
    driven, read = (np.column_stack([rows.argmax(axis=1), rows.argmin(axis=1)]) for rows in (currents, sense))
    return PyEITProtocol(driven, read.reshape(drives, -1, 2), np.ones(len(sense), bool))
