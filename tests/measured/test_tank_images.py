"""Images of simulated tanks, with the faults of real instruments."""

from functools import partial

import numpy as np
import pytest

from eitrbf import (
    ForwardModel,
    InputError,
    evaluate,
    read_frames,
    reconstruct,
    ring_mesh,
    ring_with_electrodes,
    simulate,
    skip_protocol,
)
from eitrbf.models.baselines.calibration import Calibration, LinearInverse
from eitrbf.readers.change import compare
from eitrbf.saved.model import SavedModel


@pytest.fixture
def image(tank_runs):
    return partial(reconstruct, runs_dir=tank_runs)


@pytest.fixture
def both(lab):
    return lab.frame(lab.PLASTIC, lab.METAL)


def assert_shows_both(lab, result, within=0.06):
    for sign, place in ((-1, lab.PLASTIC[:2]), (1, lab.METAL[:2])):
        assert np.linalg.norm(lab.centre(result.mesh, result.conductivity[0], sign) - place) < within


def noisy(frame, level, seed=0):
    return frame * np.random.default_rng(seed).normal(1, level, frame.shape)


def test_the_default_is_sharper_than_noser(lab, image, both):
    errors = {}
    for method in (None, "noser"):
        result = image(noisy(both, 0.002), lab.frame(), method=method)
        assert_shows_both(lab, result)
        truth = np.ones(len(result.mesh.triangles))
        for (x, y, radius, _), value in ((lab.PLASTIC, 0), (lab.METAL, 4)):
            truth[np.hypot(*(result.mesh.centroids - (x, y)).T) < radius] = value
        errors[method] = (result.conductivity[0] - truth) ** 2 @ result.mesh.areas
        assert result.quality.words[0] in ("good", "fair")
    assert errors[None] < errors["noser"] / 3


@pytest.mark.parametrize(
    "disc", [(0.3, -0.4, 0.3, 0.5), (-0.2, 0.4, 0.35, 1.6), (0.2, 0.2, 0.45, 0.01), (0.0, 0.1, 0.7, 0.01)]
)
def test_gels_and_large_insulators_have_their_size_and_value(lab, image, disc):
    x, y, radius, value = disc
    result = image(noisy(lab.frame(disc), 0.001), lab.frame())
    truth = np.where(np.hypot(*(result.mesh.centroids - (x, y)).T) < radius, value, 1)
    assert (
        np.abs(result.conductivity[0] - truth) @ result.mesh.areas
        < 0.2 * np.abs(truth - 1) @ result.mesh.areas
    )
    assert result.quality.verdict == "good."


def test_a_triangle_is_drawn_as_one_and_its_edge_is_what_is_uncertain(image):
    def depth(mesh):
        """In a triangle whose sides are 0.18 from its middle."""
        normals = np.exp(1j * (0.4 + 2 * np.pi * np.arange(3) / 3))
        return 0.18 - ((mesh.centroids @ [1, 1j] - (0.35 - 0.25j))[:, None] / normals).real.max(axis=1)

    model = ForwardModel(*ring_with_electrodes(64, 16, 6.0), skip_protocol())
    frame, empty = model.voltages([np.where(depth(model.mesh) > 0, 0.01, 1), np.ones(4 * 64**2)])
    result = image(noisy(frame, 0.0005), empty)
    depths, shown = depth(result.mesh), result.conductivity[0] < 0.5
    assert 2 * np.sum(shown & (depths > 0)) / (shown.sum() + np.sum(depths > 0)) > 0.9  # A disc reaches 0.82.
    on_edge, far = (result.uncertainty[0, where].mean() for where in (np.abs(depths) < 0.02, depths < -0.2))
    assert on_edge > 5 * far
    assert image(frame, empty, method="rbf_quick").uncertainty is None


