from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest
from scipy.stats import pearsonr
from skimage.metrics import peak_signal_noise_ratio, structural_similarity
from sklearn.linear_model import Ridge
from sklearn.metrics import mean_absolute_error, mean_squared_error, r2_score

from eitrbf import InputError, evaluate, ring_mesh, simulate, to_pixels
from eitrbf.metrics.errors import agreement
from eitrbf.metrics.merit import dice, greit_figures, relative_error, signed_quarter_set

MESH = ring_mesh(90)


def disc(x, y, radius):
    return 1.0 * (np.linalg.norm(MESH.centroids - [x, y], axis=1) < radius)[None]


def figures(change, truth):
    return {name: values[0] for name, values in greit_figures(change, truth, MESH).items()}


def test_scores_match_scikit_learn(smoke, monkeypatch):
    monkeypatch.setattr("eitrbf.datasets.dataset.BLOCK", 30)
    model = Ridge(1e-3)
    (row,) = [row for row in evaluate(model, smoke, test_noise=[0.03]).scores if row["split"] == "test"]
    truths, images = smoke.splits["test"].images, model.predict(smoke.frames("test", 0.03))
    expected = {
        "r2": r2_score(truths, images, multioutput="variance_weighted"),
        "mse": mean_squared_error(truths, images),
        "mae": mean_absolute_error(truths, images),
        "mse_std": ((truths - images) ** 2).std(),
        "mae_var": np.abs(truths - images).var(),
        "constant_mse": ((truths - smoke.splits["train"].images.mean(axis=0)) ** 2).mean(),
    }
    assert {name: row[name] for name in expected} == pytest.approx(expected)


@pytest.mark.parametrize("data", [["data=smoke"], ["data=thorax", "normalize=false"], ["data=tank"]])
def test_each_phantoms_scores_match_scikit_image_and_scipy(data, monkeypatch):
    monkeypatch.setattr("eitrbf.datasets.dataset.BLOCK", 7)
    dataset = simulate(*data, "data.train=100", "data.test=16", "test_noise=[0.01,0.03]")
    model = Ridge(1e-4)
    result = evaluate(model, dataset, subset=16)
    mesh = dataset.geometry.image_mesh
    inside = to_pixels(np.ones(len(mesh.triangles)), mesh) > 0
    expected = {name: [] for name in ("mse", "ssim", "psnr", "correlation", "dynamic_range")}
    truths = dataset.splits["test"].images.astype(float)
    for image, truth in zip(model.predict(dataset.frames("test", 0.03)), truths, strict=True):
        pixels = to_pixels([image, truth], mesh, outside=None)
        wang = {"gaussian_weights": True, "use_sample_covariance": False, "data_range": np.ptp(truth)}
        expected["ssim"].append(structural_similarity(*pixels, full=True, **wang)[1][inside].mean())
        expected["psnr"].append(peak_signal_noise_ratio(truth, image, data_range=np.ptp(truth)))
        expected["correlation"].append(pearsonr(truth, image).statistic)
        expected["dynamic_range"].append((image.max() - image.min()) / (truth.max() - truth.min()))
        expected["mse"].append(mean_squared_error(truth, image))
    (row,) = [row for row in result.scores if (row["split"], row["test_noise"]) == ("test", 0.03)]
    for name, values in expected.items():
        np.testing.assert_allclose(
            result.by_phantom["test"][name][1], values, rtol=1e-4, atol=1e-4 * (name == "ssim")
        )
        assert row[name] == pytest.approx(np.mean(values), rel=1e-3)


def test_exact_and_uniform_images_have_finite_scores():
    truths = np.array([[0.0, 1, 2], [0, 1, 2], [1, 1, 1]])
    images = np.array([[0.0, 1, 2], [0.1, 0.1, 0.1], [0, 1, 2]])
    found = agreement(images, truths, ((images - truths) ** 2).mean(axis=1))
    assert found["psnr"][0] == 100
    np.testing.assert_allclose(found["correlation"], [1, 0, np.nan])
    np.testing.assert_allclose(found["dynamic_range"], [1, 0, np.nan])


@pytest.mark.parametrize("data", ["data=smoke", "data=tank"])
def test_validation_shares_no_phantom_with_another_split(data):
    splits = simulate(data, "data.train=100", "data.test=40").splits
    validation, *others = (
        {row.tobytes() for row in splits[name].phantoms} for name in ("validation", "train", "test")
    )
    assert len(validation) == 20
    assert not validation & set.union(*others)


@pytest.mark.parametrize(("answer", "cause"), [(np.zeros(3), "shape"), (np.full((400, 576), np.nan), "NaN")])
def test_a_bad_prediction_is_not_scored(smoke, answer, cause):
    with pytest.raises(InputError, match=cause):
        evaluate(SimpleNamespace(fit=lambda X, y: None, predict=lambda X: answer), smoke)


def test_a_tanks_background_is_no_change_even_where_objects_fill_most_of_it():
    dataset = simulate("data=tank", "data.train=100", "data.test=4", "data.image_rings=4", "test_noise=[0]")
    truths = np.ones_like(dataset.splits["test"].images)
    truths[:, :10] = 0
    splits = {"train": dataset.splits["train"], "test": replace(dataset.splits["test"], images=truths)}
    full = SimpleNamespace(fit=lambda X, y: None, predict=lambda X: np.ones((len(X), truths.shape[1])))
    result = evaluate(full, replace(dataset, splits=splits))
    assert (result.by_phantom["test"]["dice"] > 0.8).all()


def test_dice_and_relative_error_of_concentric_discs():
    small, large = disc(0, 0, 0.2), disc(0, 0, 0.4)
    assert dice(signed_quarter_set(3 * small), signed_quarter_set(large), MESH.areas) == pytest.approx(
        0.4, rel=1e-2
    )
    assert dice(signed_quarter_set(-small), signed_quarter_set(small), MESH.areas) == 0
    assert relative_error(small, large, MESH.areas) == pytest.approx(np.sqrt(0.75), rel=1e-2)


@pytest.mark.parametrize("sign", [1, -1])
def test_greit_figures_of_a_moved_and_blurred_disc(sign):
    found = figures(sign * 0.5 * disc(0, 0.3, 0.4), sign * disc(0.5, 0, 0.2))
    expected = {
        "amplitude": 2,
        "position_error": 0.2,
        "position_distance": np.hypot(0.5, 0.3),
        "resolution": 0.4,
    }
    assert found == pytest.approx(expected | {"shape_deformation": 0, "ringing": 0}, abs=0.015)


def test_ringing_and_shape_deformation():
    core = disc(0, 0, 0.2)
    assert figures(core - 0.1 * (disc(0, 0, 0.4) - core), core)["ringing"] == pytest.approx(0.3, abs=0.01)
    # A circle with a square's area leaves 9.05% of the square outside.
    square = 1.0 * (np.abs(MESH.centroids).max(axis=1) < 0.4)[None]
    assert figures(square, core)["shape_deformation"] == pytest.approx(0.0905, abs=0.005)


def test_ringing_of_a_scattered_image_stays_in_bounds():
    # The circle round the quarter set's centre lies between its two blobs, where the change is about zero.
    blobs = disc(0.6, 0, 0.1) + disc(-0.6, 0, 0.1)
    for between in (-1e-4, 1e-4):
        image = blobs + between * disc(0, 0, 0.3) - 0.1 * disc(0, 0.6, 0.1)
        assert figures(image, disc(0.6, 0, 0.1))["ringing"] == pytest.approx(0.05, abs=0.005)
