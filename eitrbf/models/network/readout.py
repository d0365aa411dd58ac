"""From a hidden layer and a penalty to a network: picks the solver, and λ where asked."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from itertools import count

import numpy as np

from eitrbf.cache import Cache
from eitrbf.fingerprint import array_digest
from eitrbf.models.network.elastic_net import elastic_net, work_per_output
from eitrbf.models.network.layer import HiddenLayer, Network
from eitrbf.models.network.least_squares import Batches, Triangle, triangularise
from eitrbf.models.network.moments import Moments, sum_moments

_EPSILON = np.finfo(float).eps
# Rounding in the Gram matrix is about ε × its trace. A λ this many times larger drowns it.
_SAFE_MARGIN = 1e4
_SEARCH_OUTPUTS = 100  # A search pays for each output, so it looks at no more, evenly spread.
_LEAST_GAIN = 0.01  # The error is flat where a whole decade of λ lowers it by less than this share.
_CLEAR_RISE = 1.03
_WORK_AFTER_SEARCH = 8  # A fit from nothing must do what the search did over many steps.
_STEPS_BEYOND = 4  # Two decades without a new least error show a shallow minimum.
_LEARNT = 0.9  # The error is also flat before the weights wake up, above this share of its first value.

# λ -> (λ₁, λ₂) of the loss ‖Y − ΦW‖² + λ₁ Σ|W_ij| + λ₂‖W‖².
Penalties = Callable[[float], tuple[float, float]]


@dataclass(frozen=True)
class Readout:
    network: Network
    converged: bool = True
    certificate: dict[str, float] = field(default_factory=dict)  # The objective and duality gap, with λ₁.


@dataclass(frozen=True)
class _Samples:
    """Features and targets, reduced on demand: quickly to moments, or to a triangle where λ is tiny."""

    batches: Callable[[], Batches]
    intercept: bool
    cache: Cache = field(default_factory=Cache)
    key: object = None  # For the cache: all that shapes the batches.

    @cached_property
    def moments(self) -> Moments:
        return self._reduced("moments", sum_moments)

    @cached_property
    def triangle(self) -> Triangle:
        return self._reduced("triangle", triangularise)

    def _reduced[T](self, kind: str, reduce: Callable[[Batches, bool], T]) -> T:
        return self.cache.recent(
            kind, [self.key, self.intercept], lambda: reduce(self.batches(), self.intercept)
        )

    def reduced_for(self, lam: float) -> Moments | Triangle:
        is_safe = lam > 0 and lam >= _SAFE_MARGIN * _EPSILON * np.trace(self.moments.gram)
        return self.moments if is_safe else self.triangle


def fit_readout(
    layer: HiddenLayer,
    training: tuple[np.ndarray, np.ndarray],
    penalties: tuple[float, float],
    intercept: bool,
    cache: Cache,
    after_search: bool,
) -> Readout:
    """Runs that differ only in the penalty share their sums through the `cache`."""
    lam1, lam2 = penalties
    key = cache.folder and [layer.radial, *map(array_digest, (layer.centres, layer.widths, *training))]
    samples = _Samples(lambda: layer.batches(*training), intercept, cache, key)
    if lam1:
        work = work_per_output(training[1].shape[1]) * (_WORK_AFTER_SEARCH if after_search else 1)
        fit = elastic_net(samples.moments, lam1, lam2, work=work)
        certificate = {"objective": fit.objective, "duality_gap": fit.duality_gap}
        return Readout(_network(layer, fit.weights, samples.moments), fit.converged, certificate)
    reduced = samples.reduced_for(lam2)
    return Readout(_network(layer, reduced.ridge(lam2), reduced))


def _network(layer: HiddenLayer, weights: np.ndarray, means: Moments | Triangle) -> Network:
    intercept = means.target_mean - means.feature_mean @ weights
    dtype = layer.centres.dtype
    return Network(layer, np.ascontiguousarray(weights, dtype), intercept.astype(dtype))


def lambda_path(
    layer: HiddenLayer,
    training: tuple[np.ndarray, np.ndarray],
    held_out: tuple[list[np.ndarray], np.ndarray],
    penalties: Penalties,
    intercept: bool,
) -> tuple[dict[float, float], bool]:
    """The held-out MSE at each λ, and whether the search went far enough to pass the minimum.

    λ falls in half decades from one that leaves almost no weights. `held_out` has several copies of its
    inputs. The search ends past the minimum, or where λ has sunk into rounding and so equals no penalty. A
    sparse one is cut short where its fits become too slow.
    """
    is_sparse = penalties(1.0)[0] > 0
    step = -(-training[1].shape[1] // _SEARCH_OUTPUTS)
    fitted = _Samples(lambda: layer.batches(training[0], training[1][:, ::step]), intercept)
    moments = fitted.moments

    def centred() -> Batches:
        for inputs in held_out[0]:
            for features, targets in layer.batches(inputs, held_out[1][:, ::step]):
                yield features - moments.feature_mean, targets - moments.target_mean

    scored = _Samples(centred, intercept=False)
    top = (2 * np.abs(moments.cross).max() if is_sparse else np.trace(moments.gram)) or 1.0
    errors: dict[float, float] = {}
    weights = None
    for exponent in count(np.floor(np.log10(top)), -0.5):
        lam = float(f"{10**exponent:.0e}")
        if is_sparse:
            fit = elastic_net(moments, *penalties(lam), weights, work_per_output(training[1].shape[1]))
            if errors and not fit.converged:
                break
            weights = fit.weights
            is_tiny = False
            is_last = lam < _SAFE_MARGIN * _EPSILON * top
        else:
            reduced = fitted.reduced_for(lam)
            weights = reduced.ridge(lam)
            is_tiny = reduced is not moments
            is_last = is_tiny and lam <= max(fitted.triangle.rounding, _EPSILON) ** 2
        errors[lam] = _held_out_error(scored, weights, is_tiny)
        if is_last or _is_past_minimum(list(errors.values()), is_sparse):
            return errors, True
    so_far = list(errors.values())
    return errors, min(so_far) < so_far[-1] or _is_flat(so_far)


def _is_flat(errors: list[float]) -> bool:
    return len(errors) > 5 and min(errors) > (1 - _LEAST_GAIN) * min(errors[:-2])


def _is_past_minimum(errors: list[float], is_sparse: bool) -> bool:
    """Sparse fits grow dear, so for them the first rise is enough."""
    least = min(errors)
    has_risen = errors[-1] > _CLEAR_RISE * least or (
        is_sparse and least < min(errors[-1], _LEARNT * errors[0])
    )
    is_far_behind = least < min(errors[-_STEPS_BEYOND:]) and least < (1 - _LEAST_GAIN) * errors[0]
    return _is_flat(errors) and (has_risen or is_far_behind)


def _held_out_error(scored: _Samples, weights: np.ndarray, is_tiny: bool) -> float:
    moments = scored.moments
    if not is_tiny:
        return moments.mean_squared_error(weights)
    # The weights are now so large that they would magnify the rounding in the Gram matrix.
    squares = moments.target_squares.sum() + scored.triangle.excess_squares(weights)
    return float(squares / moments.count / weights.shape[1])