def test_a_smooth_change_is_drawn_smooth(image):
    def truth(mesh):
        return 1 + 0.5 * np.exp(-np.sum((mesh.centroids - (0.3, -0.2)) ** 2, axis=1) / 0.25)

    model = ForwardModel(*ring_with_electrodes(32, 16, 6.0), skip_protocol())
    frame, empty = model.voltages([truth(model.mesh), np.ones(4096)])
    result = image(noisy(frame, 0.001), empty)
    # Our bumps end at a radius and a Gaussian does not, so the fit is wider and its peak lower.
    np.testing.assert_allclose(result.conductivity[0], truth(result.mesh), atol=0.2)
    assert np.corrcoef(result.conductivity[0], truth(result.mesh))[0, 1] > 0.98


def test_magnitudes_get_their_signs_back():
    model = ForwardModel(*ring_with_electrodes(24, 16, 6.0), skip_protocol(16, 4, 4))
    rod = np.where(np.hypot(*(model.mesh.centroids - (0.7, 0)).T) < 0.2, 100, 1)
    frames, empty = model.voltages([rod, np.ones(len(rod))])
    assert (np.sign(frames) != np.sign(empty)).any()
    signed, bare = (
        compare(*(read_frames(form(part), drive_skip=4, sense_skip=4) for part in (frames, empty)))
        for form in (np.positive, np.abs)
    )
    np.testing.assert_allclose(bare.values, signed.values, atol=1e-3)


def test_gains_left_in_give_the_same_image(lab, image, both):
    gains = np.random.default_rng(0).lognormal(0, 0.3, 208) / lab.frame()
    result = image(both * gains, lab.frame() * gains)
    without = image(both, lab.frame())
    np.testing.assert_allclose(result.conductivity, without.conductivity, atol=5e-3)
    assert result.quality.verdict == without.quality.verdict


def test_half_frames_show_their_noise(lab, image, both):
    protocol = skip_protocol()
    half = protocol.sense.argmax(axis=1) > protocol.drive
    result = image(noisy(both, 0.02)[half], lab.frame()[half])
    assert_shows_both(lab, result)
    assert result.quality.change.noise[0] == pytest.approx(0.018, rel=0.7)


def test_a_classical_image_is_a_conductivity(lab, image):
    # Metal has the contrast 1. Read as 1 + contrast, it could not pass 2.
    assert image(lab.frame((0.3, 0.2, 0.35, 100.0)), lab.frame(), method="noser").conductivity.max() > 2.5


@pytest.mark.parametrize("method", ["rbf", "mlp", "tv", "greit"])
def test_any_method_images_a_tank(lab, image, both, method):
    quick = {"mlp": ["model.epochs=20", "model.hidden=[128]"], "tv": ["model.iterations=3"]}.get(method, [])
    settings = ["data.train=1500", "data.image_rings=10", *quick]
    assert_shows_both(lab, image(both, lab.frame(), method=method, settings=settings), within=0.15)


def test_a_fit_is_kept_and_serves_every_noise_level_that_it_can(lab, both, tmp_path, capsys):
    def fits(method, level):
        reconstruct(
            noisy(both, level), lab.frame(), method=method, settings=["data.train=200"], runs_dir=tmp_path
        )
        return "Fitting" in capsys.readouterr().err

    assert [fits("rbf_quick", level) for level in (0.001, 0.001, 0.05)] == [True, False, False]
    assert [fits("noser", level) for level in (0.001, 0.001, 0.05)] == [True, False, True]


def test_a_model_from_a_run_on_tanks(lab, image, both, configured):
    model = evaluate(configured("noser"), simulate("data=tank", "data.train=300", "data.test=2")).model
    assert_shows_both(lab, image(both, lab.frame(), model=model), within=0.1)


def test_an_empty_tank_gives_an_empty_image(lab, image):
    np.testing.assert_allclose(image(lab.frame(), lab.frame()).conductivity, 1, atol=1e-4)
    result = image(noisy(lab.frame(), 0.005), noisy(lab.frame(), 0.005, seed=1))
    np.testing.assert_allclose(result.conductivity, 1, atol=0.05)
    assert result.quality.words.tolist() == ["unchanged"]


