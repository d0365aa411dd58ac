import warnings
from unittest.mock import Mock

import numpy as np
import pytest
from scipy.spatial.distance import cdist
from sklearn.cluster import KMeans
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import ElasticNet, Lasso, LinearRegression, Ridge
from sklearn.utils.estimator_checks import parametrize_with_checks

from eitrbf import InputError, RBFRegressor, evaluate, simulate
from eitrbf.cache import Cache
from eitrbf.models.network import splitting
from eitrbf.models.network.kmeans import kmeans
from eitrbf.models.network.layer import RADIAL_FUNCTIONS, HiddenLayer
from eitrbf.models.task import Conditions

RNG = np.random.default_rng


@parametrize_with_checks([RBFRegressor(), RBFRegressor(k=5, reg="enet", width="variable", lam="auto")])
def test_scikit_learn_checks(estimator, check):
    check(estimator)


def features(model, inputs):
    return np.exp(-cdist(inputs, model.centres_, "sqeuclidean") / (2 * model.widths_**2))


def oracle(reg, lam, lam2, n, **options):
    if reg in ("none", "tikhonov"):
        return Ridge(lam, solver="svd", **options) if reg == "tikhonov" else LinearRegression(**options)
    if reg == "lasso":
        return Lasso(lam / (2 * n), precompute=True, **options)
    alpha = lam / (2 * n) + lam2 / n
    return ElasticNet(alpha, l1_ratio=lam / (2 * n) / alpha, precompute=True, **options)


def objective(model, phi, targets, lam1, lam2):
    residuals = targets - phi @ model.coef_.T - model.intercept_
    return (residuals**2).sum() + lam1 * np.abs(model.coef_).sum() + lam2 * (model.coef_**2).sum()


@pytest.mark.parametrize("intercept", [True, False])
@pytest.mark.parametrize("reg", ["none", "tikhonov", "lasso", "enet"])
def test_read_outs_match_scikit_learn(reg, intercept):
    inputs = RNG(0).normal(size=(9000, 3))  # More than one batch.
    targets = np.sin(inputs) + 2 + 0.1 * RNG(1).normal(size=inputs.shape)
    ours = RBFRegressor(k=25, b=0.7, reg=reg, lam=20, lam2=3, intercept=intercept).fit(inputs, targets)
    options = {"fit_intercept": intercept} | (
        {"tol": 1e-13, "max_iter": 10**5} if reg in ("lasso", "enet") else {}
    )
    theirs = oracle(reg, 20, 3, 9000, **options).fit(features(ours, inputs), targets)
    np.testing.assert_allclose(ours.coef_, theirs.coef_, atol=1e-7)
    np.testing.assert_allclose(ours.predict(inputs), theirs.predict(features(ours, inputs)), atol=1e-7)


@pytest.mark.parametrize(
    ("reg", "lam", "lam2"), [("lasso", 1.6, 0), ("lasso", 0.016, 0), ("enet", 0.16, 0.08)]
)
def test_on_real_features_we_are_optimal_and_no_worse_than_scikit_learn(paper_data, reg, lam, lam2):
    frames, images = paper_data.training_frames(), paper_data.splits["train"].images[:, ::72]
    ours = RBFRegressor(reg=reg, lam=lam, lam2=lam2).fit(frames, images)
    phi = features(ours, frames)
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        theirs = oracle(reg, lam, lam2, len(frames)).fit(phi, images)
    value = objective(ours, phi, images, lam, lam2)
    assert value <= objective(theirs, phi, images, lam, lam2) * (1 + 1e-12)
    assert ours.diagnostics_["objective"] == pytest.approx(value)
    assert ours.converged_
    assert ours.diagnostics_["duality_gap"] < 1e-8 * value
    assert ours.diagnostics_["sparsity"] > 0.9


