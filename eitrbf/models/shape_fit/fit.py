"""The most probable values near given scenes, by Levenberg-Marquardt, and the evidence for them."""

from dataclasses import dataclass

import numpy as np
from scipy import special

from eitrbf.models.shape_fit.posterior import Posterior, Trials
from eitrbf.models.shape_fit.prior import LOG_ROOT_2PI

_MOST_STEPS = 40
_FIRST_DAMPING = 10.0
_SETTLED = 0.2  # A rise of the log posterior below which a fit stops.
# So does a fit that is this far below the frame's best, even after so many more steps like its last.
_HOPELESS = 10.0
_HOPEFUL_STEPS = 8


@dataclass(frozen=True, eq=False)
class Fit:
    trial: Trials  # One, with no first axis.
    log_posterior: float
    log_evidence: float  # Of this mode of the posterior, by Laplace's method, up to a constant.
    slopes: np.ndarray  # (free values, R): as in `Linearisation`

    @property
    def objects(self) -> int:
        return int(np.count_nonzero(self.trial.kinds))


def origins(fits: list[Fit]) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Their frames, kinds and values, to go on from."""
    frames, kinds, values = zip(
        *((fit.trial.frames, fit.trial.kinds, fit.trial.values) for fit in fits), strict=True
    )
    return np.array(frames), np.array(kinds), np.array(values)


def fit_scenes(posterior: Posterior, trials: Trials, rivals: np.ndarray) -> list[Fit]:
    """`trials` are changed. `rivals` (k,) are the log posteriors that they compete with."""
    logs = trials.logs + posterior.log_prior(trials.kinds, trials.values, is_smoothed=True)
    linear = posterior.linearised(trials)
    prior = posterior.prior
    free = prior.free[trials.kinds].reshape(len(trials), -1)
    used = np.flatnonzero(free.any(axis=0))  # No other value can move.
    identity = np.eye(len(used))
    damping = np.full(len(trials), _FIRST_DAMPING)
    active = np.flatnonzero(trials.kinds.any(axis=1) & np.isfinite(logs))
    for _ in range(_MOST_STEPS):
        if not active.size:
            break
        current = trials[active]
        gradient = posterior.gradient(current, linear.slopes[active]) + linear.push[active]
        damped = linear.curvature[np.ix_(active, used, used)] + damping[active, None, None] * identity
        steps = np.zeros(gradient.shape)
        steps[:, used] = -np.linalg.solve(damped, gradient[:, used, None])[..., 0]
        moved = posterior.tried(current.frames, current.kinds, posterior.stepped(current, steps))
        gains = moved.logs + posterior.log_prior(moved.kinds, moved.values, is_smoothed=True) - logs[active]
        is_better = gains > 0
        trials[active[is_better]] = moved[is_better]
        logs[active[is_better]] += gains[is_better]
        damping[active] = np.where(is_better, damping[active] / 5, 8 * damping[active] + 1)

        promised = -np.vecdot(gradient, steps) / 2
        hope = np.maximum(gains, promised)
        goes_on = (hope > _SETTLED) & (logs[active] + _HOPEFUL_STEPS * hope > rivals[active] - _HOPELESS)
        if (renewed := active[goes_on & is_better]).size:
            for whole, part in zip(linear, posterior.linearised(trials[renewed]), strict=True):
                whole[renewed] = part
        active = active[goes_on]

    spreads = prior.gaussians[1][trials.kinds].reshape(free.shape)
    volumes = (
        np.sum(free * (np.log(spreads) + LOG_ROOT_2PI), axis=1) - np.linalg.slogdet(linear.curvature)[1] / 2
    )
    # The same objects in any other places are the same scene.
    orders = np.log(special.perm(prior.shape[0], np.count_nonzero(trials.kinds, axis=1)))
    evidence = trials.logs + posterior.log_prior(trials.kinds, trials.values) + volumes + orders
    return [
        Fit(trials[row], logs[row], evidence[row], linear.slopes[row, free[row]])
        for row in range(len(trials))
    ]
