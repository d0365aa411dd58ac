"""The public parts that users build methods from."""

import numpy as np
import pytest
from matplotlib.figure import Figure
from matplotlib.tri import Triangulation

from eitrbf import (
    InputError,
    Mesh,
    from_pixels,
    jacobian,
    linear_image,
    pixel_matrix,
    plot_image,
    ring_mesh,
    simulate,
    to_pixels,
)
from eitrbf.experiment.evaluate import task_of
from eitrbf.phantoms.inclusions import X, Y
from eitrbf.phantoms.painting import paint
from eitrbf.physics.geometry import Move
from eitrbf.physics.overlap import transfer_matrix

DISC = ring_mesh(9)
STRIP = Mesh(DISC.nodes * [30, 11] + [100, -7], DISC.triangles[:, ::-1])


@pytest.mark.parametrize("mesh", [DISC, STRIP])
def test_pixels_are_those_that_matplotlib_finds(mesh):
    low, high = mesh.nodes.min(axis=0), mesh.nodes.max(axis=0)
    steps = ((np.arange(46) + 0.5) / 46 - 0.5) * (high - low).max()
    x, y = np.meshgrid((low[0] + high[0]) / 2 + steps, (low[1] + high[1]) / 2 - steps)
    expected = Triangulation(*mesh.nodes.T, mesh.triangles).get_trifinder()(x, y)
    found = to_pixels(np.arange(len(mesh.triangles)), mesh, 46, outside=-1)
    np.testing.assert_array_equal(found < 0, expected < 0)
    assert np.mean(found == expected) > 0.96  # The others lie on an edge, where either triangle is right.


@pytest.mark.parametrize("mesh", [DISC, STRIP])
def test_an_image_comes_back_from_pixels_whatever_lies_outside(mesh):
    images = np.random.default_rng(0).random((2, 3, len(mesh.triangles)))
    pixels = to_pixels(images, mesh, 512, outside=np.nan)
    assert np.abs(from_pixels(pixels, mesh) - images).mean() < 0.02
    np.testing.assert_allclose(pixel_matrix(mesh, 8).sum(axis=1), 1)


@pytest.mark.parametrize("data", ["data=smoke", "data=tank"])
def test_the_jacobian_is_the_slope_of_the_frame(data):
    dataset = simulate(data, "data.train=100", "data.test=2", "data.image_rings=5")
    geometry = dataset.geometry
    to_fine = transfer_matrix(geometry.image_mesh, geometry.simulator.mesh)
    image, step = np.random.default_rng(0).uniform([[1], [-1e-4]], [[2], [1e-4]], (2, 100))
    above, below = dataset.instrument.scaling(
        geometry.simulator.voltages([image + step, image - step] @ to_fine.T)
    )
    np.testing.assert_allclose(jacobian(dataset, image) @ step, (above - below) / 2, rtol=1e-3, atol=1e-11)


def phantom_voltages(model, phantoms):
    return model.voltages(paint(phantoms, model.mesh))


def test_the_linear_image_of_a_faint_disc_has_its_place_and_its_integral(smoke):
    mesh = smoke.geometry.image_mesh
    frame = smoke.instrument.scaling(
        phantom_voltages(smoke.geometry.simulator, np.array([[[0.4, 0.3, 0.2, 0.2, 0, 0, 1.05]]]))
    )
    image = linear_image(frame[0], smoke, weight=1e-4)
    assert np.linalg.norm(mesh.centroids[image.argmax()] - [0.4, 0.3]) < 0.1
    # A normalised frame has lost the mean.
    assert (image - np.median(image)) @ mesh.areas == pytest.approx(0.05 * np.pi * 0.2**2, rel=0.25)
    np.testing.assert_allclose(linear_image(frame, task_of(smoke), 1e-4)[0], image, atol=1e-12)


def test_moved_voltages_are_those_of_the_moved_phantom(smoke):
    geometry = smoke.geometry
    train = smoke.splits["train"]
    move = Move(3 / 16, mirror=True)
    moved = train.phantoms[:20].copy()
    moved[..., [X, Y]] = moved[..., [X, Y]] @ np.linalg.inv(move.origins(np.eye(2)))
    expected = phantom_voltages(geometry.simulator, moved)
    error = geometry.moved_voltages(train.voltages[:20], move) - expected
    assert np.linalg.norm(error) < 0.1 * np.linalg.norm(expected - geometry.reference)


def test_each_epoch_is_new_and_its_images_belong_to_its_frames(smoke):
    images = smoke.splits["train"].images
    epochs = task_of(smoke.with_settings(test_noise=[0])).epochs(images, np.random.default_rng(0))
    (frames, truths), (_, later) = next(epochs), next(epochs)
    assert np.mean(np.abs(truths - later).max(axis=1) > 0.01) > 0.9

    def likeness(frames, truths):
        return np.corrcoef(linear_image(frames, smoke).ravel(), truths.ravel())[0, 1]

    assert likeness(frames, truths) == pytest.approx(likeness(smoke.training_frames(), images), abs=0.02)


def test_a_plot_is_even_about_zero_where_an_image_has_both_signs():
    axes = plot_image(DISC.centroids[:, 0] + 0.5, DISC, Figure().subplots())
    low, high = axes.collections[0].get_clim()
    assert -low == high == pytest.approx(DISC.centroids[:, 0].max() + 0.5)


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda data: to_pixels(np.ones(5), DISC), r"\(\.\.\., 324\)"),
        (lambda data: to_pixels(np.ones(324), DISC, 10**6), "side"),
        (lambda data: from_pixels(np.ones((4, 5)), DISC), "side, side"),
        (lambda data: jacobian(data, np.ones(3)), "576"),
        (lambda data: jacobian(data.geometry), "task or a data set"),
        (lambda data: linear_image(np.ones(40), data), "208"),
        (lambda data: linear_image(np.ones(208), data, 0), "weight"),
        (lambda data: plot_image(np.ones((2, 324)), DISC), "shape"),
    ],
)
def test_bad_input_is_named(smoke, call, cause):
    with pytest.raises(InputError, match=cause):
        call(smoke)
