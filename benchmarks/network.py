"""RBFRegressor beside scikit-learn, on the paper's data."""

import warnings
from collections.abc import Iterator

import numpy as np
from sklearn.cluster import KMeans
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import ElasticNet, LinearRegression, Ridge
from sklearn.metrics import pairwise_distances_argmin_min
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import FunctionTransformer

from benchmarks.timing import Line, best
from eitrbf import RBFRegressor, simulate
from eitrbf.models.network.elastic_net import elastic_net
from eitrbf.models.network.moments import sum_moments


def _elastic_net(lam1: float, lam2: float, samples: int) -> ElasticNet:
    alpha = lam1 / (2 * samples) + lam2 / samples
    return ElasticNet(alpha, l1_ratio=lam1 / (2 * samples) / alpha, precompute=True)


def _pipeline(k: int, readout: object) -> Pipeline:
    gaussian = FunctionTransformer(lambda distances: np.exp(-(distances**2) / 2))
    return make_pipeline(KMeans(k), gaussian, readout)


def _readout(features: np.ndarray, images: np.ndarray, lam1: float, lam2: float) -> Line:
    def solve() -> float:
        return elastic_net(sum_moments([(features.copy(), images)], True), lam1, lam2).objective

    peer = _elastic_net(lam1, lam2, len(images))
    theirs = best(lambda: peer.fit(features, images), 1)
    penalty = lam1 * np.abs(peer.coef_).sum() + lam2 * (peer.coef_**2).sum()
    excess = (((peer.predict(features) - images) ** 2).sum() + penalty) / solve() - 1
    work = f"Elastic Net read-out, λ₁ = {lam1}, λ₂ = {lam2}" if lam2 else f"Lasso read-out, λ = {lam1}"
    return Line(work, best(solve), "scikit-learn", theirs, f"its objective is {excess:.0e} above ours")


def _fit(frames: np.ndarray, images: np.ndarray, model: RBFRegressor, readout: object) -> Line:
    peer = _pipeline(model.k, readout)
    ours, theirs = (
        best(lambda: model.fit(frames, images)),
        best(lambda: peer.fit(frames, images), 1 if model.reg == "lasso" and model.lam < 1 else 3),
    )
    inertia = (pairwise_distances_argmin_min(frames, model.centres_)[1] ** 2).sum() / peer[0].inertia_
    work = f"`fit`, {model.reg}, k = {model.k}" + f", λ = {model.lam}" * (model.lam is not None)
    return Line(work, ours, "scikit-learn", theirs, f"our inertia is {inertia:.3f} of its")


def lines() -> Iterator[Line]:
    warnings.simplefilter("ignore", ConvergenceWarning)
    seed = np.random.default_rng().integers(2**31)
    dataset = simulate(f"seed={seed}")
    frames, images = dataset.training_frames(), dataset.splits["train"].images
    model = RBFRegressor(k=1000, lam=1e-7).fit(frames, images)
    features = model.predictor_.layer(frames)
    for penalties in ((0.16, 0), (0.016, 0), (0.16, 0.08), (0.16, 0.4)):
        yield _readout(features, images, *penalties)
    for lam in (1, 0.1, 0.01):
        yield _fit(
            frames, images, RBFRegressor(k=1000, reg="lasso", lam=lam), _elastic_net(lam, 0, len(frames))
        )
    for k in (300, 1000):
        yield _fit(frames, images, RBFRegressor(k=k, reg="none"), LinearRegression())
    yield _fit(frames, images, RBFRegressor(k=1000, lam=1e-7), Ridge(1e-7))

    peer, one = _pipeline(1000, Ridge(1e-7)).fit(frames, images), frames[:1]
    yield Line(
        "`predict`, one frame",
        best(lambda: model.predict(one), 300),
        "scikit-learn",
        best(lambda: peer.predict(one), 300),
    )
    many = np.vstack([frames, dataset.frames("test")])
    products = best(lambda: many @ model.centres_.T @ model.coef_.T, 9)
    yield Line(
        "`predict`, 10,000 frames", best(lambda: model.predict(many), 9), "two bare products", products
    )