@pytest.mark.parametrize("conductivity", [0.98, 1.02])
def test_a_faint_object(lab, image, conductivity):
    result = image(lab.frame((0.4, 0.3, 0.2, conductivity)), lab.frame())
    place = lab.centre(result.mesh, result.conductivity[0], np.sign(conductivity - 1))
    np.testing.assert_allclose(place, (0.4, 0.3), atol=0.05)
    assert 0.01 < np.abs(result.conductivity - 1).max() < 0.05


def test_unit_sign_phase_and_order_do_not_matter(lab, image, both):
    clean = image(both, lab.frame()).conductivity
    objects, flipped = (lab.PLASTIC, lab.METAL), np.where(np.arange(208) % 13 == 12, -1, 1)
    for frame, empty in [
        (-1000 * both, lab.frame()),
        (both * np.exp(2j), lab.frame(start=0, driven=True) * 1e-6),
        (both * flipped, lab.frame() * flipped),
        (lab.frame(*objects, start=2, step=-1), lab.frame(start=2, step=-1)),
    ]:
        np.testing.assert_allclose(image(frame, empty).conductivity, clean, atol=5e-3)


def test_channel_gains_cancel_and_show_as_reciprocity_error(lab, image, both):
    result = image(noisy(both, 0.05), noisy(lab.frame(), 0.05))
    assert_shows_both(lab, result)
    square = np.zeros((16, 16))
    square[np.abs((np.subtract.outer(range(16), range(16)) + 8) % 16 - 8) > 1] = noisy(lab.frame(), 0.05)
    error = np.linalg.norm(square - square.T) / np.linalg.norm(square)
    assert result.quality.change.reference_reciprocity == pytest.approx(error, rel=1e-4)


def test_an_overall_factor_is_reported_or_imaged(lab, image):
    saltier = lab.frame() / 1.25
    assert "0.8 times the reference" in image(saltier, lab.frame()).summary()
    np.testing.assert_allclose(image(saltier, lab.frame(), same_gain=True).conductivity, 1.25, rtol=1e-3)


def test_counter_clockwise_mirrors_the_image(lab, image, both):
    result = image(both, lab.frame(), clockwise=False)
    np.testing.assert_allclose(lab.centre(result.mesh, result.conductivity[0], -1), (-0.45, 0.3), atol=0.05)
    assert result.electrodes[1, 0] < 0


@pytest.mark.parametrize("fault", [0.0, np.nan, 9.9e37, 3.0])
@pytest.mark.parametrize("in_reference", [False, True])
def test_a_dead_channel_is_named_and_left_out(lab, image, both, fault, in_reference):
    pair = [both, lab.frame()]
    pair[in_reference][5] = fault
    result = image(*pair)
    assert_shows_both(lab, result)
    assert "drive 1-2 pair 8-9" in result.summary()


def test_a_dead_electrode(lab, image, both):
    protocol = skip_protocol()
    touching = (protocol.sense[:, 14] != 0) | (protocol.currents[14, protocol.drive] != 0)
    result = image(np.where(touching, noisy(1e-3 * both, 1), both), lab.frame())
    assert_shows_both(lab, result, within=0.1)
    assert "52 of 208, left out (electrode 15)" in result.summary()


def test_noise_is_measured_and_stated(lab, image, both):
    result = image(noisy(both, 0.1), lab.frame())
    assert_shows_both(lab, result, within=0.15)
    assert result.quality.change.noise[0] == pytest.approx(0.09, rel=0.3)
    assert result.quality.verdict.startswith("noisy")


def test_frames_do_not_affect_each_other(lab, image, both):
    series = np.array([both, noisy(both, 0.05), lab.frame()])
    series[1, 7] = np.nan
    alone = [image(frame, lab.frame()).conductivity[0] for frame in series]
    np.testing.assert_allclose(image(series, lab.frame()).conductivity, alone, atol=5e-3)


