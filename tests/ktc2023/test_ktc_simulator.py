import numpy as np
import pytest
from matplotlib.path import Path

from benchmarks.ktc2023 import resistance_model
from eitrbf import ring_mesh
from eitrbf.instruments.ktc2023.electronics import (
    MEANS,
    NAMES,
    SPREADS,
    Electronics,
    fit_electronics,
    misfit,
    symmetric,
)
from eitrbf.instruments.ktc2023.patterns import level_mask
from eitrbf.phantoms.objects import as_scenes
from eitrbf.phantoms.scenes import disc, draw_objects, scene_image
from eitrbf.physics.disc_pixels import blurred_onto_mesh, pixel_centres, smooth_pixels
from eitrbf.physics.outlines import LOG_CONTRAST, METAL, PLASTIC, Scene
from eitrbf.physics.scattering import Scattering
from eitrbf.readers.ktc2023 import read_reference

CENTRING = np.eye(32) - 1 / 32


@pytest.fixture(scope="module")
def scene():
    """A rough square and a rough disc."""
    discs = disc(PLASTIC, -0.4 + 0.3j, 0.25) + disc(METAL, 0.3 - 0.4j, 0.3)
    roughness = 0.02 * np.random.default_rng(0).standard_normal(discs.values.shape)
    return Scene(discs.labels, np.array([4, 0]), discs.values + roughness)


def relative_error(found, expected):
    return np.linalg.norm(found - expected) / np.linalg.norm(expected)


def inside(outline, points):
    polygon = Path(np.column_stack([outline.real, outline.imag]))
    return polygon.contains_points(np.column_stack([points.real, points.imag]))


def test_levels_keep_the_published_numbers_of_values():
    assert [level_mask(level).sum() for level in range(1, 8)] == [2356, 1624, 1404, 1200, 1012, 630, 513]


def test_boundary_elements_agree_with_finite_elements(tank, scene):
    model = resistance_model(128, 5.625, np.zeros(32), 1e-5)
    conductivity = np.ones((2, len(model.mesh.triangles)))
    for outline, sign, values in zip(scene.outlines, (1, -1), scene.values, strict=True):
        conductivity[1, inside(outline, model.mesh.centroids @ [1, 1j])] = np.exp(sign * values[LOG_CONTRAST])
    empty, filled = model.voltages(conductivity).reshape(2, 32, 32)
    assert relative_error(CENTRING @ tank.resistance @ CENTRING, empty) < 0.025
    change = symmetric(Scattering(tank, scene).change)
    assert relative_error(CENTRING @ change @ CENTRING, filled - empty) < 0.03


def test_a_small_object_acts_as_a_dipole(tank):
    radius, centre, beta = 0.01, 0.5 + 0.2j, 0.99 / 1.01
    dipole = 2 * beta * np.pi * radius**2 * tank.sensitivity(np.array([centre]))[0]
    assert relative_error(Scattering(tank, disc(METAL, centre, radius)).change, dipole) < 1e-3


@pytest.mark.parametrize(("sides", "within"), [(0, 0.01), (4, 0.12)])  # Few points resolve a corner.
def test_derivatives_match_finite_differences(tank, scene, sides, within):
    scene = Scene(scene.labels, np.array([sides, 0]), scene.values)
    scattering = Scattering(tank, scene)
    steps = 1e-6 * np.eye(scene.values.size).reshape(-1, *scene.values.shape)
    for step, derivative in zip(steps, scattering.derivatives(), strict=True):
        moved = Scattering(tank, scene.with_values(scene.values + step))
        expected = (moved.change - scattering.change) / 1e-6
        assert np.linalg.norm(derivative - expected) <= within * np.linalg.norm(expected) + 1e-9


def test_masks_fill_the_outlines(scene):
    for mask, outline in zip(scene.masks(128), scene.outlines, strict=True):
        assert np.mean((mask.ravel() > 0.5) != inside(outline, pixel_centres(128).ravel())) < 1e-3
    assert scene.masks(128)[0, :64, :64].sum() > 0.99 * scene.masks(128)[0].sum()  # Plastic is top left.


def test_outlines_survive_the_way_to_a_mesh_and_back(scene):
    mesh, (plastic, metal) = ring_mesh(24), scene.masks(256) > 0.5
    pixels = 1.0 * metal - plastic
    for image in (blurred_onto_mesh(pixels[None], mesh), scene_image(scene, mesh)[None]):
        back = smooth_pixels(image, mesh, 256)[0].round()
        assert np.sum(back != pixels) < 0.02 * np.sum(pixels != 0)


def test_drawn_objects_stay_apart_and_inside():
    for scene in as_scenes(draw_objects(50, np.random.default_rng(0))).each():
        assert (np.abs(scene.outlines) < 1).all()
        for one, outline in enumerate(scene.outlines):
            assert not inside(outline, np.delete(scene.outlines, one, axis=0).ravel()).any()


def test_calibration_recovers_an_instrument():
    true = Electronics(MEANS + SPREADS * np.random.default_rng(0).uniform(-1, 1, len(MEANS)))
    found = fit_electronics(true.empty_frame)
    assert relative_error(found.response, true.response) < 0.005
    for name in ("gains", "shifts"):
        assert np.corrcoef(found.settings[name == NAMES], true[name])[0, 1] > 0.9


def test_calibration_explains_the_real_empty_tank(outside_data):
    reference = read_reference(outside_data / "ktc2023/TrainingData/ref.mat", level_mask(1))
    assert misfit(fit_electronics(reference), reference) < 0.004
