import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse
from scipy.sparse.linalg import splu
from scipy.spatial import Delaunay

from eitrbf import Electrodes, ForwardModel, InputError, Mesh, Protocol, ring_with_electrodes, skip_protocol
from eitrbf.physics.assembly import matrix_terms

RNG = np.random.default_rng


def small_model(**protocol):
    return ForwardModel(
        *ring_with_electrodes(8, 8, 10, np.linspace(0.01, 0.3, 8)), skip_protocol(8, **protocol)
    )


@pytest.mark.parametrize(
    ("name", "arrays"),
    [
        ("adjacent16_2304", ["voltages"]),
        ("adjacent16_576", ["voltages", "jacobian"]),
        ("opposite32_4096", ["voltages"]),
        ("rotating8_256", ["voltages", "jacobian"]),
        ("skip4_16_1024", ["voltages"]),
    ],
)
def test_matches_eidors(outside_data, name, arrays):
    file = np.load(outside_data / "eidors_reference" / f"{name}.npz")
    model = ForwardModel(
        Mesh(file["nodes"], file["triangles"]),
        Electrodes(file["electrode_nodes"], file["contact_impedance"]),
        Protocol(file["currents"], file["sense"], file["drive"]),
    )
    ours = {
        "voltages": model.voltages(file["conductivity"]),
        "jacobian": model.jacobian(file["conductivity"][1]),
    }
    for key in arrays:
        assert np.abs(ours[key] - file[key]).max() < 1e-9 * np.abs(file[key]).max()


@pytest.mark.parametrize(
    ("name", "arguments"),
    [
        ("adjacent16_576", {"electrodes": 16}),
        ("rotating8_256", {"electrodes": 8, "current": 0.005, "rotating": True}),
        ("skip4_16_1024", {"drive_skip": 4, "sense_skip": 4, "current": 0.002, "keep_driven": True}),
    ],
)
def test_protocols_have_eidors_order_and_sign(outside_data, name, arguments):
    file, protocol = np.load(outside_data / "eidors_reference" / f"{name}.npz"), skip_protocol(**arguments)
    for key in ("currents", "sense", "drive"):
        np.testing.assert_allclose(getattr(protocol, key), file[key])


def test_reciprocity():
    table = small_model(keep_driven=True).voltages(RNG(0).uniform(0.1, 10, 256)).reshape(8, 8)
    np.testing.assert_allclose(table, table.T, rtol=1e-10)


def test_converges_to_the_analytic_concentric_inclusion():
    # A large contact impedance spreads the current evenly under each electrode, which has a Fourier solution.
    width, inside, protocol = np.radians(11.25), 5.0, skip_protocol()
    n, angles = np.arange(1, 20000)[:, None, None], 2 * np.pi * np.arange(16) / 16
    reflected = (1 - inside) / (1 + inside) * 0.5 ** (2.0 * n)
    modes = (1 + reflected) / (1 - reflected) * np.sinc(n * width / 2 / np.pi) ** 2 / (np.pi * n)
    transfer = (modes * np.cos(n * (angles[:, None] - angles))).sum(axis=0)
    exact = np.einsum("ml,lm->m", protocol.sense, transfer @ protocol.currents[:, protocol.drive])
    errors = []
    for rings in (16, 32, 64):
        mesh, electrodes = ring_with_electrodes(rings, 16, 11.25, 1e3)
        conductivity = np.where(np.linalg.norm(mesh.centroids, axis=1) < 0.5, inside, 1)
        errors.append(
            np.abs(ForwardModel(mesh, electrodes, protocol).voltages(conductivity) / exact - 1).max()
        )
    assert errors[0] > 3 * errors[1] > 9 * errors[2]
    assert errors[2] < 2e-3


def test_jacobian_is_the_finite_difference():
    model, conductivity = small_model(drive_skip=2, keep_driven=True), RNG(1).uniform(0.5, 5, 256)
    steps = 1e-4 * np.eye(256)
    expected = (model.voltages(conductivity + steps) - model.voltages(conductivity - steps)).T / 2e-4
    np.testing.assert_allclose(model.jacobian(conductivity), expected, atol=1e-6 * np.abs(expected).max())


def test_tends_to_pyeit_as_electrodes_shrink_to_points():
    from pyeit.eit.fem import EITForward
    from pyeit.eit.protocol import create

    from eitrbf.models.baselines.pyeit_adapter import pyeit_mesh

    errors = []
    for width in (1.0, 1e-3):
        mesh, electrodes = ring_with_electrodes(12, 16, width, 1.0)
        model, conductivity = (
            ForwardModel(mesh, electrodes, skip_protocol(current=1)),
            RNG(2).uniform(1, 3, 576),
        )
        theirs = EITForward(pyeit_mesh(mesh, model), create(16, 1, 1, "std")).solve_eit(conductivity)
        errors.append(np.abs(model.voltages(conductivity) / theirs - 1).max())
    assert errors[1] < 1e-4 < errors[0] / 100


