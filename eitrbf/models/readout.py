"""From a hidden layer and a penalty to a network: picks the solver, and λ where asked."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field

import numpy as np

from eitrbf.models.elastic_net import elastic_net
from eitrbf.models.least_squares import Triangle, triangularise
from eitrbf.models.moments import Moments, sum_moments
from eitrbf.models.network import HiddenLayer, Network

_EPSILON = np.finfo(float).eps
# Rounding in the Gram matrix is about ε × its trace. A λ this many times larger drowns it.
_SAFE_MARGIN = 1e4
_SEARCH_OUTPUTS = 100  # A sparse fit pays for each output, so its search looks at no more, evenly spread.
# A search ends once a whole decade of λ lowers the error by less than this share. Tikhonov's steps are
# cheap, so it crosses such a plateau until the error has clearly risen.
_LEAST_GAIN, _CLEAR_RISE = 0.01, 1.03

# λ -> (λ₁, λ₂) of the loss ‖Y − ΦW‖² + λ₁ Σ|W_ij| + λ₂‖W‖².
Penalties = Callable[[float], tuple[float, float]]


@dataclass(frozen=True)
class Readout:
    network: Network
    converged: bool = True
    certificate: dict[str, float] = field(default_factory=dict)  # The objective and duality gap, with λ₁.


def fit_readout(
    layer: HiddenLayer, inputs: np.ndarray, targets: np.ndarray, lam1: float, lam2: float, intercept: bool
) -> Readout:
    if lam1 or lam2:
        moments = sum_moments(layer.batches(inputs, targets), intercept)
        if lam1:
            fit = elastic_net(moments, lam1, lam2)
            certificate = {"objective": fit.objective, "duality_gap": fit.duality_gap}
            return Readout(with_intercept(layer, fit.weights, moments), fit.converged, certificate)
        if lam2 >= _SAFE_MARGIN * _EPSILON * np.trace(moments.gram):
            return Readout(with_intercept(layer, moments.ridge(lam2), moments))
        del moments
    triangle = triangularise(layer.batches(inputs, targets), intercept)
    return Readout(with_intercept(layer, triangle.ridge(lam2), triangle))


def with_intercept(layer: HiddenLayer, weights: np.ndarray, means: Moments | Triangle) -> Network:
    intercept = means.target_mean - means.feature_mean @ weights
    return Network(
        layer, np.ascontiguousarray(weights, layer.centres.dtype), intercept.astype(layer.centres.dtype)
    )


def lambda_path(
    layer: HiddenLayer,
    training: tuple[np.ndarray, np.ndarray],
    held_out: Iterable[tuple[np.ndarray, np.ndarray]],
    penalties: Penalties,
    intercept: bool,
) -> dict[float, float]:
    """The held-out MSE at each λ, in half decades down from one that leaves almost no weights.

    The features are summed once, and each sparse solution starts from the one before.
    """
    is_sparse, (inputs, targets) = penalties(1.0)[0] > 0, training
    step = -(-targets.shape[1] // _SEARCH_OUTPUTS) if is_sparse else 1
    moments = sum_moments(layer.batches(inputs, targets[:, ::step]), intercept)
    scored = sum_moments(
        (
            (features - moments.feature_mean, targets[:, ::step] - moments.target_mean)
            for pair in held_out
            for features, targets in layer.batches(*pair)
        ),
        intercept=False,
    )
    top = (2 * np.abs(moments.cross).max() if is_sparse else np.trace(moments.gram)) or 1.0
    errors: dict[float, float] = {}
    weights = None
    for exponent in np.floor(np.log10(top)) - np.arange(0, 12.5, 0.5):
        lam = float(f"{10**exponent:.0e}")
        if is_sparse:
            # With a third of the usual work, so that the λ chosen is well within a full fit's reach.
            fit = elastic_net(moments, *penalties(lam), start=weights, work_share=1 / 3 / step)
            if errors and not fit.converged:
                break
            weights = fit.weights
        else:
            weights = moments.ridge(lam)
        errors[lam] = scored.mean_squared_error(weights)
        so_far = list(errors.values())
        rising = so_far[-1] > _CLEAR_RISE * min(so_far)
        flat = len(so_far) > 5 and min(so_far) > (1 - _LEAST_GAIN) * min(so_far[:-2])
        learnt = min(so_far) < 0.9 * so_far[0]  # The error is also flat before the weights wake up.
        if flat and (rising or (is_sparse and learnt)):
            break
    return errors
