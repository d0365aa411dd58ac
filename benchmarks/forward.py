"""The forward solve beside pyEIT and a SciPy loop."""

from collections.abc import Callable, Iterator
from functools import cache

import numpy as np
from pyeit.eit.fem import EITForward
from scipy import sparse
from scipy.sparse.linalg import splu

from benchmarks.timing import Line, best
from eitrbf import ForwardModel, ring_mesh, ring_with_electrodes, skip_protocol
from eitrbf.models.baselines.pyeit_adapter import pyeit_mesh, pyeit_protocol
from eitrbf.phantoms.inclusions import PhantomFamily
from eitrbf.phantoms.painting import paint
from eitrbf.physics.assembly import matrix_terms


def _model(rings: int, electrodes: int) -> ForwardModel:
    return ForwardModel(*ring_with_electrodes(rings, electrodes), skip_protocol(electrodes))


def _phantoms(count: int) -> np.ndarray:
    return PhantomFamily().draw(1 + np.arange(count) % 2, np.random.default_rng())


def _pyeit(model: ForwardModel) -> EITForward:
    return EITForward(pyeit_mesh(model.mesh, model), pyeit_protocol(model.protocol))


@cache
def pyeit_seconds_per_phantom() -> float:
    model = _model(24, 16)
    peer, batch = _pyeit(model), paint(_phantoms(20), model.mesh)
    return best(lambda: [peer.solve_eit(each) for each in batch], 3) / len(batch)


def splu_solver(model: ForwardModel) -> Callable[[np.ndarray], np.ndarray]:
    """What a careful user would write: a fixed pattern, a symmetric ordering, all drives in one solve."""
    terms, nodes, protocol = matrix_terms(model.mesh, model.electrodes), len(model.mesh.nodes), model.protocol
    size, off = nodes + len(model.electrodes) - 1, terms.row != terms.column
    keys, entry = np.unique(
        np.append(terms.column * size + terms.row, (terms.row * size + terms.column)[off]),
        return_inverse=True,
    )
    weights, coefficients = (np.append(array, array[off]) for array in (terms.weight, terms.coefficient))
    assemble = sparse.csr_array((weights, (entry, coefficients)))
    pattern = keys % size, np.searchsorted(keys // size, np.arange(size + 1))
    loads = np.vstack([np.zeros((nodes, protocol.currents.shape[1])), protocol.currents[:-1]])

    def solve(conductivity: np.ndarray) -> np.ndarray:
        values = assemble @ np.append(conductivity, 1 / model.electrodes.contact_impedance)
        matrix = sparse.csc_array((values, *pattern), shape=(size, size))
        factor = splu(matrix, "MMD_AT_PLUS_A", diag_pivot_thresh=0, options={"SymmetricMode": True})
        return np.einsum("ml,lm->m", protocol.sense[:, :-1], factor.solve(loads)[nodes:, protocol.drive])

    return solve


def _against_splu(rings: int, electrodes: int, count: int) -> Line:
    model = _model(rings, electrodes)
    batch, peer = paint(_phantoms(count), model.mesh), splu_solver(model)
    np.testing.assert_allclose(peer(batch[0]), model.voltages(batch[0]), rtol=1e-6)
    work = f"Forward solve, {electrodes} electrodes, {batch.shape[1]:,} triangles, per phantom"
    theirs = best(lambda: [peer(each) for each in batch[:8]], 3) / 8
    return Line(work, best(lambda: model.voltages(batch)) / count, "`splu` loop", theirs)


def lines() -> Iterator[Line]:
    model, image_mesh, theirs = _model(24, 16), ring_mesh(12), pyeit_seconds_per_phantom()
    batch, peer = paint(_phantoms(4000), model.mesh), _pyeit(model)
    ours = best(lambda: model.voltages(batch)) / len(batch)
    yield Line("Forward solve, 16 electrodes, 2,304 triangles, per phantom", ours, "pyEIT", theirs)
    for size in ((24, 16, 4000), (50, 32, 512), (100, 32, 128)):
        yield _against_splu(*size)
    yield Line("One phantom alone", best(lambda: model.voltages(batch[0]), 50), "pyEIT", theirs)
    yield Line(
        "One Jacobian",
        best(lambda: model.jacobian(batch[0]), 20),
        "pyEIT",
        best(lambda: peer.compute_jac(batch[0]), 3),
    )
    for rings in (50, 100):
        yield Line(
            f"Mesh and set-up, {4 * rings**2:,} triangles", best(lambda rings=rings: _model(rings, 32), 3)
        )

    def draw_and_paint() -> None:
        phantoms = _phantoms(1000)
        paint(phantoms, model.mesh)
        paint(phantoms, image_mesh)

    yield Line(
        "Drawing, and painting on both meshes, per phantom", best(draw_and_paint) / 1000, "our solve", ours
    )