@given(st.integers(0, 1000), st.integers(0, 300), st.integers(2, 9), st.integers(1, 19))
def test_any_triangulation_agrees_with_a_sparse_solve(seed, inner, count, batch):
    rng = RNG(seed)
    angles = 2 * np.pi * (np.arange(3 * count) + rng.uniform(0, 0.5, 3 * count)) / (3 * count)
    nodes = np.vstack(
        [np.column_stack([2 * np.cos(angles), np.sin(angles)]), rng.uniform(-0.4, 0.4, (inner, 2))]
    )
    triangles = rng.permuted(Delaunay(nodes).simplices, axis=1)
    mesh = Mesh(nodes, triangles)
    electrodes = Electrodes(
        [np.arange(3 * e, 3 * e + 2 + e % 2) for e in range(count)], rng.uniform(0.01, 1, count)
    )
    currents, sense = rng.normal(size=(count, 3)), rng.normal(size=(5, count))
    protocol = Protocol(currents - currents.mean(axis=0), sense, rng.integers(3, size=5))
    conductivity, impedance = (
        rng.uniform(0.1, 10, (batch, len(triangles))),
        rng.uniform(0.01, 1, (batch, count)),
    )

    terms, size = matrix_terms(mesh, electrodes), len(nodes) + count - 1
    values = terms.weight * np.append(conductivity[-1], 1 / impedance[-1])[terms.coefficient]
    half = sparse.csc_array((values, (terms.row, terms.column)), shape=(size, size))
    loads = np.vstack([np.zeros((len(nodes), 3)), protocol.currents[:-1]])
    solved = splu((half + half.T - sparse.diags_array(half.diagonal())).tocsc()).solve(loads)
    potentials = np.vstack([solved[len(nodes) :], np.zeros(3)])
    expected = np.einsum("ml,lm->m", sense, (potentials - potentials.mean(axis=0))[:, protocol.drive])
    ours = ForwardModel(mesh, electrodes, protocol).voltages(conductivity, impedance)[-1]
    np.testing.assert_allclose(ours, expected, atol=1e-8 * np.abs(expected).max())


def test_a_phantom_does_not_depend_on_its_batch():
    model, batch = small_model(), RNG(3).integers(1, 20, (2500, 256))
    together = model.voltages(batch)
    for row in (0, 7, 8, 1200, 2499):
        np.testing.assert_array_equal(model.voltages(batch[row]), together[row])
    assert model.voltages(batch[:0]).shape == (0, 40)


SQUARE, HALVES = [[0, 0], [1, 0], [1, 1], [0, 1]], [[0, 1, 2], [0, 2, 3]]
PAIR = Protocol([[1], [-1]], [[1, -1]], [0])


def test_a_square_between_two_plates_obeys_ohms_law():
    model = ForwardModel(Mesh(SQUARE, HALVES), Electrodes([[0, 1], [2, 3]], [0.1, 0.2]), PAIR)
    assert model.voltages([4, 4]) == pytest.approx([0.25 + 0.1 + 0.2])


@pytest.mark.parametrize(
    ("attempt", "cause"),
    [
        (lambda: small_model().voltages(np.zeros(256)), "positive"),
        (lambda: small_model().voltages(np.full(256, np.nan)), "positive and finite"),
        (lambda: small_model().voltages(np.ones(255)), "shape"),
        (lambda: small_model().voltages(np.ones(256) * 1j), "real numbers"),
        (lambda: small_model().jacobian(np.ones((2, 256))), "shape"),
        (lambda: Mesh([[0, 0], [1, 1], [2, 2]], [[0, 1, 2]]), "degenerate"),
        (lambda: Mesh(SQUARE, [[1, 2, 4]]), "indices from 0 to 3"),
        (lambda: Protocol([[1], [-0.5]], [[1, -1]], [0]), "sum to zero"),
        (lambda: Protocol([[1], [-1]], [[1, -1]], [1]), "drive"),
        (lambda: Electrodes([[0, 1], [2, 3]], 0), "contact_impedance"),
        (
            lambda: ForwardModel(Mesh(SQUARE, HALVES), Electrodes([[0, 2], [2, 3]], 1), PAIR),
            "on the boundary",
        ),
        (lambda: ForwardModel(Mesh(SQUARE, HALVES), Electrodes([[0, 1], [1, 0]], 1), PAIR), "overlap"),
        (
            lambda: ForwardModel(
                Mesh(SQUARE * 2, [[0, 1, 2], [4, 6, 7]]), Electrodes([[0, 1], [6, 7]], 1), PAIR
            ),
            "pieces",
        ),
        (lambda: ForwardModel(*ring_with_electrodes(), PAIR), "electrodes"),
    ],
)
def test_bad_arrays_are_named(attempt, cause):
    with pytest.raises(InputError, match=cause):
        attempt()
