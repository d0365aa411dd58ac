import numpy as np
import pytest

from eitrbf import ForwardModel, RBFRegressor, evaluate, ring_with_electrodes, skip_protocol
from eitrbf.experiment.evaluate import task_of
from eitrbf.models.network.layer import HiddenLayer
from eitrbf.models.network.moments import Moments
from eitrbf.models.tuned.inputs import Inputs
from eitrbf.models.tuned.shared_readout import SharedReadout, _safe_ridge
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


@pytest.mark.parametrize("turns", [1, 4, 5])
def test_the_shared_read_out_is_ridge_on_every_turned_copy(turns):
    rng, k = RNG(0), 6
    inputs, base = rng.normal(size=(200, turns)), rng.normal(size=(k, turns))
    targets = np.stack([np.sin(inputs), np.roll(inputs, 1, axis=1) ** 2], axis=2) + rng.normal(
        size=(200, turns, 2)
    )
    layer = HiddenLayer(np.vstack([np.roll(base, step, axis=1) for step in range(turns)]), np.ones(k * turns))
    readout = SharedReadout(layer, turns)
    readout.add(inputs[:150], targets[:150], is_held_out=False)
    readout.add(inputs[150:], targets[150:], is_held_out=True)
    network, lam, _ = readout.network()

    feature_mean, target_mean = (np.tile(mean, turns) for mean in readout.means)
    phi = np.vstack([layer(np.roll(inputs, step, axis=1)) for step in range(turns)]) - feature_mean
    wanted = (
        np.vstack([np.roll(targets, step, axis=1).reshape(200, -1) for step in range(turns)]) - target_mean
    )
    weights = np.linalg.solve(phi.T @ phi + turns * lam * np.eye(k * turns), phi.T @ wanted)
    np.testing.assert_allclose(network.predict(inputs), phi[:200] @ weights + target_mean, atol=1e-3)


def test_it_beats_the_papers_best_even_on_a_small_set(smoke, configured):
    tuned, augment = (
        evaluate(model, smoke).scores
        for model in (configured("rbf_tuned"), RBFRegressor(k=50, reg="augment"))
    )
    for ours, theirs in zip(tuned, augment, strict=True):
        assert ours["mse"] < theirs["mse"] / 1.3


def test_rounding_in_the_gram_matrix_cannot_blow_up_the_weights():
    rounded = Moments(
        np.diag([1.0, -0.999e-6]), np.full((2, 1), 1e-6), np.ones(1), np.zeros(2), np.zeros(1), 1
    )
    assert np.abs(rounded.ridge(1e-6)).max() > 100
    assert np.abs(_safe_ridge(rounded, 1e-6)).max() < 1
