from dataclasses import replace

import numpy as np
import pytest

from eitrbf import (
    ForwardModel,
    InputError,
    RBFRegressor,
    evaluate,
    ring_with_electrodes,
    simulate,
    skip_protocol,
)
from eitrbf.experiment.evaluate import task_of
from eitrbf.models.network.cascade import SLOPES, Cascade
from eitrbf.models.network.layer import HiddenLayer
from eitrbf.models.network.moments import Moments
from eitrbf.models.network.soap import Soap
from eitrbf.models.tuned.cuts import into_sectors
from eitrbf.models.tuned.inputs import Inputs
from eitrbf.models.tuned.pieces import Pieces
from eitrbf.models.tuned.ridge_readout import RidgeReadout, _safe_ridge
from eitrbf.phantoms.inclusions import PhantomFamily
from eitrbf.phantoms.painting import paint
from eitrbf.physics.geometry import Geometry, Move

RNG = np.random.default_rng


@pytest.mark.parametrize(
    "arguments", [{}, {"drive_skip": 7}, {"drive_skip": 4, "sense_skip": 4, "rotating": True}]
)
@pytest.mark.parametrize(("steps", "mirror"), [(4, False), (0, True), (3, True)])
def test_moving_a_phantom_permutes_its_channels(arguments, steps, mirror):
    model = ForwardModel(*ring_with_electrodes(48), skip_protocol(**arguments))
    phantoms = PhantomFamily().draw(np.full(4, 2), RNG(0))
    moved = phantoms.copy()
    centres = (phantoms[..., 0] * (-1 if mirror else 1) + 1j * phantoms[..., 1]) * np.exp(
        -2j * np.pi * steps / 16
    )
    moved[..., 0], moved[..., 1] = centres.real, centres.imag
    move = Move(steps / 16, mirror)
    np.testing.assert_allclose(move.origins(moved[..., :2]), phantoms[..., :2])

    def changes(phantoms):
        return model.voltages(paint(phantoms, model.mesh)) - model.voltages(np.ones(9216))

    places, signs = Geometry(model.mesh, model.mesh, model, is_disc=True).symmetries[move]
    assert np.linalg.norm(changes(phantoms)[:, places] * signs - changes(moved)) < 0.05 * np.linalg.norm(
        changes(moved)
    )


def test_a_protocol_that_lacks_a_drive_has_no_symmetry():
    model = ForwardModel(*ring_with_electrodes(), skip_protocol().select(np.arange(13, 208)))
    assert not Geometry(model.mesh, model.mesh, model, is_disc=True).symmetries


def test_reciprocal_pairs_reveal_the_noise_level(smoke):
    encoder = Inputs(task_of(smoke), 0.5, read_noise=True, symmetry=True).encoder
    levels = np.linalg.norm(smoke.frames("test", 0.06) @ encoder.disagreement, axis=1)
    assert levels.mean() == pytest.approx(0.06, rel=0.03)


def test_the_held_out_rows_join_the_ridge_read_out():
    rng = RNG(0)
    inputs = rng.normal(size=(200, 3))
    targets = np.sin(inputs) + rng.normal(size=inputs.shape)
    layer = HiddenLayer(rng.normal(size=(6, 3)), np.ones(6))
    readout = RidgeReadout(layer)
    readout.add(inputs[:150], targets[:150], is_held_out=False)
    readout.add(inputs[150:], targets[150:], is_held_out=True)
    network, lam, _ = readout.network()

    feature_mean, target_mean = readout.means
    phi = layer(inputs) - feature_mean
    weights = np.linalg.solve(phi.T @ phi + lam * np.eye(6), phi.T @ (targets - target_mean))
    np.testing.assert_allclose(network.predict(inputs), phi @ weights + target_mean, atol=1e-3)


