"""The sampler of shapes, and the limit that it gives."""

import numpy as np
import pandas as pd
import pytest
from scipy import integrate, stats

from eitrbf import InputError, evaluate, ring_mesh, simulate
from eitrbf.instruments.instrument import Observation
from eitrbf.models.shape_fit.chains import Chains
from eitrbf.models.shape_fit.finite_elements import FiniteElements
from eitrbf.models.shape_fit.learning import learn_prior, widened
from eitrbf.models.shape_fit.likelihood import Likelihood
from eitrbf.models.shape_fit.posterior import Posterior
from eitrbf.phantoms.inclusions import COLUMNS, CONDUCTIVITY, SIDES, SMOOTH, A, B, PhantomFamily
from eitrbf.phantoms.objects import as_scenes, from_phantoms, to_phantoms
from eitrbf.phantoms.painting import paint
from eitrbf.phantoms.tank import tank_phantoms
from eitrbf.physics.outlines import LOG_CONTRAST, LOG_RADIUS

SMALL = ["data.rings=12", "data.image_rings=8", "data.train=1500", "data.test=60", "data.validation=2"]


@pytest.fixture(scope="module")
def dataset():
    return simulate(*SMALL, "data.triple=16", "data.shifted=[resistive,displaced]", "data.shifted_size=16")


@pytest.fixture(scope="module")
def results(dataset, configured):
    names = ("shape_fit", "limit", "rbf_tuned")
    return {name: evaluate(configured(name), dataset, test_noise=[0, 0.04]) for name in names}


def score(result, split="test", level=0.04, metric="mse"):
    return next(row[metric] for row in result.scores if (row["split"], row["test_noise"]) == (split, level))


def test_it_comes_near_the_limit_and_knows_its_error(results):
    fitted, limit, network = map(score, results.values())
    assert 0.8 * limit < fitted < min(1.5 * limit, 0.85 * network)
    for name in ("shape_fit", "limit"):  # Errors have a long tail, so 60 phantoms give only a rough MSE.
        assert score(results[name], metric="predicted_mse") == pytest.approx(score(results[name]), rel=0.5)
    assert score(results["limit"], level=0) == 0
    assert score(results["shape_fit"], level=0) < 0.3 * score(results["rbf_tuned"], level=0)


@pytest.mark.parametrize("split", ["triple", "resistive", "displaced"])
def test_it_beats_its_start_on_what_it_never_met(results, split):
    assert score(results["shape_fit"], split) < score(results["rbf_tuned"], split)


def test_the_start_stays_where_no_shapes_explain_the_frame(dataset, results):
    model, simulator = results["shape_fit"].model, dataset.geometry.simulator
    x, y = simulator.mesh.centroids.T
    frame = simulator.voltages(np.exp(1.5 * np.sin(7 * x) * np.sin(7 * y)))
    image, deviation = model.predict(frame, return_std=True)
    np.testing.assert_allclose(image, results["rbf_tuned"].model.predict(frame), atol=1e-6)
    _, usual = model.predict(dataset.frames("test", 0.04)[:4], return_std=True)
    assert deviation.mean() > 3 * usual.mean()
    with pytest.raises(InputError, match="tells its uncertainty"):
        results["rbf_tuned"].model.predict(frame, return_std=True)


def test_a_users_method_can_start_it_and_even_a_blind_one(eitrbf, tmp_path):
    (tmp_path / "mine/model").mkdir(parents=True)
    (tmp_path / "mine/model/blind.yaml").write_text("_target_: sklearn.dummy.DummyRegressor\n")
    sizes = [*SMALL[:3], "data.test=8", "data.triple=2", "test_noise=[0.02]"]
    eitrbf(
        "run",
        "--config-dir",
        "mine",
        "model=shape_fit,mean",
        "model@model.start=blind",
        "model.fits=12",
        *sizes,
    )
    errors = eitrbf.results().query("split == 'test'").set_index("model").mse
    assert errors["shape_fit"] < 0.15 * errors["mean"]


def test_objects_are_the_phantoms_that_they_came_from():
    phantoms, mesh = tank_phantoms(300, np.random.default_rng(0)), ring_mesh(10)
    again = to_phantoms(as_scenes(from_phantoms(phantoms)))
    np.testing.assert_allclose(paint(again, mesh), paint(phantoms, mesh), atol=1e-6)