@pytest.mark.parametrize("setup", [{"electrodes": 8}, {"skip": 7}])
def test_other_rings_and_patterns(lab, image, setup):
    frames, empty = (
        read_frames(lab.frame(*objects, **setup), drive_skip=setup.get("skip", 0))
        for objects in ([lab.PLASTIC], [])
    )
    result = image(frames, empty, settings=["data.train=1200"])
    np.testing.assert_allclose(
        lab.centre(result.mesh, result.conductivity[0], -1), lab.PLASTIC[:2], atol=0.08
    )


def test_mismatches_are_refused(lab, image, both, tmp_path):
    (tmp_path / "a.eit").write_text(lab.sciospec(gains=(1, 2)))
    for frames, reference, options, message in [
        (lab.frame(electrodes=8), lab.frame(), {}, "same electrodes and pattern"),
        (both, np.array([lab.frame(), both]), {}, "--reference-frame"),
        (both - lab.frame(), lab.frame(), {}, "not differences"),
        (both, None, {}, "holds one frame"),
        (tmp_path / "a.eit", lab.frame(), {}, "--frequency"),
        (both, lab.frame(), {"electrode_width": 25}, "in degrees"),
        (both, lab.frame(), {"electrode_width": np.nan}, "finite"),
        (both, lab.frame(), {"method": "nosr"}, "noser"),
        (both, lab.frame(), {"model": "abc"}, "load_model"),
        (both, lab.frame(), {"model": None}, "load_model"),
        (both, lab.frame(), {"method": "limit"}, "sees the truth"),
        (both, lab.frame(), {"method": "noser", "settings": ["reg=lasso"]}, "reg has no effect on noser"),
        (both, lab.frame(), {"settings": ["data.electrodes=8"]}, "cannot be set here"),
        (both, lab.frame(), {"settings": ["noise=0.05"]}, "noise has no effect on shape_fit"),
        (None, lab.frame(), {}, "path of a file"),
    ]:
        with pytest.raises(InputError, match=message):
            image(frames, reference, **options)


def test_a_steady_reference_is_averaged(lab, both):
    repeats = noisy(np.tile(lab.frame(), (25, 1)), 0.01)
    assert compare(read_frames(both), read_frames(repeats)).noise[0] < 0.003


def linear_model(normalize=False, **choices):
    """One damped Gauss-Newton step from the simulated empty tank."""
    dataset = simulate(
        "data=smoke", "data.rings=12", *(f"data.{name}={value}" for name, value in choices.items())
    )
    geometry = dataset.geometry
    simulator, scale = geometry.simulator, np.linalg.norm(geometry.reference) if normalize else 1
    jacobian = simulator.jacobian(np.ones(576)) / scale
    gram = jacobian @ jacobian.T
    matrix = np.linalg.solve(gram + 1e-2 * gram.trace() / len(gram) * np.eye(len(gram)), jacobian)
    predictor = LinearInverse(
        geometry.reference / scale, matrix, Calibration(0.04, 0.04) if normalize else Calibration(1, 1)
    )
    return SavedModel(
        predictor, ring_mesh(12), geometry.protocol, geometry.reference, normalize, dataset.setup
    )


@pytest.mark.parametrize("choices", [{}, {"normalize": True, "rotating": True}])
def test_a_model_of_absolute_frames(lab, image, both, choices):
    model = linear_model(**choices)
    assert_shows_both(lab, image(-50 * both, lab.frame(), model=model), within=0.12)
    np.testing.assert_allclose(image(lab.frame(), lab.frame(), model=model).conductivity, 1, atol=1e-6)


def test_a_model_of_another_tank_is_refused(lab, image, both):
    for choices in ({"electrodes": 8}, {"drive_skip": 2, "sense_skip": 2}):
        with pytest.raises(InputError, match="another protocol"):
            image(both, lab.frame(), model=linear_model(**choices))
    with pytest.raises(InputError, match="wide"):
        image(both, lab.frame(), model=linear_model(), electrode_width=10)
