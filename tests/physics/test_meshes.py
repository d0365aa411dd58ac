import numpy as np
import pytest

from eitrbf import ring_mesh, ring_with_electrodes
from eitrbf.physics.overlap import transfer_matrix
from eitrbf.physics.refine import refine


@pytest.mark.parametrize(("rings", "triangles"), [(1, 4), (12, 576), (24, 2304)])
def test_rings_tile_their_polygon(rings, triangles):
    mesh = ring_mesh(rings)
    assert len(mesh.triangles) == triangles
    assert len(mesh.boundary[0]) == 4 * rings
    assert mesh.areas.sum() == pytest.approx(2 * rings * np.sin(np.pi / 2 / rings))


@pytest.mark.parametrize("rings", [8, 24, 37, 96])
@pytest.mark.parametrize("clockwise", [True, False])
def test_electrodes_keep_their_place_on_any_mesh(rings, clockwise):
    mesh, electrodes = ring_with_electrodes(rings, clockwise=clockwise)
    assert abs(np.sign(mesh.signed_areas).sum()) == len(mesh.triangles)  # None is turned over.
    for number, nodes in enumerate(electrodes.nodes):
        angles = np.radians(22.5 * number + np.array([-1.875, 1.875])) * (1 if clockwise else -1)
        np.testing.assert_allclose(mesh.nodes[nodes[[0, -1]]].T, [np.sin(angles), np.cos(angles)], atol=1e-12)


def test_transfer_conserves_the_integral_between_meshes_of_one_body():
    coarse = ring_mesh(5)
    fine, image = refine(coarse), np.random.default_rng(0).random(400)
    assert transfer_matrix(fine, coarse) @ image == pytest.approx(image.reshape(-1, 4).mean(axis=1))


def test_transfer_keeps_a_linear_field_between_meshes_that_are_not_nested():
    source, target = ring_with_electrodes(48)[0], ring_mesh(12)
    np.testing.assert_allclose(
        transfer_matrix(source, target) @ source.centroids, target.centroids, atol=2e-3
    )