def test_a_tank_cannot_hide_its_noise_by_lowering_every_voltage():
    tank = simulate("data=tank", "data.train=100", "data.test=2", "data.validation=2", "data.image_rings=5")
    physics = FiniteElements.of(
        tank.geometry.simulator, tank.instrument, tank.geometry.image_mesh, "contrast"
    )
    frame = tank.instrument.measure(tank.geometry.reference[None], 0.1, np.random.default_rng(0))[0]
    values, design = physics.observe(frame, np.zeros(208, bool))
    salted = np.zeros((1, 1, len(COLUMNS)))  # One bump, so wide that it is the same all over the tank.
    salted[..., [A, B, CONDUCTIVITY, SIDES]] = 100, 100, 3, SMOOTH
    (signal,) = physics.signals(as_scenes(from_phantoms(salted)))
    assert np.std(design @ signal - values) == pytest.approx(1, abs=0.2)


def test_a_learnt_density_is_one_and_is_that_of_its_draws(dataset):
    prior, _ = learn_prior(from_phantoms(dataset.splits["train"].phantoms), ring_mesh(24))
    kinds, rng = np.ones(4000, int), np.random.default_rng(0)
    draws = prior.draw(kinds, rng.standard_normal((4000, 7)))
    assert stats.kstest(np.exp(draws[:, LOG_RADIUS]), stats.uniform(0.1, 0.15).cdf).statistic < 0.04
    draws[:, LOG_CONTRAST] = grid = np.linspace(-4, -1, 4000)
    density = np.exp(prior.log_densities(kinds, draws)[:, LOG_CONTRAST])
    assert integrate.trapezoid(density, grid) == pytest.approx(1, abs=0.01)
    assert prior.room.clearance == pytest.approx(0.05, abs=0.005)
    assert widened(prior).count_shares.sum() == pytest.approx(1)


def test_chains_that_are_told_nothing_draw_from_the_prior(dataset):
    """This holds only if the odds of every move are right."""
    geometry, rng = dataset.geometry, np.random.default_rng(0)
    family = PhantomFamily(("circle", "circle", "polygon"), (0.03, 0.06))  # So small that they seldom clash.
    objects = from_phantoms(family.draw(rng.choice([1, 2], 6000, p=[0.7, 0.3]), rng))
    prior, kinds = learn_prior(objects, geometry.image_mesh)
    physics = FiniteElements.of(geometry.simulator, dataset.instrument, geometry.image_mesh, "conductivity")
    blind = Likelihood([Observation(np.zeros(1), np.zeros((1, 208)))], physics.empty)
    posterior = Posterior(prior, physics, blind)
    first = np.zeros(150, int)  # All start from one scene.
    trials = posterior.tried(first, kinds[first], as_scenes(objects).values[first])
    draws = list(Chains(posterior, trials, rng, len(first)).run(500, 10, settling=200))
    labels, sides, values = (
        np.vstack([getattr(each, name) for each in draws]) for name in vars(as_scenes(objects))
    )
    assert (labels > 0).all(axis=1).mean() == pytest.approx(0.3, abs=0.06)
    assert (sides[labels > 0] > 0).mean() == pytest.approx(1 / 3, abs=0.06)
    assert np.exp(values[labels > 0, LOG_RADIUS]).mean() == pytest.approx(0.045, abs=0.002)


def test_the_limit_is_shown_as_a_bound_and_never_ranked(eitrbf, tmp_path):
    sizes = [*SMALL[:3], "data.test=12", "data.triple=2", "test_noise=[0,0.05]", "model.steps=200"]
    printed = eitrbf("run", "model=limit,noser,mean", *sizes, "report=out")
    assert "noser ranks first of 2 methods" in " ".join(printed.split())
    assert "No method can expect an MSE below" in " ".join(printed.split())
    table = pd.read_csv(tmp_path / "out/paper.csv")
    assert table.Method.tolist() == ["limit (a bound)", "noser", "mean"]
    assert "full mixing gives 100%" in (tmp_path / "out/leaderboard.md").read_text(encoding="utf-8")
    assert "**" not in next(line for line in (tmp_path / "out/paper.md").open() if "limit (a" in line)