@pytest.mark.parametrize(("reg", "lam2"), [("lasso", 0), ("enet", 5e-6)])
def test_a_guessed_start_leads_to_the_same_optimum(paper_data, monkeypatch, reg, lam2):
    frames, images = paper_data.training_frames(0.04)[:2000], paper_data.splits["train"].images[:2000, ::48]
    model = RBFRegressor(k=300, reg=reg, lam=1e-5, lam2=lam2)
    guess = Mock(wraps=splitting.guessed_weights)
    monkeypatch.setattr(splitting, "guessed_weights", guess)
    guessed = model.fit(frames, images).predict(frames)
    assert model.converged_
    monkeypatch.setattr(splitting, "STEPS", 0)  # Never worth it.
    np.testing.assert_allclose(model.fit(frames, images).predict(frames), guessed, atol=1e-6)
    assert guess.call_count == 1


def test_runs_share_sums_only_where_they_are_the_same(smoke, tmp_path):
    frames, images = smoke.training_frames(), smoke.splits["train"].images
    task = Conditions(exact=frames, cache=Cache(tmp_path))
    changes = [{}, {"lam": 2.0}, {"reg": "lasso"}, {"b": 2}, {"radial": "matern"}, {"intercept": False}]
    for change, targets in [*((each, images) for each in changes), (changes[-1], 2 * images)]:
        model = RBFRegressor(**{"lam": 0.01} | change)
        alone = model.fit(frames, targets).coef_
        np.testing.assert_array_equal(model.fit(frames, targets, task).coef_, alone)
    assert len(task.cache.spared) == 2  # Where only the penalty changed.


@pytest.mark.parametrize("lam", [0.0, 1e-14, 1e-7])
def test_small_penalties_stay_accurate_on_ill_conditioned_features(paper_data, lam):
    frames, images = paper_data.training_frames()[:3000], paper_data.splits["train"].images[:3000, ::72]
    ours = RBFRegressor(k=700, lam=lam).fit(frames, images)
    phi = features(ours, frames)
    left, values, _ = np.linalg.svd(phi - phi.mean(axis=0), full_matrices=False)
    assert values[0] / values[-1] > 1e7
    expected = left * (values**2 / (values**2 + lam)) @ (
        left.T @ (images - images.mean(axis=0))
    ) + images.mean(axis=0)
    np.testing.assert_allclose(ours.predict(frames), expected, atol=1e-6)


@pytest.mark.parametrize("reg", ["none", "lasso"])
def test_repeated_samples_and_centres(reg):
    inputs = np.repeat(RNG(0).normal(size=(6, 2)), 5, axis=0)
    model = RBFRegressor(k=20, reg=reg, lam=1e-6).fit(inputs, inputs**2)
    np.testing.assert_allclose(model.predict(inputs), inputs**2, atol=1e-3)
    assert model.converged_


def test_an_optimum_out_of_reach_is_reported(smoke, monkeypatch):
    monkeypatch.setattr("eitrbf.models.network.elastic_net.WORK_LIMIT", 1e8)
    with pytest.warns(ConvergenceWarning):
        model = RBFRegressor(k=200, reg="lasso", lam=1e-9).fit(
            smoke.training_frames(), smoke.splits["train"].images
        )
    assert not model.converged_
    assert 0 < model.diagnostics_["duality_gap"] <= model.diagnostics_["objective"]


def test_variable_width_follows_the_papers_formula():
    inputs = RNG(0).normal(size=(100, 4))
    model = RBFRegressor(k=8, width="variable").fit(inputs, inputs)
    np.testing.assert_allclose(model.widths_, cdist(model.centres_, model.centres_).max(axis=1) / 4)
    scaled = RBFRegressor(k=8, width="variable", b=3).fit(inputs, inputs)
    np.testing.assert_allclose(scaled.widths_, 3 * model.widths_)


def test_many_narrow_centres_without_a_penalty(paper_data):
    frames, images = paper_data.training_frames(), paper_data.splits["train"].images[:, ::72]
    model = RBFRegressor(k=2000, width="variable", reg="none").fit(frames, images)
    assert 0.2 < model.score(frames, images) < 1


def test_the_search_for_lambda_goes_on_until_the_minimum_is_inside(paper_data):
    frames, images = paper_data.training_frames()[:4000], paper_data.splits["train"].images[:4000, ::72]
    wide = RBFRegressor(k=500, b=8, lam="auto").fit(frames, images)
    path = list(wide.lam_path_.values())
    assert wide.lam_ < 1e-13
    assert min(path) < path[-1] or path[-1] == pytest.approx(path[-3], rel=1e-3)
    narrow = RBFRegressor(k=500, b=0.25, lam="auto").fit(frames, images)
    assert min(path) < 1.15 * min(narrow.lam_path_.values())