@pytest.mark.parametrize("radial", SLOPES)
def test_a_cascades_gradients_are_those_of_its_loss(radial):
    rng = RNG(0)
    single = Cascade.untrained(5, [4, 3, 6], 2, radial, 1.0, rng)
    entry, *stages = (matrix + rng.normal(0, 0.05, matrix.shape) for matrix in single.matrices)
    cascade = replace(single, entry=entry, metrics=tuple(stages[:3]), readouts=tuple(stages[3:]))
    inputs, targets, weights = rng.normal(0, 0.4, (7, 5)), rng.normal(size=(7, 2)), rng.random(7)

    def loss():
        return weights @ np.sum((cascade.predict(inputs) - targets) ** 2, axis=1) / 2

    for matrix, gradient in zip(
        cascade.matrices, cascade.gradients(inputs, targets, weights)[0], strict=True
    ):
        nudge = rng.normal(0, 1e-8, matrix.shape)
        before = loss()
        matrix += nudge
        assert loss() - before == pytest.approx(np.vdot(gradient, nudge), rel=1e-3)


def test_soap_is_not_slowed_by_collinear_features():
    rng = RNG(0)
    features = rng.normal(size=(200, 8)) * np.logspace(0, -2, 8) @ np.linalg.qr(rng.normal(size=(8, 8)))[0]
    wanted, matrix = rng.normal(size=(8, 3)), np.zeros((8, 3))
    optimiser = Soap(matrix)
    for rate in np.linspace(0.1, 0, 400):
        optimiser.step(features.T @ features @ (matrix - wanted), rate)
    np.testing.assert_allclose(matrix, wanted, atol=0.05)


@pytest.mark.parametrize("overlap", [False, True])
def test_the_cells_of_sectors_and_their_mirror_images_join_to_the_image(smoke, overlap):
    images = smoke.splits["train"].images
    cut = into_sectors(smoke.geometry, 16, overlap, mirrored=True)
    cells = Pieces(task_of(smoke), images, cut).stored_cells()
    pieces = cells.of(np.full(32, 3), np.arange(32)) * cells.scale + cells.mean
    np.testing.assert_allclose((pieces[cut.piece, cut.cell] * cut.shares).sum(axis=1), images[3], atol=1e-5)


@pytest.mark.parametrize(
    "change",
    [
        "k=30",
        "radial=gaussian",
        "radial=thin_plate",
        "model.width_scale=1",
        "model.copies=1",
        "model.second_stage=false",
        "model.overlap=true",
        "model.symmetry=false",
    ],
)
def test_each_setting_changes_the_images(smoke, configured, change):
    def images(*overrides):
        model = configured("rbf_tuned", "k=40", *overrides)
        model.fit(smoke.training_frames()[:40], smoke.splits["train"].images[:40], task_of(smoke)[:40])
        return model.predict(smoke.frames("test", 0.02)[:5])

    assert np.abs(images(change) - images()).max() > 1e-3


def test_a_body_without_symmetry_gets_a_cascade_once_it_has_enough_phantoms(configured):
    errors = {}
    for phantoms in (999, 1000):
        dataset = simulate("data=thorax", f"data.train={phantoms}", "data.test=100", "data.triple=2")
        result = evaluate(configured("rbf_tuned"), dataset, test_noise=[0.02])
        (row,) = [row for row in result.scores if row["split"] == "test"]
        errors[type(result.model.predictor.first).__name__] = row["mse"]
    assert errors["SharedCascade"] < errors["Network"]


def test_a_training_that_diverges_says_what_to_change(smoke, configured):
    with pytest.raises(InputError, match="width_scale"):
        evaluate(configured("rbf_tuned", "model.width_scale=0.0001"), smoke)


def test_it_beats_the_papers_best_even_on_a_small_set(smoke, configured):
    tuned, augment = (
        evaluate(model, smoke).scores
        for model in (configured("rbf_tuned"), RBFRegressor(k=50, reg="augment"))
    )
    for ours, theirs in zip(tuned, augment, strict=True):
        assert ours["mse"] < theirs["mse"] / 1.6


def test_rounding_in_the_gram_matrix_cannot_blow_up_the_weights():
    rounded = Moments(
        np.diag([1.0, -0.999e-6]), np.full((2, 1), 1e-6), np.ones(1), np.zeros(2), np.zeros(1), 1
    )
    assert np.abs(rounded.ridge(1e-6)).max() > 100
    assert np.abs(_safe_ridge(rounded, 1e-6)).max() < 1