def test_a_search_that_is_cut_short_says_so(smoke, monkeypatch):
    monkeypatch.setattr("eitrbf.models.network.elastic_net.WORK_LIMIT", 1e7)
    with pytest.warns(ConvergenceWarning, match="a smaller λ"):
        model = RBFRegressor(reg="lasso").fit(smoke.training_frames(), smoke.splits["train"].images)
    assert not model.converged_


def test_the_calibrated_lambda_serves_only_the_papers_settings():
    def lam(is_paper=True, **parameters):
        chosen = RBFRegressor(reg="enet", **parameters).in_effect(8000, is_paper)
        return chosen["lam"], chosen["lam2"]

    assert lam() == lam(k=1000) == (0.8, 0.4)
    assert {lam(False), lam(k=999), lam(b=2), lam(width="variable"), lam(radial="matern")} == {
        ("auto", "half")
    }


@pytest.mark.parametrize(
    ("data", "parameters"),
    [
        ("smoke", {"reg": "lasso"}),
        ("electrodes32", {"reg": "lasso"}),
        ("skip4", {"reg": "lasso"}),
        ("smoke", {"width": "variable"}),
    ],
)
def test_the_defaults_learn_away_from_the_papers_settings(data, parameters):
    dataset = simulate(
        f"data={data}", "data.train=800", "data.test=100", "data.triple=2", "data.image_rings=6"
    )
    rows = [row for row in evaluate(RBFRegressor(**parameters), dataset).scores if row["split"] == "test"]
    assert rows[0]["r2"] > (0.1 if "width" in parameters else 0.5)
    assert rows[-1]["r2"] > -0.05


@pytest.mark.parametrize("reg", ["tikhonov", "lasso"])
def test_auto_is_near_the_best_lambda_on_fresh_data(reg):
    inputs = RNG(0).uniform(-3, 3, (2300, 2))
    targets = np.sin(inputs) + 0.5 * RNG(1).normal(size=inputs.shape)

    def error(lam):
        model = RBFRegressor(k=100, reg=reg, lam=lam).fit(inputs[:300], targets[:300])
        return np.mean((model.predict(inputs[300:]) - targets[300:]) ** 2)

    errors = [error(lam) for lam in np.logspace(-4, 2, 7)]
    assert error("auto") < 1.05 * min(errors) < 0.95 * min(errors[0], errors[-1])


def test_radial_functions_are_the_textbook_ones():
    inputs, centres = RNG(0).normal(size=(2, 7, 3))
    r = cdist(inputs, centres) / 0.8
    expected = {
        "gaussian": np.exp(-(r**2) / 2),
        "exponential": np.exp(-r),
        "matern": (1 + r) * np.exp(-r),
        "multiquadric": np.sqrt(1 + r**2),
        "inverse_multiquadric": 1 / np.sqrt(1 + r**2),
        "thin_plate": r**2 * np.log(r),
    }
    for name in RADIAL_FUNCTIONS:
        np.testing.assert_allclose(
            HiddenLayer(centres, np.full(7, 0.8), name)(inputs), expected[name], atol=1e-12
        )


def test_kmeans_is_as_good_as_scikit_learns(paper_data):
    frames = paper_data.training_frames()
    inertia = cdist(frames, kmeans(frames, 300, RNG(0)), "sqeuclidean").min(axis=1).sum()
    assert inertia < 1.03 * KMeans(300, random_state=0).fit(frames).inertia_


@pytest.mark.parametrize(
    ("parameters", "cause"),
    [
        ({"k": 11}, "above the number"),
        ({"k": 0}, "k=0"),
        ({"lam": -1}, "lam=-1"),
        ({"lam": np.nan}, "lam=nan"),
        ({"reg": "ridge"}, "'tikhonov'"),
        ({"b": 0}, "b=0"),
        ({"k": 1, "width": "variable"}, "k of 2 or more"),
    ],
)
def test_bad_parameters_are_named(parameters, cause):
    with pytest.raises(InputError, match=cause):
        RBFRegressor(**parameters).fit(np.eye(10), np.eye(10))
